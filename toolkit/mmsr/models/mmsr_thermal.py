"""mmsr-thermal: moves the guide onto the thermal picture, then adds detail with a gated U-Net."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmsr.models.bicubic import Bicubic
from mmsr.models.blocks import conv, halved, high_pass, window_mean, zeroed
from mmsr.models.guide_shift import GuideShift

_FAINT = 0.02
"""The local contrast, in deviations of the thermal picture, that lets half of the detail in."""
_FARTHEST = 2
"""The most deviations from the mean that the U-Net is told of. A small hot object lies ten times
as far out as anything in training; its edges and the bicubic path are not limited."""


class MmsrThermal(nn.Module):
    """Maps N×1×h×w standardised thermal and an N×3×sh×sw RGB guide in [0, 1] to N×1×sh×sw.

    A black guide means none. At either scale it reads the guide at four times the thermal
    picture's size, and works at twice that picture's size, at its size and at half of it. So only
    the last layer depends on the scale.
    """

    def __init__(self, scale: int, width: int = 32, blocks: int = 2, deep_blocks: int = 2) -> None:
        super().__init__()
        if scale not in (4, 8):
            raise ValueError(f"scale must be 4 or 8, not {scale}")
        self.scale, self.bicubic = scale, Bicubic(scale)
        self.twice, self.fourfold = Bicubic(2), Bicubic(4)
        self.shift = GuideShift()
        middle, wide = 2 * width, 3 * width
        inner: list[nn.Module] = [_Gated(middle) for _ in range(blocks)]
        deepest = _Coarser(middle, wide, *(_Gated(wide) for _ in range(deep_blocks)))
        inner.insert(blocks // 2, deepest)
        self.body = nn.Sequential(
            conv(16, width),
            nn.ReLU(True),
            _Gated(width),
            _Coarser(width, middle, *inner),
            _Gated(width),
        )
        self.detail = zeroed(conv(width, (scale // 2) ** 2))
        self.doubt = zeroed(nn.Conv2d(width, 1, 2, stride=2))

    def forward(self, low: Tensor, guide: Tensor) -> Tensor:
        guide = self.shift(low, guide if self.scale == 4 else halved(guide))
        edges = high_pass(low)
        features = self.body(self._inputs(low, edges, guide))
        # Where the thermal picture is flat, whatever the guide shows is paint.
        contrast = window_mean(edges.abs(), 3)
        allowed = F.interpolate(contrast / (contrast + _FAINT), scale_factor=2, mode="bilinear")
        added = self.detail(features).float().contiguous() * (0.25 * allowed)
        high = self.bicubic(low) + F.pixel_shuffle(added, self.scale // 2)
        # Make the output shrink back to the input, except where the input looks noisy.
        trust = 1 - self.doubt(features).float()
        return high + self.bicubic(trust * (low - self.bicubic.shrink(high)))

    def _inputs(self, low: Tensor, edges: Tensor, guide: Tensor) -> Tensor:
        """16 channels at twice the thermal picture's size: the thermal, and what the guide shows
        beyond the thermal camera's own resolution, at even contrast."""
        colour = self.fourfold.shrink(guide)
        brightness = colour.mean(1, keepdim=True)
        gain = 3 / (brightness.abs() + 0.15)
        level = 0.3 * low.clamp(-_FARTHEST, _FARTHEST)
        layers = [level, 3 * edges, 2 * brightness, gain * high_pass(brightness), colour, gain]
        context, colour, gain = self.twice(torch.cat(layers, 1)).split([4, 3, 1], 1)
        corners = [guide[..., row::2, column::2] for row in (0, 1) for column in (0, 1)]
        inputs = torch.cat([context, *((corner - colour) * gain for corner in corners)], 1)
        return inputs.contiguous(memory_format=torch.channels_last)


class _Gated(nn.Module):
    """A residual block whose channels scale one another, as a guide's edges must be scaled."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = conv(width, width), zeroed(conv(width, width))
        self.gate = zeroed(conv(width, width, 1))

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.first(features).mul_(self.gate(features).sigmoid_()).relu_()
        return self.second(hidden).add_(features)


class _Coarser(nn.Module):
    """Blocks at half the size, whose result scales their input and adds to it."""

    def __init__(self, width: int, inner: int, *blocks: nn.Module) -> None:
        super().__init__()
        self.blocks = nn.Sequential(nn.Conv2d(width, inner, 3, stride=2, padding=1), *blocks)
        self.gain, self.added = zeroed(conv(inner, width, 1)), conv(inner, 4 * width, 1)

    def forward(self, features: Tensor) -> Tensor:
        coarse, (height, width) = self.blocks(features), features.shape[2:]
        gain = F.interpolate(1 + self.gain(coarse), scale_factor=2).to(features.dtype)
        added = F.pixel_shuffle(self.added(coarse), 2)[..., :height, :width]
        return added.addcmul_(features, gain[..., :height, :width])
