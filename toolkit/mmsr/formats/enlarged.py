"""What a writer is given."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmsr.formats.source import CubeSource

Tile = tuple[int, int, np.ndarray]
"""A top row, a left column, and the bands×rows×columns values that start there."""


@dataclass(frozen=True)
class Enlarged:
    """A picture or cube `scale` times as large as `source`, whose description it keeps.

    `tiles` cover it once, and may be computed as they are asked for: consume them only once.
    """

    source: CubeSource
    scale: int
    dtype: np.dtype
    tiles: Iterable[Tile]

    @property
    def shape(self) -> tuple[int, int, int]:
        """Bands, height and width."""
        bands, height, width = self.source.shape
        return bands, height * self.scale, width * self.scale

    def shape_in(self, axes: str) -> tuple[int, ...]:
        """The sides in another order, such as `HWB`."""
        return tuple(self.shape["BHW".index(axis)] for axis in axes)

    def whole(self) -> np.ndarray:
        """All of it in memory, bands×H×W."""
        values = np.empty(self.shape, self.dtype)
        for top, left, tile in self.tiles:
            values[:, top : top + tile.shape[1], left : left + tile.shape[2]] = tile
        return values

    def stream(self, path: Path, offset: int, axes: str) -> None:
        """Store it raw and little-endian, from `offset` bytes into an existing file.

        A memory map of the whole would count against a limit on memory.
        """
        _, lines, samples = self.shape_in(axes)
        order = ["BHW".index(axis) for axis in axes]
        with path.open("r+b") as file:
            for top, left, tile in self.tiles:
                first_plane, first_line, first = np.array([0, top, left])[order].tolist()
                for plane, values in enumerate(tile.transpose(order), first_plane):
                    runs = np.ascontiguousarray(values, self.dtype.newbyteorder("<"))
                    whole_lines = runs.shape[1] == samples
                    for line, run in enumerate([runs] if whole_lines else runs, first_line):
                        start = (plane * lines + line) * samples + first
                        file.seek(offset + start * self.dtype.itemsize)
                        file.write(run.data)
