"""The tiles of one thermal picture through a network, and within their limits."""

import numpy as np
import torch

from mmsr.data.thermal import saturation_count, valid_pixels
from mmsr.filters import fill_dead_pixels, fill_samples
from mmsr.formats.source import Band
from mmsr.inference.extremes import Extremes
from mmsr.models.runtime.bounds import clamped, limits, outer_deciles
from mmsr.models.runtime.spots import KeepingSpots, measure
from mmsr.models.runtime.upscaler import Upscaler


class ThermalNetwork:
    """A thermal network, set for a whole 1×H×W float64 picture that has no gaps."""

    def __init__(self, model: Upscaler, picture: np.ndarray, valid: np.ndarray) -> None:
        self._model, self._network = model, KeepingSpots(model.network, model.scale)
        measured = measure(torch.from_numpy(picture[None]), torch.tensor(valid[None]))
        self._mean, self._deviation, *standard = map(float, measured)
        self._statistics = torch.tensor(standard, device=model.device).unbind()

    def __call__(self, low: np.ndarray, guide: np.ndarray | None) -> np.ndarray:
        """From a 1×h×w tile and its guide, 1×sh×sw float64, a type that Apple's GPUs lack."""
        standard = ((low - self._mean) / self._deviation).astype(np.float32)
        high = self._model.run(standard, guide, self._network, *self._statistics)
        return high.astype(np.float64) * self._deviation + self._mean


class ThermalSurvey:
    """What is known of a whole 1×H×W picture before its tiles are enlarged.

    Args:
        whole: the output will be rounded, which must not take it past a limit.

    Attributes:
        valid: 1×H×W, without the 16-bit counts that mark a pixel as missing or saturated.
        picture: 1×H×W float64, with what is not valid filled in.
        extremes: None if nothing is valid.
    """

    def __init__(
        self, stored: np.ndarray, valid: np.ndarray, band: Band, whole: bool, remove_dead: bool
    ) -> None:
        self._whole, self._saturation, saturated = whole, None, np.zeros_like(valid)
        if stored.dtype == np.uint16:
            self._saturation = saturation_count(stored)
            saturated = valid & (stored == self._saturation)
            valid = valid & valid_pixels(stored)
        self.valid, self.picture = valid, fill_samples(stored, valid)
        if remove_dead:
            self.picture = fill_dead_pixels(self.picture[0])[None]
        self.extremes = (
            Extremes.of(stored[0], valid[0], saturated[0], band) if valid.any() else None
        )
        self._deciles = outer_deciles(torch.from_numpy(self.picture[self.counted]))

    @property
    def counted(self) -> np.ndarray:
        """The pixels that statistics are taken from: the valid ones, or else all."""
        return self.valid if self.extremes else ~self.valid

    def bounded(self, high: np.ndarray, low: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """A 1×sh×sw estimate, held to the `limits` of the 1×h×w tile that it is made from."""
        floor, ceiling = limits(torch.tensor(low[None]), torch.tensor(valid[None]), self._deciles)
        if self._whole:
            floor, ceiling = floor.ceil(), ceiling.floor()
        if self._saturation is not None:
            floor, ceiling = floor.clamp(min=1), ceiling.clamp(max=self._saturation - 1)
        scale = high.shape[1] // low.shape[1]
        return clamped(torch.from_numpy(high[None]), floor, ceiling, scale)[0].numpy()
