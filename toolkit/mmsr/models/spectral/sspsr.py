"""SSPSR (Jiang et al., 2020): a branch shared by groups of bands, then a trunk on all of them."""

import torch
from torch import Tensor, nn

from mmsr.models.blocks import conv, shuffle_upsampler, zeroed
from mmsr.models.descriptor import Descriptor, Memory, channels_last
from mmsr.models.spectral.blocks import Edges, Merge, Stage, spatial_spectral_block

_GROUP, _OVERLAP = 8, 2


class Sspsr(nn.Module):
    """Maps N×bands×h×w to N×bands×sh×sw. Untrained, it is bicubic. For `edges`, see `Edges`."""

    descriptor = Descriptor(
        "cube",
        (2, 4, 8, 16, 32),
        guide_channels=0,
        memory=Memory(high=3000, band_high=90),
        faster=channels_last,
        cuda_graphs=True,
    )

    members: Tensor
    counts: Tensor

    def __init__(self, scale: int, bands: int, width: int = 256, edges: bool = False) -> None:
        super().__init__()
        size, trunk_width = min(_GROUP, bands), max(width, bands)
        starts = [*range(0, bands - size, _GROUP - _OVERLAP), bands - size]
        members = torch.tensor([band for start in starts for band in range(start, start + size)])
        self.register_buffer("members", members, persistent=False)
        self.register_buffer("counts", members.bincount()[:, None, None], persistent=False)
        self._size, self.edges = size, Edges(edges)
        self.branch = nn.Sequential(
            Stage(size, width, spatial_spectral_block),
            shuffle_upsampler(width, scale // 2),
            conv(width, size),
        )
        self.trunk = nn.Sequential(
            Stage(bands, trunk_width, spatial_spectral_block),
            zeroed(conv(trunk_width, 4 * trunk_width)),
            nn.PixelShuffle(2),
        )
        self.merge = Merge(bands, trunk_width, scale)

    def forward(self, low: Tensor, guide: Tensor | None = None) -> Tensor:
        members = self.members
        groups = self.branch(self.edges(low)[:, members].reshape(-1, self._size, *low.shape[2:]))
        groups = groups.reshape(len(low), -1, *groups.shape[2:])
        sums = groups.new_zeros(*low.shape[:2], *groups.shape[2:]).index_add(1, members, groups)
        features = self.trunk(sums / self.counts)
        return self.merge(self.edges.restore(features), low)
