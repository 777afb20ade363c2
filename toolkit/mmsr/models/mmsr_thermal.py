"""mmsr-thermal: a small U-Net that adds detail to the bicubic picture, with or without a guide."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmsr.models.bicubic import Bicubic
from mmsr.models.blocks import conv, high_pass, residual_block, zeroed


class MmsrThermal(nn.Module):
    """Maps N×1×h×w standardised thermal and an N×3×sh×sw RGB guide in [0, 1] to N×1×sh×sw.

    A black guide means none. It works at a half, a quarter and an eighth of the output's size,
    whatever the scale, so weights of one scale are a good start for another.
    """

    def __init__(self, scale: int, width: int = 16, blocks: int = 3) -> None:
        super().__init__()
        if scale not in (2, 4, 8):
            raise ValueError(f"scale must be 2, 4 or 8, not {scale}")
        self.bicubic = Bicubic(scale)
        middle, wide = 2 * width, 4 * width
        self.entry = nn.Sequential(conv(24, width), nn.ReLU(True))
        self.down_middle = nn.Sequential(_halving(width, middle), residual_block(middle))
        self.bottom = nn.Sequential(
            _halving(middle, wide),
            *(residual_block(wide) for _ in range(blocks)),
            conv(wide, 4 * middle, 1),
            nn.PixelShuffle(2),
        )
        self.up_middle = nn.Sequential(
            residual_block(middle), conv(middle, 4 * width, 1), nn.PixelShuffle(2)
        )
        self.exit = nn.Sequential(conv(width, width), nn.ReLU(True))
        self.output = zeroed(conv(width, 8))

    def forward(self, low: Tensor, guide: Tensor) -> Tensor:
        smooth, edges = self.bicubic(torch.cat([low, high_pass(low)], 1)).split(1, 1)
        # What the guide shows beyond the thermal camera's own resolution, at even contrast.
        level = self.bicubic(self.bicubic.shrink(guide))
        brightness = level.mean(1, keepdim=True)
        detail = (guide - level) / (brightness.abs() + 0.15)
        inputs = torch.cat([0.3 * smooth, 3 * edges, 3 * detail, 2 * brightness], 1)
        fine = self.entry(
            F.pixel_unshuffle(inputs, 2).contiguous(memory_format=torch.channels_last)
        )
        middle = self.down_middle(fine)
        middle = middle + self.bottom(middle)[..., : middle.shape[2], : middle.shape[3]]
        fine = fine + self.up_middle(middle)[..., : fine.shape[2], : fine.shape[3]]
        added, doubt = F.pixel_shuffle(self.output(self.exit(fine)).float(), 2).split(1, 1)
        high = smooth + 0.2 * added
        # Make the output shrink back to the input, except where the input looks noisy.
        return high + (1 - doubt) * self.bicubic(low - self.bicubic.shrink(high))


def _halving(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride=2, padding=1)
