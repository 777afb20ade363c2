"""mmsr-spectral: one small network for cubes of any number of bands."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmsr.models.bicubic import Bicubic
from mmsr.models.blocks import Residual, high_pass, zeroed


class MmsrSpectral(nn.Module):
    """Maps N×bands×h×w to N×bands×sh×sw.

    Each band passes through a narrow stream of its own. Their mean passes once through a wide
    trunk, which finds the scene's edges and steers every stream. With no biases and only
    differences as input, scaling or offsetting a cube does the same to its output.
    """

    def __init__(self, scale: int, width: int = 32, trunk_width: int = 64, blocks: int = 4) -> None:
        super().__init__()
        self.scale, self.bicubic = scale, Bicubic(scale)
        self.entry = nn.Sequential(_conv(1, width), _block(width))
        self.gather = nn.Sequential(_conv(width, trunk_width, 1), nn.ReLU(True))
        self.trunk = nn.Sequential(*(_block(trunk_width) for _ in range(blocks)))
        self.steer = zeroed(_conv(trunk_width, 4 * width, 1))
        self.exit = nn.ModuleList(_block(width) for _ in range(2))
        self.output = zeroed(_conv(width, scale**2))
        self.doubt = zeroed(_conv(trunk_width, 1, 1))

    def forward(self, low: Tensor | None, rgb: Tensor | None = None) -> Tensor:
        """An RGB picture is a cube like any other."""
        low = rgb if low is None else low
        assert low is not None
        bands = low.shape[:2]
        streams = self.entry(high_pass(low).flatten(0, 1)[:, None])
        shared = self.trunk(self.gather(streams).unflatten(0, bands).mean(1)).float()
        strength = shared.square().mean(1, keepdim=True).add(1e-16).rsqrt()
        signals = self.steer(shared * strength)[:, None].chunk(4, 2)
        own = streams.float().square().mean(1, keepdim=True).add(1e-16).sqrt().to(streams.dtype)
        for block, gain, hint in zip(self.exit, signals[:2], signals[2:], strict=True):
            steered = streams.unflatten(0, bands) * (1 + gain) + own.unflatten(0, bands) * hint
            streams = block(steered.flatten(0, 1).contiguous(memory_format=torch.channels_last))
        added = F.pixel_shuffle(self.output(streams).float(), self.scale)[:, 0].unflatten(0, bands)
        high = self.bicubic(low) + added
        # Make the output shrink back to the input, except where the input looks noisy.
        trust = 1 - self.doubt(shared * strength).float()
        return high + self.bicubic(trust * (low - self.bicubic.shrink(high)))


def _conv(inputs: int, outputs: int, kernel: int = 3) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)


def _block(width: int) -> Residual:
    return Residual(_conv(width, width), nn.ReLU(True), zeroed(_conv(width, width)))
