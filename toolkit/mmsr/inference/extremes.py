"""The coldest and the hottest of a thermal picture."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mmsr.formats.source import Band


@dataclass(frozen=True)
class Extremes:
    """The least and the most of the valid values, as `measured` and as `restored`.

    Attributes:
        hottest_xy: the input pixel that measured the most, or one that is `saturated` if any is.
        gain, offset: the way from the file's stored values to these, which are in its unit.
    """

    measured: tuple[float, float]
    hottest_xy: tuple[int, int]
    saturated: int
    gain: float
    offset: float
    restored: tuple[float, float] = (np.inf, -np.inf)

    @classmethod
    def of(cls, stored: np.ndarray, valid: np.ndarray, saturated: np.ndarray, band: Band) -> Self:
        """Of an H×W input."""
        values = np.where(valid, band.gain * stored.astype(float) + band.offset, np.nan)
        y, x = divmod(int(np.nanargmax(np.where(saturated, np.inf, values))), values.shape[1])
        measured = float(np.nanmin(values)), float(np.nanmax(values))
        return cls(measured, (x, y), int(saturated.sum()), band.gain, band.offset)

    def including(self, stored: np.ndarray) -> Self:
        """With some more of the output."""
        ends = [self.gain * float(end) + self.offset for end in (stored.min(), stored.max())]
        return replace(self, restored=(min(self.restored[0], *ends), max(self.restored[1], *ends)))
