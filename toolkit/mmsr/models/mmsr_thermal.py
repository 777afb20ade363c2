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
        if scale not in (4, 8):
            raise ValueError(f"scale must be 4 or 8, not {scale}")
        self.scale, self.bicubic, self.halfway = scale, Bicubic(scale), Bicubic(scale // 2)
        middle, wide = 2 * width, 4 * width
        self.entry = nn.Sequential(conv(16, width), nn.ReLU(True))
        self.down_middle = nn.Sequential(_halving(width, middle), residual_block(middle))
        self.bottom = nn.Sequential(
            _halving(middle, wide),
            *(residual_block(wide) for _ in range(blocks)),
            nn.ConvTranspose2d(wide, middle, 2, stride=2),
        )
        self.up_middle = nn.Sequential(
            residual_block(middle), nn.ConvTranspose2d(middle, width, 2, stride=2)
        )
        self.exit = nn.Sequential(conv(width, width), nn.ReLU(True), zeroed(conv(width, 5)))

    def forward(self, low: Tensor, guide: Tensor) -> Tensor:
        fine = self.entry(self._inputs(low, guide))
        middle = self.down_middle(fine)
        middle = middle + self.bottom(middle)[..., : middle.shape[2], : middle.shape[3]]
        fine = fine + self.up_middle(middle)[..., : fine.shape[2], : fine.shape[3]]
        added, doubt = self.exit(fine).float().contiguous().split(4, 1)
        high = self.bicubic(low).add(F.pixel_shuffle(added, 2), alpha=0.2)
        # Make the output shrink back to the input, except where the input looks noisy.
        trust = 1 - F.avg_pool2d(doubt, self.scale // 2)
        return high + self.bicubic(trust * (low - self.bicubic.shrink(high)))

    def _inputs(self, low: Tensor, guide: Tensor) -> Tensor:
        """16 channels at half the output's size: the thermal, and what the guide shows beyond the
        thermal camera's own resolution, at even contrast."""
        colour, edges = self.bicubic.shrink(guide), high_pass(low)
        brightness = colour.mean(1, keepdim=True)
        gain = 3 / (brightness.abs() + 0.15)
        layers = [0.3 * low, 3 * edges, 2 * brightness, gain * high_pass(brightness), colour, gain]
        context, colour, gain = self.halfway(torch.cat(layers, 1)).split([4, 3, 1], 1)
        corners = [guide[..., row::2, column::2] for row in (0, 1) for column in (0, 1)]
        inputs = torch.cat([context, *((corner - colour) * gain for corner in corners)], 1)
        return inputs.contiguous(memory_format=torch.channels_last)


def _halving(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride=2, padding=1)
