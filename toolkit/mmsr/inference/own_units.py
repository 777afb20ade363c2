"""Thermal networks for people's own pictures: counts, °C or kelvin in, and the same out."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmsr.inference.bounds import outer_deciles
from mmsr.inference.spots import lost_rise, noise_level, without_spots
from mmsr.models.bicubic import Bicubic


class InOwnUnits(nn.Module):
    """A thermal network, standardised as in `Upscaler.restore`, whose spots keep their rise.

    `measure` a whole 1×1×h×w picture once, and pass the result with each of its tiles.
    """

    def __init__(self, network: nn.Module, scale: int) -> None:
        super().__init__()
        self.network, self.bicubic = network, Bicubic(scale)

    def measure(self, low: Tensor, valid: Tensor | None = None) -> tuple[Tensor, ...]:
        """The mean, the deviation, the spread and the noise of the valid pixels."""
        values = low.flatten() if valid is None else low[valid]
        level = values[0]  # sums of raw counts would lose float32's digits
        mean = (values - level).mean()
        deviation = (values - level - mean).square().mean().sqrt()
        cool, warm = outer_deciles(values)
        return level + mean, deviation.clamp(min=1e-9), warm - cool, noise_level(low - level, valid)

    def forward(self, low: Tensor, guide: Tensor | None, *statistics: Tensor) -> Tensor:
        mean, deviation, spread, noise = statistics
        standard = ((low - mean) / deviation).float()
        # A network judges the camera's sharpness from all that it sees, so a spot would sway it.
        calm, near = without_spots(standard, spread / deviation, noise / deviation)
        if torch.compiler.is_compiling():  # One batch traces twice as fast as two calls.
            guides = None if guide is None else torch.cat([guide, guide])
            far, high = self.network(torch.cat([calm, standard]), guides).split(1)
        else:
            high = self.network(standard, guide)
            far = self.network(calm, guide) if near.any() else high
        if far is not high:
            high = far.lerp(high, F.interpolate(near, scale_factor=self.bicubic.scale))
        lost = lost_rise(standard, high, noise / deviation, self.bicubic.scale)
        high = high + self.bicubic(lost / self.bicubic.enlarging.max())  # a lone pixel's peak
        return high.to(low.dtype) * deviation + mean
