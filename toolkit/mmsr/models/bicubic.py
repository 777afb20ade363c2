"""The resize kernel on tensors, and the baseline that it gives."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from mmsr.data.resize import resize_matrix


def resize(pictures: Tensor, height: int, width: int) -> Tensor:
    """`mmsr.data.resize.resize` with gradients, in float32 even under mixed precision."""
    rows = _matrix(pictures.shape[-2], height, pictures.device)
    columns = _matrix(pictures.shape[-1], width, pictures.device)
    with torch.autocast(pictures.device.type, enabled=False):
        return rows @ pictures.float() @ columns.T


@lru_cache(maxsize=32)
@torch.inference_mode(False)  # A matrix first made for inference may later serve training.
def _matrix(before: int, after: int, device: torch.device) -> Tensor:
    return torch.tensor(resize_matrix(before, after), dtype=torch.float32, device=device)


class Bicubic(nn.Module):
    """Interpolation of any number of channels. It has no parameters and ignores the guide."""

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.scale = scale

    def forward(self, low: Tensor, guide: Tensor | None = None) -> Tensor:
        return resize(low, low.shape[-2] * self.scale, low.shape[-1] * self.scale)
