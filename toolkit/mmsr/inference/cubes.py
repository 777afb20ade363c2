"""The tiles of one cube through a network."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from mmsr.formats.source import TILE_BYTES
from mmsr.models.runtime.upscaler import Upscaler
from mmsr.models.windows import edge_mean

Read = Callable[[slice, slice], tuple[np.ndarray, np.ndarray]]
"""Gives a window of a cube, and which of its samples are valid."""
_SAMPLED_VALUES, _COMPARED_BANDS = 2**22, 256
_FULL_SUPPORT = 0.7
"""Of the best band's correlation with the others, the share that earns a full say."""
_LOUDEST = 2
"""No band's detail counts as more than this many times that of the typical band."""
_LEAST = 1e-6


class CubeSurvey:
    """What one pass over a cube's valid samples tells.

    Attributes:
        least: each band's minimum, or infinity.
        peak: the cube's maximum, or 0.
        detail: bands×n, an even sample of `band_detail`.
    """

    def __init__(self, shape: tuple[int, int, int], read: Read) -> None:
        bands, height, width = shape
        rows = max(2, TILE_BYTES // (8 * bands * width))
        step = (2 * math.prod(shape) // _SAMPLED_VALUES) | 1
        self.least, self.peak, samples = np.full(bands, np.inf), 0.0, []
        for top in range(0, height, rows):
            stored, valid = read(slice(top, top + rows), slice(None))
            values = stored.astype(np.float64)
            self.least = np.minimum(self.least, values.min((1, 2), initial=np.inf, where=valid))
            self.peak = values.max(initial=self.peak, where=valid)
            values[~valid] = np.nan
            samples.append(band_detail(torch.from_numpy(values))[:, ::step].clone())
        self.detail = torch.cat(samples, 1)


class CubeNetwork:
    """A cube network, set for a whole cube.

    Attributes:
        full_scale: the value that stands for 1, if the network depends on that.
    """

    def __init__(self, model: Upscaler, survey: CubeSurvey, full_scale: float | None) -> None:
        self._model, bands = model, len(survey.least)
        self._weights = np.ones((bands, 1, 1))
        self.full_scale = None
        if not model.descriptor.equivariant:
            self.full_scale = full_scale or survey.peak or 1.0
        if model.descriptor.pools_bands and survey.detail.numel():
            step = math.ceil(bands / _COMPARED_BANDS)
            self._weights[:, 0, 0] = band_weights(survey.detail, step).numpy()

    def __call__(self, low: np.ndarray, guide: np.ndarray | None) -> np.ndarray:
        """From a bands×h×w tile, bands×sh×sw float64."""
        offset, unit = (0.0, self.full_scale) if self.full_scale else self._own_units(low)
        high = self._model.run(((low - offset) / unit).astype(np.float32), guide)
        high = np.multiply(high, unit, dtype=np.float64)
        high += offset
        return high

    def _own_units(self, low: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Offsets and units that bring a tile near 1, for networks whose output follows both."""
        offsets = low.mean(axis=(1, 2), keepdims=True)
        reach = float(np.abs((low - offsets) * self._weights).max()) or 1e-300
        return offsets, reach / self._weights


def remove_negatives(high: np.ndarray, chosen: np.ndarray, scale: int) -> None:
    """`without_negatives` in place, for the `chosen` bands of a bands×sh×sw tile."""
    for band, wanted in zip(high, chosen, strict=True):
        if wanted and band.min() < 0:
            band[:] = without_negatives(torch.from_numpy(band)[None, None], scale)[0, 0].numpy()


def without_negatives(high: Tensor, scale: int) -> Tensor:
    """N×bands×sh×sw values clipped at zero, with each band's mean kept.

    What clipping adds to an input pixel is taken from the 5×5 around it, in proportion to their
    values.
    """

    def spread(values: Tensor) -> Tensor:
        return edge_mean(edge_mean(values, 3), 3)

    def sums(blocks: Tensor) -> Tensor:
        return blocks.sum(3).unflatten(3, (-1, scale)).sum(4)

    rows = high.unflatten(2, (-1, scale))
    clipped = rows.relu()
    kept = sums(clipped)
    excess = (kept - sums(rows)).relu()
    taken = spread(excess / spread(kept).maximum(excess).clamp(min=torch.finfo(high.dtype).tiny))
    left = (1 - taken).relu()[..., None].expand(-1, -1, -1, -1, scale).flatten(3)
    return (clipped * left[:, :, :, None]).flatten(2, 3)


def band_detail(cube: Tensor) -> Tensor:
    """From bands×h×w, bands×n differences between neighbours. Those of a NaN are 0."""
    down, across = cube[:, 1:] - cube[:, :-1], cube[:, :, 1:] - cube[:, :, :-1]
    detail = torch.cat([down.flatten(1), across.flatten(1)], 1)
    return torch.where(detail.isnan(), 0, detail)


def band_weights(detail: Tensor, step: int = 1) -> Tensor:
    """From `band_detail`, a weight up to 1 for each band, which is compared with every `step`th.

    Scaling a band by it on the way in, and back on the way out, lowers its share of a network's
    pool of bands, and changes nothing else.
    A band loses weight if its detail is not shared by a quarter of the bands, as noise and stripes
    are not, or is far stronger than theirs, as that of a band in another unit is.
    """
    detail = detail / detail.abs().max().clamp(min=1e-30)
    strength = detail.square().sum(1).sqrt().clamp(min=1e-20)
    unit = detail / strength[:, None]
    shared = (unit @ unit[::step].T).abs().sort(1, descending=True).values
    support = shared[:, (shared.shape[1] + 2) // 4].clamp(min=1e-3)
    trust = (support / (_FULL_SUPPORT * support.max())).clamp(max=1) ** 4
    counted = strength
    for _ in range(2):  # The loudest bands inflate the first estimate of what is typical.
        typical = ((trust * counted.log()).sum() / trust.sum()).exp()
        counted = counted.minimum(_LOUDEST * typical)
    return (trust * counted / strength).clamp(min=_LEAST)
