"""3DFCNN (Mei et al., 2017): four 3-D convolutions on the bicubic input."""

import torch
from torch import Tensor, nn

from mmsr.models.bicubic import Bicubic
from mmsr.models.descriptor import Descriptor, Memory
from mmsr.models.spectral.blocks import Edges

_MARGINS = (4, 6, 6)


class Fcnn3d(nn.Module):
    """Maps N×bands×h×w to N×bands×sh×sw, for any number of bands.

    `skip` adds the bicubic input at the end, which the original lacks and a short run needs.
    For `edges`, see `Edges`.
    """

    descriptor = Descriptor(
        "cube",
        guide_channels=0,
        memory=Memory(high=900, band_high=540),
        exports=False,
        cuda_graphs=True,
    )

    def __init__(
        self, scale: int, width: int = 64, skip: bool = False, edges: bool = False
    ) -> None:
        super().__init__()
        self.bicubic, self.skip, self.edges = Bicubic(scale), skip, Edges(edges)
        self.layers = nn.Sequential(
            nn.Conv3d(1, width, (7, 9, 9)),
            nn.ReLU(True),
            nn.Conv3d(width, width // 2, 1),
            nn.ReLU(True),
            nn.Conv3d(width // 2, 9, 1),
            nn.ReLU(True),
            nn.Conv3d(9, 1, (3, 5, 5)),
        )
        for layer in list(self.layers)[::2] if edges else ():  # biases would shut the ReLUs
            nn.init.kaiming_normal_(layer.get_parameter("weight"))
            nn.init.zeros_(layer.get_parameter("bias"))
        for parameter in self.layers[-1].parameters() if skip else ():
            nn.init.zeros_(parameter)

    def forward(self, low: Tensor, guide: Tensor | None = None) -> Tensor:
        padded = self.bicubic(self.edges(low))
        for axis, margin in enumerate(_MARGINS, 1):  # torch cannot mirror fewer bands than that
            side = padded.shape[axis]
            places = torch.arange(-margin, side + margin, device=low.device) % (2 * side)
            padded = padded.index_select(axis, places.minimum(2 * side - 1 - places))
        high = self.edges.restore(self.layers(padded[:, None])[:, 0])
        return high + self.bicubic(low) if self.skip else high
