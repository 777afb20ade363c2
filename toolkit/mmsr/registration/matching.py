"""Local matching: for each cell, the shift at which the features agree best, and how surely."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit

from mmsr.registration.pyramid import Level

_CHANCE = 0.08
"""The correlation that a window reaches by chance, which counts as no evidence."""
_SAMPLE_AREA = 12
"""The pixels of a level that hold one independent sample of its features."""


@dataclass(frozen=True)
class Matches:
    """One measurement for each of h×w cells. Lengths are in cells.

    Attributes:
        shift: h×w×2, from the thermal picture's edges to the guide's.
        information: h×w×2×2, the inverse covariance. A straight edge has none along itself.
        correlation: h×w, of the features at that shift.
    """

    shift: np.ndarray
    information: np.ndarray
    correlation: np.ndarray


def match_cells(level: Level, reach: int, cell_px: float) -> Matches:
    """Match a window around each cell, over shifts of up to `reach` pixels of the level.

    `cell_px` is a cell's side in thermal pixels: an enlarged level holds no more evidence.
    """
    sigma = max(1.0, 5 / level.cell)
    near, wide = correlations(level, reach, (sigma, 3 * sigma))
    shift, curvature, height = _peaks(near, near + wide)
    samples = min(level.cell, 1.5 * cell_px) ** 2 / _SAMPLE_AREA
    weight = samples * np.maximum(height - _CHANCE, 0) / (1.1 - np.minimum(height, 1) ** 2)
    return Matches(
        shift / level.cell, curvature * (weight * level.cell**2)[..., None, None], height
    )


def correlations(level: Level, reach: int, sigmas: tuple[float, ...]) -> list[np.ndarray]:
    """For each window of `sigmas` cells, S×S×h×w: each cell's correlation at every shift."""
    thermal = level.thermal * level.covered
    padded = np.pad(level.guide, ((0, 0), (reach, reach), (reach, reach)))
    products, guide_energy, thermal_energy = _cost_volume(thermal, padded, level.cell)
    floor = 0.1 * np.sqrt(thermal_energy.mean() * guide_energy.mean()) + 1e-9

    def correlation(sigma: float) -> np.ndarray:
        energy = _pooled(thermal_energy, sigma) * _pooled(guide_energy, sigma)
        return np.asarray(_pooled(products, sigma) / np.sqrt(energy + floor**2), np.float32)

    return [correlation(sigma) for sigma in sigmas]


def _pooled(volume: np.ndarray, sigma: float) -> np.ndarray:
    return np.asarray(
        _window(volume.shape[-2], sigma) @ volume @ _window(volume.shape[-1], sigma).T
    )


@cache
def _window(length: int, sigma: float) -> np.ndarray:
    """The matrix that takes a Gaussian mean along one axis."""
    apart = np.abs(np.subtract.outer(np.arange(length), np.arange(length))) / sigma
    weights = np.exp(-0.5 * apart**2) * (apart < 3.5)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


@njit(cache=True, nogil=True, fastmath=True)
def _cost_volume(
    thermal: np.ndarray, padded: np.ndarray, cell: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's sums: of products and of the guide's energy at every shift, and of its own."""
    height, width = thermal.shape[1:]
    span = padded.shape[1] - height + 1
    products = np.zeros((span, span, height // cell, width // cell), np.float32)
    energy = np.zeros_like(products)
    own = np.zeros(products.shape[2:], np.float32)
    line, power = np.empty(width, np.float32), np.empty(padded.shape[2], np.float32)
    for row in range(height // cell):
        for y in range(row * cell, (row + 1) * cell):
            for column in range(width // cell):
                for x in range(column * cell, (column + 1) * cell):
                    own[row, column] += thermal[0, y, x] ** 2 + thermal[1, y, x] ** 2
        for dy in range(span):
            power[:] = 0
            for y in range(row * cell + dy, (row + 1) * cell + dy):
                for x in range(len(power)):
                    power[x] += padded[0, y, x] ** 2 + padded[1, y, x] ** 2
            for dx in range(span):
                line[:] = 0
                for y in range(row * cell, (row + 1) * cell):
                    a, b = thermal[0, y], thermal[1, y]
                    c, d = padded[0, y + dy, dx:], padded[1, y + dy, dx:]
                    for x in range(width):
                        line[x] += a[x] * c[x] + b[x] * d[x]
                for column in range(width // cell):
                    product = total = np.float32(0)
                    for x in range(column * cell, (column + 1) * cell):
                        product += line[x]
                        total += power[x + dx]
                    products[dy, dx, row, column] = product
                    energy[dy, dx, row, column] = total
    return products, energy, own


@njit(cache=True, nogil=True)
def _peaks(scores: np.ndarray, choice: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The place, curvature and height of the peak of `scores` where `choice` is highest."""
    span, _, rows, columns = scores.shape
    reach = span // 2
    shift, curvature = np.zeros((rows, columns, 2)), np.zeros((rows, columns, 2, 2))
    height = np.zeros((rows, columns))
    for row in range(rows):
        for column in range(columns):
            best, x, y = -9.0, reach, reach
            for j in range(1, span - 1):
                for i in range(1, span - 1):
                    # Along a straight edge every shift is as good, and the least is taken.
                    value = choice[j, i, row, column] - 0.01 * np.hypot(i - reach, j - reach)
                    if value > best:
                        best, x, y = value, i, j
            s = scores[y - 1 : y + 2, x - 1 : x + 2, row, column]
            gx, gy = (s[1, 2] - s[1, 0]) / 2, (s[2, 1] - s[0, 1]) / 2
            xx, yy = 2 * s[1, 1] - s[1, 0] - s[1, 2], 2 * s[1, 1] - s[0, 1] - s[2, 1]
            xy = (s[0, 2] + s[2, 0] - s[0, 0] - s[2, 2]) / 4
            angle = 0.5 * np.arctan2(2 * xy, xx - yy)
            mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
            shift[row, column, 0], shift[row, column, 1] = x - reach, y - reach
            height[row, column] = s[1, 1]
            for bend, u, v in (
                (mean + spread, np.cos(angle), np.sin(angle)),
                (mean - spread - 0.1 * (mean + spread), -np.sin(angle), np.cos(angle)),
            ):
                slope = gx * u + gy * v
                if bend > 1e-3:
                    step = min(max(slope / bend, -1.0), 1.0)
                    shift[row, column, 0] += step * u
                    shift[row, column, 1] += step * v
                    curvature[row, column, 0, 0] += bend * u * u
                    curvature[row, column, 0, 1] += bend * u * v
                    curvature[row, column, 1, 0] += bend * u * v
                    curvature[row, column, 1, 1] += bend * v * v
    return shift, curvature, height
