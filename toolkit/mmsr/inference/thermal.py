"""The tiles of one thermal picture through a network, and within their limits."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from mmsr.formats.source import Band
from mmsr.inference.bounds import clamped, limits, outer_deciles
from mmsr.inference.own_units import InOwnUnits
from mmsr.inference.upscaler import Upscaler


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


class ThermalNetwork:
    """A thermal network, set for a whole 1×H×W float64 picture that has no gaps."""

    def __init__(self, model: Upscaler, picture: np.ndarray, valid: np.ndarray) -> None:
        self._model, self._network = model, InOwnUnits(model.network, model.scale)
        measured = self._network.measure(torch.from_numpy(picture[None]), torch.tensor(valid[None]))
        self._statistics = [value.to(model.device) for value in measured]

    def __call__(self, low: np.ndarray, guide: np.ndarray | None) -> np.ndarray:
        """From a 1×h×w tile and its guide, 1×sh×sw float64."""
        return self._model.run(low, guide, self._network, *self._statistics)


class ThermalBounds:
    """The limits of `mmsr.inference.bounds` for a picture with these valid values.

    Args:
        whole: the output will be rounded, which must not take it past a limit.
        reserved: the counts, low and high, that would mark a pixel as missing or saturated.
    """

    def __init__(self, values: np.ndarray, whole: bool, reserved: tuple[int, int] | None) -> None:
        self._deciles = outer_deciles(torch.from_numpy(values))
        self._whole, self._reserved = whole, reserved

    def apply(self, high: np.ndarray, low: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """A 1×sh×sw estimate, held to the limits of the 1×h×w tile that it is made from."""
        floor, ceiling = limits(torch.tensor(low[None]), torch.tensor(valid[None]), self._deciles)
        if self._whole:
            floor, ceiling = floor.ceil(), ceiling.floor()
        if self._reserved:
            floor, ceiling = (
                floor.clamp(min=self._reserved[0] + 1),
                ceiling.clamp(max=self._reserved[1] - 1),
            )
        scale = high.shape[1] // low.shape[1]
        return clamped(torch.from_numpy(high[None]), floor, ceiling, scale)[0].numpy()
