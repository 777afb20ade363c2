"""MCNet (Li et al., 2020): separable 3-D convolutions mixed with 2-D ones on each band."""

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from mmsr.models.bicubic import Bicubic
from mmsr.models.descriptor import Descriptor, Memory
from mmsr.models.spectral.blocks import Edges


class McNet(nn.Module):
    """Maps N×bands×h×w to N×bands×sh×sw, for any number of bands.

    The band means that it subtracts are the input's own. `skip` adds the bicubic input in their
    place at the end, which the original lacks and a short run needs.
    For `edges`, see `Edges`.
    """

    descriptor = Descriptor(
        "cube", guide_channels=0, memory=Memory(band_low=1600, band_high=350), cuda_graphs=True
    )

    def __init__(
        self, scale: int, width: int = 64, skip: bool = False, edges: bool = False
    ) -> None:
        super().__init__()
        self.bicubic = Bicubic(scale) if skip else None
        self.edges = Edges(edges)
        self.head = _conv3d(1, width, (3, 3, 3))
        self.body = nn.ModuleList(_MixedModule(width) for _ in range(4))
        kernel, stride = (3, scale + 2, scale + 2), (1, scale, scale)
        self.enlarge = weight_norm(nn.ConvTranspose3d(width, width, kernel, stride, padding=1))
        self.output = _conv3d(width, 1, (3, 3, 3))
        if skip:
            nn.init.zeros_(self.output.get_parameter("parametrizations.weight.original0"))
            nn.init.zeros_(self.output.get_parameter("bias"))

    def forward(self, low: Tensor, guide: Tensor | None = None) -> Tensor:
        means = low.mean(dim=(2, 3), keepdim=True)
        features = head = self.head(self.edges(low - means)[:, None])
        for module in self.body:
            features = module(features) + head
        detail = self.edges.restore(self.output(self.enlarge(features))[:, 0])
        return detail + (self.bicubic(low) if self.bicubic else means)


class _MixedModule(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.units = nn.ModuleList(_unit(width) for _ in range(3))
        self.planar = nn.ModuleList(
            nn.Sequential(
                _conv3d(width, width, (1, 3, 3)), nn.ReLU(), _conv3d(width, width, (1, 3, 3))
            )
            for _ in range(3)
        )
        self.gains = nn.Parameter(torch.ones(3))
        self.reduce = nn.Sequential(_conv3d(3 * width, width, (1, 1, 1)), nn.ReLU())
        self.last = _unit(width)

    def forward(self, features: Tensor) -> Tensor:
        branches, deeper = [], features
        for unit, planar, gain in zip(self.units, self.planar, self.gains, strict=True):
            deeper = deeper + unit(deeper)
            branches.append(gain * planar(deeper))
        return self.last(features + self.reduce(torch.cat(branches, dim=1)))


def _unit(width: int) -> nn.Sequential:
    across, along = _conv3d(width, width, (1, 3, 3)), _conv3d(width, width, (3, 1, 1))
    return nn.Sequential(across, nn.ReLU(), along, nn.ReLU())


def _conv3d(inputs: int, outputs: int, kernel: tuple[int, int, int]) -> nn.Module:
    bands, rows, columns = (side // 2 for side in kernel)
    return weight_norm(nn.Conv3d(inputs, outputs, kernel, padding=(bands, rows, columns)))
