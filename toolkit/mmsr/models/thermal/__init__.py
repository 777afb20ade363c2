"""How any thermal network is fed, so that counts, °C and kelvin all give the same picture."""

import numpy as np
import torch
from torch import Tensor, nn

NORMALISATION = "thermal: mean and deviation of the low-resolution picture; guide: RGB in [0, 1]"


def input_statistics(low: np.ndarray) -> tuple[float, float]:
    """The mean and deviation that standardise a picture, taken from its low resolution alone."""
    return float(low.mean()), max(float(low.std()), 1e-9)


def guide_tensor(guides: np.ndarray, device: torch.device) -> Tensor:
    """N×3×H×W uint8 RGB as floats in [0, 1]."""
    return torch.from_numpy(np.ascontiguousarray(guides)).to(device) / 255


@torch.no_grad()
def super_resolve(
    network: nn.Module, low: np.ndarray, guide: np.ndarray, device: torch.device
) -> np.ndarray:
    """From h×w thermal and a 3×H×W uint8 guide, H×W float64 thermal in the input's units."""
    mean, deviation = input_statistics(low)
    standard = torch.tensor((low - mean) / deviation, dtype=torch.float32, device=device)
    high = network(standard[None, None], guide_tensor(guide[None], device))
    return high[0, 0].cpu().double().numpy() * deviation + mean
