"""mmsr-thermal on scenes with hot and cold spots, of which its training held none.

Its output grows as a power of its input, it sees the whole picture divided by one deviation, and
it takes a lone pixel for a dead one. Each has its remedy here, and none needs new weights.
"""

import copy

import torch
from torch import Tensor
from torch.nn import functional as F

from mmsr.models.blocks import halved, high_pass, window_mean
from mmsr.models.bounds import dilated, outer_deciles
from mmsr.models.mmsr_thermal import _FAINT, MmsrThermal

_STEEPEST, _FARTHEST = 1.5, 5.0
"""In deviations: the strongest edge, and the furthest level, that are common in training."""
_USUAL_RISE = 4
"""In deviations. A spot that rises further has no say in where the guide is moved."""
_LEAST_DEVIATION = 6
"""In units of the noise. A bare wall is shown as the faint thing that it is, not as texture."""
_WIDEST_SPOT, _LEAST_RISE = 9, 12
"""A spot is narrower than this many pixels, and rises by this many times the noise."""
_SUMMIT, _DIP = 0.07, 0.1
"""Shares of a spot's rise: how far its summit reaches down, and the deepest dip in that."""


class SpotKeepingThermal(MmsrThermal):
    """A trained `MmsrThermal`, with the interface of `own_units.Standardised`."""

    @classmethod
    def of(cls, network: MmsrThermal) -> "SpotKeepingThermal":
        """One that shares the network's layers."""
        shared = copy.copy(network)
        shared.__class__ = cls
        assert isinstance(shared, cls)
        return shared

    def measure(self, low: Tensor, valid: Tensor | None = None) -> tuple[Tensor, ...]:
        """The mean, the deviation and the noise of a whole picture, which no spot moves."""
        cool, warm = outer_deciles(low.flatten() if valid is None else low[valid])
        spread, values = warm - cool, low - cool
        usual = (values >= -spread) & (values <= 2 * spread)
        weights = (usual if valid is None else usual & valid).to(low.dtype)
        mean = (weights * values).sum() / weights.sum()
        deviation = ((weights * (values - mean)).square().sum() / weights.sum()).sqrt()
        roughness = F.avg_pool2d(F.pad(high_pass(values).abs(), (2, 2, 2, 2), "replicate"), 5, 1)
        noise, _ = outer_deciles(roughness.flatten() if valid is None else roughness[valid])
        least = torch.maximum(_LEAST_DEVIATION * noise, 1e-6 * values.abs().max())
        return cool + mean, torch.maximum(deviation, least).clamp(min=1e-30), noise

    def forward(self, low: Tensor, guide: Tensor, *statistics: Tensor) -> Tensor:
        mean, deviation, noise = statistics
        standard = ((low - mean) / deviation).float()
        high = self._with_local_gain(standard, guide)
        lost = _lost_rise(standard, high, noise / deviation, self.scale)
        high = high + self.bicubic(lost / self.bicubic.enlarging.max())  # a lone pixel's peak
        return high.to(low.dtype) * deviation + mean

    def _with_local_gain(self, low: Tensor, guide: Tensor) -> Tensor:
        """`MmsrThermal.forward`, with steep edges scaled down going in and up coming out."""
        edges = high_pass(low)
        excess = (dilated(edges.abs(), 5) / _STEEPEST).clamp(min=1).log()
        gain = F.avg_pool2d(F.pad(excess, (1, 1, 1, 1), "replicate"), 3, 1).exp()
        edges = edges / gain
        guide = guide if self.scale == 4 else halved(guide)
        guide = self.shift(_without_spots(low), guide)
        features = self.body(self._inputs(low, edges, guide))
        contrast = window_mean(edges.abs(), 3)
        allowed = gain * contrast / (contrast + _FAINT)
        allowed = F.interpolate(allowed, scale_factor=2, mode="bilinear")
        added = self.detail(features).contiguous() * (0.25 * allowed)
        high = self.bicubic(low) + F.pixel_shuffle(added, self.scale // 2)
        return high + self.bicubic((1 - self.doubt(features)) * (low - self.bicubic.shrink(high)))


def _lost_rise(low: Tensor, high: Tensor, noise: Tensor, scale: int) -> Tensor:
    """What `high` lacks in the pixels on a spot's summit. It is 0 elsewhere.

    Somewhere in such a pixel it must reach what was measured, and at its centre nearly so.
    """
    middle, lost = scale // 2 - 1, []
    for measured, restored in ((low, high), (-low, -high)):
        rise = _top_hat(measured)
        centre = F.avg_pool2d(restored[..., middle:, middle:], 2, scale)
        reached = torch.minimum(F.max_pool2d(restored, scale), centre + _DIP * rise)
        summit = measured >= dilated(measured, 3) - _SUMMIT * rise
        sure = (2 * rise / (_LEAST_RISE * noise).clamp(min=1e-9) - 1).clamp(0, 1)
        lost.append((measured - reached).relu() * summit * sure)
    return lost[0] - lost[1]


def _top_hat(low: Tensor) -> Tensor:
    """How far each pixel rises above its surroundings, in whatever is narrow enough for a spot."""
    return low - dilated(-dilated(-low, _WIDEST_SPOT), _WIDEST_SPOT)


def _without_spots(low: Tensor) -> Tensor:
    """The picture, with each spot that rises further than is usual levelled."""
    hot, cold = (rise * (rise / _USUAL_RISE - 1).clamp(0, 1) for rise in map(_top_hat, (low, -low)))
    return (low - hot + cold).clamp(-_FARTHEST, _FARTHEST)
