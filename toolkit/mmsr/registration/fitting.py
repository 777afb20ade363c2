"""Robust fits through the cells' matches: a homography, and a field. Lengths are in cells."""

from functools import cache

import numpy as np
from numba import njit
from scipy.linalg import lapack

from mmsr.registration.geometry import Size, pixel_grid, translation
from mmsr.registration.pyramid import CELLS

_RADIUS = CELLS / 2
_PRIOR = np.array([4, 4, 2, 2, 0.5, 0.5, 0.15, 0.15, 0.15])
"""The deviation expected of each term of `_basis`, in cells at a distance of `_RADIUS`."""
_STIFFNESS = 25.0
"""The inverse variance of the field's change from one cell to the next."""
_BREAK = 0.05
"""The change between neighbours beyond which it costs less, as at the edge of a near object."""
_TEAR = 0.25
"""The change beyond which neighbours let go of each other: they are of different layers."""


@cache
def _basis(grid: Size) -> np.ndarray:
    """9×2×N: the flow of shift (2), scale, turn, stretch, shear, perspective (2) and lens."""
    x, y = ((pixel_grid(grid).reshape(-1, 2) - np.subtract(grid, 1) / 2) / _RADIUS).T
    one, zero, radial = np.ones_like(x), np.zeros_like(x), x * x + y * y - 1
    across = [one, zero, x, -y, x, y, x * x, x * y, x * radial]
    down = [zero, one, y, x, -y, x, x * y, y * y, y * radial]
    return np.ascontiguousarray(np.transpose([across, down], (1, 0, 2)), float)


def fit_homography(shift: np.ndarray, information: np.ndarray, tolerance: float) -> np.ndarray:
    """The 3×3 map of the grid of cells that explains most of h×w×2 shifts within `tolerance`."""
    grid = (shift.shape[1], shift.shape[0])
    x, y, scale, turn, stretch, shear, px, py = (
        _fit_terms(shift, information, tolerance, 8) / _RADIUS
    )
    matrix = np.array(
        [
            [1 + scale + stretch, shear - turn, x * _RADIUS],
            [shear + turn, 1 + scale - stretch, y * _RADIUS],
            [-px / _RADIUS, -py / _RADIUS, 1],
        ]
    )
    centre = np.subtract(grid, 1) / 2
    return np.asarray(translation(*centre) @ matrix @ translation(*-centre))


def fit_field(
    shift: np.ndarray, information: np.ndarray, start: np.ndarray, tolerance: float
) -> np.ndarray:
    """h×w×2: perspective and lens, plus the smoothest field that explains the rest."""
    basis = _basis((shift.shape[1], shift.shape[0]))
    terms = _fit_terms(shift, information, 2 * tolerance, 9)
    trend = np.ascontiguousarray((terms @ basis.reshape(9, -1)).reshape(2, -1).T).reshape(
        shift.shape
    )
    field = np.zeros((shift.shape[0] + 2, shift.shape[1] + 2, 2))
    field[1:-1, 1:-1] = start - trend
    _membrane(shift - trend, information, field, tolerance, _STIFFNESS, _BREAK)
    return np.asarray(trend + field[1:-1, 1:-1])


def _fit_terms(
    shift: np.ndarray, information: np.ndarray, tolerance: float, count: int
) -> np.ndarray:
    """The first `count` terms of `_basis`, by iteratively reweighted least squares."""
    basis = _basis((shift.shape[1], shift.shape[0]))[:count]
    target = np.ascontiguousarray(shift.reshape(-1, 2).T)
    xx, xy, _, yy = np.ascontiguousarray(information.reshape(-1, 4).T)
    weighted = basis * [xx, yy] + basis[:, ::-1] * xy
    rows, trace = basis.reshape(count, -1), xx + yy + 1e-12
    # Neighbouring cells err together, so the prior weighs more than its variance says.
    prior, scaled = np.diag(2 / _PRIOR[:count] ** 2), weighted.reshape(count, -1)
    for widening in (4, 2, 1, 1, 0):
        terms = lapack.dposv(scaled @ rows.T + prior, scaled @ target.ravel())[1]
        if widening:
            x, y = target - (terms @ rows).reshape(2, -1)
            missed = xx * x * x + 2 * xy * x * y + yy * y * y
            robust = trace / (trace + missed / (widening * tolerance) ** 2)
            scaled = (weighted * robust).reshape(count, -1)
    return terms


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _membrane(
    target: np.ndarray,
    information: np.ndarray,
    field: np.ndarray,
    tolerance: float,
    stiffness: float,
    knee: float,
) -> None:
    """Minimise a Cauchy data term plus the field's Huber variation, by over-relaxation.

    `field` has a border of one cell, and is changed in place.
    """
    rows, columns = target.shape[:2]
    right, below = np.zeros((rows + 2, columns + 2)), np.zeros((rows + 2, columns + 2))
    system = np.empty((rows, columns, 5))
    for widening in (4.0, 2.0, 1.0):
        for y in range(1, rows + 1):
            for x in range(1, columns + 1):
                u, v = field[y, x, 0], field[y, x, 1]
                if x < columns:
                    change = (field[y, x + 1, 0] - u) ** 2 + (field[y, x + 1, 1] - v) ** 2
                    right[y, x] = (
                        stiffness / np.sqrt(1 + change / knee**2) / (1 + change / _TEAR**2)
                    )
                if y < rows:
                    change = (field[y + 1, x, 0] - u) ** 2 + (field[y + 1, x, 1] - v) ** 2
                    below[y, x] = (
                        stiffness / np.sqrt(1 + change / knee**2) / (1 + change / _TEAR**2)
                    )
                known, (tx, ty) = information[y - 1, x - 1], target[y - 1, x - 1]
                xx, xy, yy = known[0, 0], known[0, 1], known[1, 1]
                missed = xx * (tx - u) ** 2 + 2 * xy * (tx - u) * (ty - v) + yy * (ty - v) ** 2
                robust = 1 / (1 + missed / (xx + yy + 1e-12) / (widening * tolerance) ** 2)
                pull = (
                    right[y, x]
                    + right[y, x - 1]
                    + below[y, x]
                    + below[y - 1, x]
                    + 0.01 * stiffness / (1 + (u * u + v * v) / _TEAR**2)
                )
                a, b, c = robust * xx + pull, robust * xy, robust * yy + pull
                cell = system[y - 1, x - 1]
                cell[0], cell[1], cell[2] = (
                    c / (a * c - b * b),
                    -b / (a * c - b * b),
                    a / (a * c - b * b),
                )
                cell[3], cell[4] = robust * (xx * tx + xy * ty), robust * (xy * tx + yy * ty)
        for _ in range(15):
            for y in range(1, rows + 1):
                for x in range(1, columns + 1):
                    cell = system[y - 1, x - 1]
                    u, v = cell[3], cell[4]
                    for weight, j, i in (
                        (right[y, x], y, x + 1),
                        (right[y, x - 1], y, x - 1),
                        (below[y, x], y + 1, x),
                        (below[y - 1, x], y - 1, x),
                    ):
                        u += weight * field[j, i, 0]
                        v += weight * field[j, i, 1]
                    field[y, x, 0] += 1.7 * (cell[0] * u + cell[1] * v - field[y, x, 0])
                    field[y, x, 1] += 1.7 * (cell[1] * u + cell[2] * v - field[y, x, 1])
