"""The cells, stages and inputs that cube networks share."""

from collections.abc import Callable

from torch import Tensor, nn

from mmsr.models.bicubic import Bicubic
from mmsr.models.blocks import ChannelAttention, Residual, conv, zeroed
from mmsr.models.windows import high_pass

_GAIN = 16


def spatial_cell(width: int) -> Residual:
    """Convolution, ReLU and convolution, at a tenth, with a skip."""
    return Residual(conv(width, width), nn.ReLU(True), zeroed(conv(width, width)), gain=0.1)


def spatial_block(width: int) -> nn.Sequential:
    """The paper's SB."""
    return nn.Sequential(spatial_cell(width), spatial_cell(width))


def spatial_spectral_block(width: int) -> nn.Sequential:
    """The paper's SSB: a spatial cell, then one of 1×1 convolutions and channel attention."""
    mixing = (conv(width, width, 1), nn.ReLU(True), zeroed(conv(width, width, 1)))
    return nn.Sequential(spatial_cell(width), Residual(*mixing, ChannelAttention(width), gain=0.1))


class Stage(nn.Module):
    """An entry convolution, then three blocks with one skip around them."""

    def __init__(self, inputs: int, width: int, block: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.entry = conv(inputs, width)
        self.blocks = Residual(*(block(width) for _ in range(3)))

    def forward(self, features: Tensor) -> Tensor:
        return self.blocks(self.entry(features))


class Merge(nn.Module):
    """Features plus a convolution of the bicubic input, then a convolution to the bands.

    It starts as the bicubic input plus the first features, one for each band, so that a short run
    is not spent on learning to interpolate.
    """

    def __init__(self, bands: int, width: int, scale: int) -> None:
        super().__init__()
        self.bicubic = Bicubic(scale)
        self.skip = passing(conv(bands, width), bands)
        self.output = passing(conv(width, bands), bands)

    def forward(self, features: Tensor, low: Tensor) -> Tensor:
        return self.output(features + self.skip(self.bicubic(low)))


def passing(layer: nn.Conv2d, channels: int, gain: float = 1) -> nn.Conv2d:
    """The layer, its first outputs starting as its first inputs times `gain`."""
    nn.init.dirac_(layer.weight.data[:channels]).mul_(gain)
    layer.get_parameter("bias").data[:channels] = 0
    return layer


class Edges(nn.Module):
    """Feeds a branch its input's amplified high frequencies, and scales its output back.

    Brightness otherwise swamps the gradients of the faint detail that is to be learned. It has no
    parameters, and when it is not `active` it changes nothing, as in the original networks.
    """

    def __init__(self, active: bool) -> None:
        super().__init__()
        self.active = active

    def forward(self, low: Tensor) -> Tensor:
        return _GAIN * high_pass(low) if self.active else low

    def restore(self, detail: Tensor) -> Tensor:
        """A branch's output in the units of the input."""
        return detail / _GAIN if self.active else detail
