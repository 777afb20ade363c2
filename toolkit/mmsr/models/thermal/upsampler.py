"""FL-MFRN's reconstruction stage, which is linear and so runs as one small convolution."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_SMOOTH = (0.25, 0.75, 0.75, 0.25)
_DETAIL = (-0.125, -0.375, 0.375, 0.125)


class Upsampler(nn.Module):
    """Transposed convolutions take features and thermal up; a convolution merges their sum.

    Both inputs are extended by one repeated pixel and the result is cropped. That keeps the
    borders from darkening, and makes `forward` equal to `layer_by_layer` at every pixel.
    """

    def __init__(self, width: int, doublings: int) -> None:
        super().__init__()
        self.scale = 2**doublings
        self.features = nn.Sequential(*(_doubling(width) for _ in range(doublings)))
        self.thermal = nn.Sequential(*(_doubling(1) for _ in range(doublings)))
        self.output = nn.Conv2d(width, 1, 3, padding=1)
        for parameter in self.output.parameters():
            nn.init.zeros_(parameter)
        self.output.weight.data[0, 0, 1, 1] = 1

    def forward(self, features: Tensor, thermal: Tensor) -> Tensor:
        """N×width×h×w and N×1×h×w to N×1×sh×sw, in float32 so that 16-bit levels survive."""
        with torch.autocast(thermal.device.type, enabled=False):
            return _apply_folded(features, thermal, *self.fold(), self.scale)

    def layer_by_layer(self, features: Tensor, thermal: Tensor) -> Tensor:
        """The same values and gradients, computed at high resolution as the paper draws it."""
        high = self.output(self.features(_extend(features)) + self.thermal(_extend(thermal)))
        return high[..., self.scale : -self.scale, self.scale : -self.scale]

    def fold(self) -> tuple[Tensor, Tensor]:
        """Weight and bias of the 3×3 convolution that, with a pixel shuffle, equals all layers."""
        last = self.output.weight.transpose(0, 1).flip(2, 3)
        responses = torch.cat(
            [_response(self.features, last), _response(self.thermal, last.sum(0, keepdim=True))]
        )
        taps = responses.reshape(-1, 3, self.scale, 3, self.scale).flip(1, 3)
        weight = taps.permute(2, 4, 0, 1, 3).flatten(0, 1)
        blank = weight.new_zeros(1, len(responses), 1, 1)
        return weight, self.layer_by_layer(blank[:, :-1], blank[:, -1:]).flatten()


class FoldedUpsampler(nn.Module):
    """An `Upsampler` whose weights no longer change, folded once."""

    def __init__(self, upsampler: Upsampler) -> None:
        super().__init__()
        self.scale = upsampler.scale
        self.weight, self.bias = (nn.Parameter(part.detach().clone()) for part in upsampler.fold())

    def forward(self, features: Tensor, thermal: Tensor) -> Tensor:
        with torch.autocast(thermal.device.type, enabled=False):
            return _apply_folded(features, thermal, self.weight, self.bias, self.scale)


def _apply_folded(
    features: Tensor, thermal: Tensor, weight: Tensor, bias: Tensor, scale: int
) -> Tensor:
    both = _extend(torch.cat([features.float(), thermal], dim=1))
    return F.pixel_shuffle(F.conv2d(both, weight, bias), scale)


def _response(doublings: nn.Sequential, last: Tensor) -> Tensor:
    """What a unit pixel in each input channel paints on the output: C×1×3s×3s."""
    response = last
    for level, layer in enumerate(reversed(list(doublings))):
        response = F.conv_transpose2d(layer.get_parameter("weight"), response, stride=2**level)
    return response


def _extend(pictures: Tensor) -> Tensor:
    return F.pad(pictures, (1, 1, 1, 1), mode="replicate")


def _doubling(width: int) -> nn.ConvTranspose2d:
    """A layer that starts as wavelet synthesis: each four channels are the sub-bands of one.

    Channel 0 is thus interpolated, and the rest form a basis for the detail within a
    low-resolution pixel. Random weights would first have to unlearn a chequered pattern.
    """
    layer = nn.ConvTranspose2d(width, width, 4, stride=2, padding=1)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    bands = torch.tensor([_SMOOTH, _DETAIL])
    filters = torch.einsum("ay,bx->abyx", bands, bands).flatten(0, 1)
    channels = torch.arange(width)
    layer.weight.data[channels, channels // 4] = filters[channels % 4]
    return layer
