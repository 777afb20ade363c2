"""Thermal networks. Their input is standardised, so counts, °C and kelvin give the same picture."""

import numpy as np
import torch
from torch import nn

NORMALISATION = "thermal: mean and deviation of the low-resolution picture; guide: RGB in [0, 1]"


def input_statistics(low: np.ndarray) -> tuple[float, float]:
    """The mean and deviation that standardise a picture, taken from its low resolution alone."""
    return float(low.mean()), max(float(low.std()), 1e-9)


def super_resolve(
    network: nn.Module, low: np.ndarray, guide: np.ndarray, device: torch.device
) -> np.ndarray:
    """From h×w thermal and a 3×H×W uint8 guide, H×W float64 thermal in the input's units."""
    from mmsr.models.runtime.upscaler import Upscaler

    return Upscaler(network, guide.shape[-1] // low.shape[-1], device).restore(low, guide)
