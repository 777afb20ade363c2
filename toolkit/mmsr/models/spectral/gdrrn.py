"""GDRRN (Li et al., 2018): one block of grouped convolutions, repeated on the bicubic input."""

from torch import Tensor, nn

from mmsr.models.bicubic import Bicubic
from mmsr.models.blocks import zeroed
from mmsr.models.descriptor import Descriptor, Memory, channels_last
from mmsr.models.spectral.blocks import Edges

_REPEATS = 9


class Gdrrn(nn.Module):
    """Maps N×bands×h×w to N×bands×sh×sw. Untrained, it is bicubic. For `edges`, see `Edges`.

    `as_published` rectifies the input and the entry's features, as the authors' in-place ReLU does.
    """

    descriptor = Descriptor(
        "cube",
        guide_channels=0,
        memory=Memory(high=3000, band_high=20),
        faster=channels_last,
        wiring={"as_published": True},
        cuda_graphs=True,
    )

    def __init__(
        self,
        scale: int,
        bands: int,
        width: int = 128,
        edges: bool = False,
        as_published: bool = False,
    ) -> None:
        super().__init__()
        self.bicubic, self.edges = Bicubic(scale), Edges(edges)
        self.rectify = nn.ReLU() if as_published else nn.Identity()
        self.entry = _conv(bands, width)
        self.block = nn.Sequential(
            nn.ReLU(), _conv(width, width, 2), nn.ReLU(), _conv(width, width, 2)
        )
        self.output = nn.Sequential(nn.ReLU(), zeroed(_conv(width, bands)))

    def forward(self, low: Tensor, guide: Tensor | None = None) -> Tensor:
        smooth = self.rectify(self.bicubic(low))
        inputs = self.bicubic(self.edges(low)) if self.edges.active else smooth
        features = entry = self.rectify(self.entry(inputs))
        for _ in range(_REPEATS):
            features = self.block(features) + entry
        return smooth + self.edges.restore(self.output(features))


def _conv(inputs: int, outputs: int, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, groups=groups, bias=False)
