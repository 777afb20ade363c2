"""The cube's point spread function, and resampling between its grid and the output's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ive

from mmsr.data.resize import cubic, resize_matrix

_BLOCK = 16


@dataclass(frozen=True)
class Separable:
    """A linear map of the last two axes."""

    rows: np.ndarray
    columns: np.ndarray

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        lines = planes.reshape(-1, planes.shape[-1])
        across = np.hstack([lines[:, used] @ block.T for used, block in _blocks(self.columns)])
        across = across.reshape(*planes.shape[:-1], -1)
        parts = [block @ across[..., used, :] for used, block in _blocks(self.rows)]
        return np.concatenate(parts, -2)


def _blocks(banded: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """A few rows of a banded matrix at a time, with only the columns that they use."""
    for rows in np.array_split(banded, max(1, min(banded.shape) // _BLOCK)):
        used = np.flatnonzero(rows.any(axis=0))
        span = slice(used[0], used[-1] + 1) if len(used) else slice(0)
        yield span, rows[:, span]


@dataclass(frozen=True)
class Blur:
    """A mix of a box and the bicubic kernel, under a Gaussian. Lengths are in cube pixels.

    Attributes:
        width: of the box, and of the bicubic kernel's step. 1 averages a whole pixel.
        bicubic: the share of that kernel, from 0 to 1.
        variance: of the Gaussian.
    """

    width: float = 1.0
    bicubic: float = 0.0
    variance: float = 0.0

    def shrinking(self, shape: tuple[int, ...], scale: int) -> Separable:
        """From the output's grid to that of an h×w cube."""
        rows, columns = (self._matrix(length, scale).astype(np.float32) for length in shape)
        return Separable(rows, columns)

    def enlarging(self, shape: tuple[int, ...], scale: int, damping: float) -> Separable:
        """Interpolation that `shrinking` undoes: the limit of iterated back-projection.

        `damping` pulls it towards plain bicubic interpolation, which amplifies no noise.
        """
        matrices = []
        for length in shape:
            up, prior = resize_matrix(length, length * scale), damping * np.eye(length)
            trip = self._matrix(length, scale) @ up
            matrix = up @ np.linalg.solve(trip.T @ trip + prior, trip.T + prior)
            matrices.append(np.where(np.abs(matrix) > 1e-9, matrix, 0).astype(np.float32))
        return Separable(*matrices)

    def _matrix(self, length: int, scale: int) -> np.ndarray:
        taps = np.arange(-4 * scale, 5 * scale)
        distance, width = np.abs(taps - (scale - 1) / 2), self.width * scale
        box, keys = np.clip(width / 2 + 0.5 - distance, 0, 1), cubic(distance / width)
        kernel = (1 - self.bicubic) * box / box.sum() + self.bicubic * keys / keys.sum()
        gaussian = ive(np.arange(-3 * scale, 3 * scale + 1), self.variance * scale**2)
        kernel = np.convolve(kernel, np.where(gaussian > 1e-9, gaussian, 0), "same")
        cells, fine = np.arange(length)[:, None], length * scale
        places = (cells * scale + taps) % (2 * fine)
        matrix = np.zeros((length, fine))
        np.add.at(matrix, (cells, np.minimum(places, 2 * fine - 1 - places)), kernel / kernel.sum())
        return matrix
