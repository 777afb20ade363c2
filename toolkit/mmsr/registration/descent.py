"""Coarse to fine, from a rough homography to a close one, and then to a field."""

from dataclasses import dataclass

import cv2
import numpy as np

from mmsr.registration.confidence import correlate, significance
from mmsr.registration.fitting import fit_field, fit_homography
from mmsr.registration.geometry import Mapping, rescaling, translation
from mmsr.registration.matching import match_cells
from mmsr.registration.pyramid import COARSE, FINE, MEDIUM, Pyramid


@dataclass(frozen=True)
class Candidate:
    """A homography from the thermal picture to the photo, and the `significance` of its match."""

    homography: np.ndarray
    score: float


@dataclass(frozen=True)
class Fit:
    """A finished mapping, with h×w values for its cells.

    Attributes:
        deviation_px: the error expected there, in thermal pixels.
        evidence: 0 to 1, how well the edges match there.
    """

    mapping: Mapping
    deviation_px: np.ndarray
    evidence: np.ndarray


def tighten(pyramid: Pyramid, homography: np.ndarray, cell: int, reach: int) -> np.ndarray:
    """The homography after one round of matching at a level."""
    level = pyramid.level(cell, Mapping(pyramid.size, homography))
    matches = match_cells(level, reach, pyramid.cell_px)
    step = fit_homography(matches.shift, matches.information, 0.7 / cell)
    to_cells = rescaling(pyramid.size, pyramid.grid)
    return np.asarray(homography @ np.linalg.solve(to_cells, step @ to_cells))


def candidate(pyramid: Pyramid, start: np.ndarray) -> Candidate:
    """A start that may be a cell or two off, brought close and scored."""
    homography = tighten(pyramid, tighten(pyramid, start, COARSE, 3), MEDIUM, 3)
    return Candidate(
        homography, significance(pyramid.level(MEDIUM, Mapping(pyramid.size, homography)))
    )


def confirmed(pyramid: Pyramid, rough: Candidate) -> Candidate:
    """A candidate brought closer, and scored also on detail that it was not fitted to."""
    homography = tighten(pyramid, rough.homography, MEDIUM, 3)
    cell = FINE if FINE in pyramid.cells else MEDIUM
    finer = significance(pyramid.level(cell, Mapping(pyramid.size, homography)))
    return Candidate(homography, (rough.score + finer) / 2)


def shifted_starts(pyramid: Pyramid, guess: np.ndarray, cells: int, count: int) -> list[np.ndarray]:
    """The guess moved to each of the `count` best peaks that are up to `cells` away."""
    reach = cells * COARSE + 1
    scores = correlate(pyramid.level(COARSE, Mapping(pyramid.size, guess)), reach)
    peaks = (scores == cv2.dilate(scores, np.ones((3, 3), np.uint8))) & (
        scores > 0.6 * scores.max()
    )
    places = np.argwhere(peaks[1:-1, 1:-1]) + 1
    best = places[np.argsort(-scores[tuple(places.T)])[:count]]
    pixel = np.divide(pyramid.size, pyramid.level_size(COARSE))
    return [guess @ translation(*(place[::-1] - reach) * pixel) for place in best]


def local_field(pyramid: Pyramid, homography: np.ndarray) -> Fit:
    """Add the smooth field that lens distortion and parallax need."""
    pixel = np.divide(pyramid.size, pyramid.grid)
    field = np.zeros((*pyramid.grid[::-1], 2))
    mapping = Mapping(pyramid.size, homography)
    rounds = [(MEDIUM, 5), *((cell, 3) for cell in pyramid.cells[1:])]
    for cell, reach in rounds:
        matches = match_cells(pyramid.level(cell, mapping), reach, pyramid.cell_px)
        target = _smooth(field, 1.0) + matches.shift
        field = fit_field(target, matches.information, field, 1 / cell)
        mapping = Mapping(pyramid.size, homography, (field * pixel).astype(np.float32))
    known = np.trace(matches.information, axis1=2, axis2=3)
    missed = np.einsum("...i,...ij,...j", target - field, matches.information, target - field)
    scatter = (_smooth(missed, 4) + missed.mean()) / (_smooth(known, 4) + known.mean() + 1e-9)
    deviation = np.sqrt(scatter + 1 / (20 * _smooth(known, 3) + 10)) * pyramid.cell_px
    return Fit(mapping, deviation, np.clip(matches.correlation, 0, 1))


def _smooth(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
