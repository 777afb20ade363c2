"""What only a pass over a cube's values tells: its masks and its peak."""

from collections.abc import Iterator

import numpy as np

from mmsr.formats.source import TILE_BYTES, CubeSource, Place


class Survey:
    """Iterate over `tiles` once; the other members then describe the whole cube.

    Attributes:
        peak: the largest value in a good band, or 0.
    """

    def __init__(self, source: CubeSource) -> None:
        self._source = source
        bands, height, width = source.shape
        self._listed = np.ones(bands, bool) if source.band_valid is None else source.band_valid
        self._has_data = np.zeros(bands, bool)
        self._bands_present = np.zeros((height, width), np.uint16)
        self.peak = 0.0

    def tiles(self, limit_bytes: int = TILE_BYTES) -> Iterator[tuple[Place, np.ndarray]]:
        """The source's tiles, with 0 for every missing value."""
        for place, values in self._source.tiles(limit_bytes):
            missing = self._source.missing(values)
            values[missing] = 0
            present = ~missing[self._listed]
            self._has_data[self._listed] |= present.any(axis=(1, 2))
            self._bands_present[place[1:]] = present.sum(axis=0, dtype=np.uint16)
            peaks = values.max(axis=(1, 2))[self._listed]
            self.peak = max(self.peak, float(peaks.max(initial=0)))
            yield place, values

    @property
    def band_valid(self) -> np.ndarray | None:
        """False for bands that are listed as bad or are wholly missing; None if there are none."""
        return None if self._has_data.all() else self._has_data

    @property
    def valid(self) -> np.ndarray | None:
        """False for pixels that are masked or lack a valid band; None if there are none."""
        valid = self._bands_present == max(self._has_data.sum(), 1)
        if self._source.valid is not None:
            valid &= self._source.valid
        return None if valid.all() else valid
