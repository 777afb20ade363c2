"""How any cube network is fed."""

import numpy as np
import torch
from torch import nn

NORMALISATION = "cube: values over the dataset's full scale"


@torch.no_grad()
def super_resolve_cube(network: nn.Module, low: np.ndarray, device: torch.device) -> np.ndarray:
    """From bands×h×w at full scale 1, bands×H×W float32."""
    return (
        network(torch.tensor(low, dtype=torch.float32, device=device)[None])[0]
        .float()
        .cpu()
        .numpy()
    )
