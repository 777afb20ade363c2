"""Whether a match is real: how far it stands above what other shifts reach by chance."""

import cv2
import numpy as np
from scipy import fft

from mmsr.registration.pyramid import Level


def correlate(level: Level, margin: int = 8, *, damped: bool = True) -> np.ndarray:
    """The features' correlation at every circular shift, in deviations; no shift is at [0, 0].

    Strong frequencies are damped, as in phase correlation. Long straight edges and repeating
    patterns meet by chance, and would otherwise outweigh the detail that tells scenes apart.
    """
    shape = [fft.next_fast_len(side + margin, real=True) for side in level.covered.shape]
    heat, light = (fft.rfft2(one, shape) for one in (level.thermal * level.covered, level.guide))
    strength = np.sqrt((np.abs(heat) ** 2).sum(axis=0) * (np.abs(light) ** 2).sum(axis=0))
    product = (np.conj(heat) * light).sum(axis=0)
    if damped:
        product /= strength + 1.5 * strength.mean() + 1e-12
    scores = fft.irfft2(product, shape)
    return np.asarray(scores / (scores.std() + 1e-12))


def around(scores: np.ndarray, reach: int) -> np.ndarray:
    """The square of `correlate`'s shifts up to `reach`, with no shift in its middle."""
    shifts = np.arange(-reach, reach + 1)
    return np.asarray(scores.take(shifts, 0, mode="wrap").take(shifts, 1, mode="wrap"))


def significance(level: Level) -> float:
    """How many deviations the correlation stands out as the level is aligned, to a pixel."""
    return float(around(correlate(level), 1).max())


def best_shifts(level: Level, reach: int, count: int, share: float) -> np.ndarray:
    """N×2, best first: up to `count` peaks within `reach` that have a `share` of the highest."""
    scores = around(correlate(level, reach), reach + 1)
    peaks = scores == cv2.dilate(scores, np.ones((5, 5), np.uint8))
    places = np.argwhere((peaks & (scores > share * scores.max()))[1:-1, 1:-1]) + 1
    return np.asarray(places[np.argsort(-scores[tuple(places.T)])[:count], ::-1] - reach - 1)


def rival_share(level: Level) -> float:
    """The best match over a cell away, at any distance, as a share of the match in place."""
    scores = correlate(level)
    height, own = around(scores, 1).max(), np.arange(-level.cell, level.cell + 1)
    scores[np.ix_(own, own)] = 0
    return float(scores.max() / max(height, 1))
