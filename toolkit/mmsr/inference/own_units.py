"""Thermal networks for people's own pictures: counts, °C or kelvin in, and the same out."""

import torch
from torch import Tensor, nn

from mmsr.inference.spots import lost_rise, noise_level
from mmsr.models.bicubic import Bicubic


class InOwnUnits(nn.Module):
    """A thermal network, standardised as in `thermal.super_resolve`, whose spots keep their rise.

    `measure` a whole 1×1×h×w picture once, and pass the result with each of its tiles.
    """

    def __init__(self, network: nn.Module, scale: int) -> None:
        super().__init__()
        self.network, self.bicubic = network, Bicubic(scale)

    def measure(self, low: Tensor, valid: Tensor | None = None) -> tuple[Tensor, ...]:
        """The mean, the deviation and the noise of the valid pixels."""
        values = low.flatten() if valid is None else low[valid]
        level = values[0]  # sums of raw counts would lose float32's digits
        mean = (values - level).mean()
        deviation = (values - level - mean).square().mean().sqrt()
        return level + mean, torch.clamp(deviation, min=1e-9), noise_level(low - level, valid)

    def forward(self, low: Tensor, guide: Tensor | None, *statistics: Tensor) -> Tensor:
        mean, deviation, noise = statistics
        standard = ((low - mean) / deviation).float()
        high = self.network(standard, guide)
        lost = lost_rise(standard, high, noise / deviation, self.bicubic.scale)
        high = high + self.bicubic(lost / self.bicubic.enlarging.max())  # a lone pixel's peak
        return high.to(low.dtype) * deviation + mean
