"""The guide's brightness."""

import torch
from torch import Tensor


def luma(guide: Tensor) -> Tensor:
    """YCbCr's Y: N×3×H×W RGB to N×1×H×W in the same range."""
    red, green, blue = torch.split(guide, 1, dim=1)
    return 0.299 * red + 0.587 * green + 0.114 * blue
