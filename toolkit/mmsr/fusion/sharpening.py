"""Fusing one window of a cube with its guide, and how far to trust the result."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mmsr.fusion.calibration import Calibration
from mmsr.fusion.filters import detail, energy, eroded, ramp, smooth
from mmsr.fusion.guide import cropped
from mmsr.fusion.regression import LocalRegression, features, inject
from mmsr.fusion.response import Window

MARGIN = 16
"""How many cube pixels around a tile sway it."""
_AGREES, _DISAGREES = 0.25, 0.6
"""The share of the guide's local detail that the bands leave unexplained, at full and no trust."""
_PREDICTED, _UNPREDICTED = 0.02, 0.55
"""The same of a band's local detail that the guide leaves unexplained."""
_PHOTO_ERROR = 1.5 / 255
"""What rounding and JPEG leave in an 8-bit guide."""
_BANDS_AT_ONCE, _BUDGET_BYTES = 32, 2**29


@dataclass(frozen=True)
class Sharpened:
    """A fused window.

    Attributes:
        values: bands×H×W float64.
        trust: bands×h×w, the fusion's share in them, from 0 to 1.
        detail: bands×h×w, the square of the cube's finest detail, in its own units.
    """

    values: np.ndarray
    trust: np.ndarray
    detail: np.ndarray


def largest_side(channels: int, scale: int) -> int:
    """Of a window, in cube pixels, whose features and their products fit in `_BUDGET_BYTES`."""
    count = len(features(np.ones((channels, 2, 2))))
    return math.isqrt(_BUDGET_BYTES // (count * (32 * count + 16 * scale**2)))


def sharpen(
    calibration: Calibration, window: Window, place: tuple[slice, slice], unguided: np.ndarray
) -> Sharpened:
    """Fuse the `window` that lies at `place` in the cube.

    `unguided` is its bands×H×W float64 estimate with no guide, which is changed in place, and
    stays where the guide says nothing.
    """
    relation, scale, shape = calibration.relation, calibration.sampler.scale, window.valid.shape
    shrink = relation.blur.shrinking(shape, scale)
    enlarge = relation.blur.enlarging(shape, scale, calibration.damping)
    guide, covered = calibration.sampler(cropped(relation.mapping, *place))
    fine = features(relation.tone(guide))
    coarse = shrink(fine)
    fine -= enlarge(coarse)
    lacking = np.ascontiguousarray(fine.transpose(1, 2, 0))
    clarity = _clarity(fine[: len(guide)], guide, calibration)
    del fine

    level = calibration.level
    inputs = detail(coarse, level)
    seen, expected = inputs[: len(guide)], detail(window.mixed(calibration.response), level)
    agreement = _agreement(seen, expected, calibration) * covered
    weights = np.sqrt(agreement) * eroded(window.valid & covered)
    noise = energy((seen - expected) * weights, 1.5) / (2 * len(guide))
    regression = LocalRegression(inputs * weights, noise + 1e-6 * calibration.contrast)

    means = window.values.mean(axis=(1, 2))
    units = np.abs(window.centred).max(axis=(1, 2), keepdims=True) + 1e-300
    low = (window.centred / units).astype(np.float32)
    bands, trust = detail(low, level), np.empty_like(low)
    for first in range(0, len(low), _BANDS_AT_ONCE):
        some = slice(first, first + _BANDS_AT_ONCE)
        coefficients, residual = regression.fit(bands[some] * weights)
        trust[some] = (
            clarity * agreement * _band_trust(bands[some] * weights, residual, calibration)
        )
        fused = np.ascontiguousarray(inject(coefficients, lacking, scale).transpose(2, 0, 1))
        fused += enlarge(low[some] - shrink(fused))
        for index, band in enumerate(fused, first):
            share = cv2.resize(trust[index], band.shape[::-1])
            unguided[index] += (band * units[index] + means[index] - unguided[index]) * share
    return Sharpened(unguided, trust, np.square(bands * units) * window.valid)


def _agreement(seen: np.ndarray, expected: np.ndarray, calibration: Calibration) -> np.ndarray:
    """h×w: 1 where the guide's detail is what the bands lead one to expect, 0 where it is not."""
    both = energy(seen, 1) + energy(expected, 1) + 0.01 * calibration.contrast
    return ramp(energy(seen - expected, 1) / both - calibration.misfit / 2, _AGREES, _DISAGREES)


def _clarity(lacking: np.ndarray, guide: np.ndarray, calibration: Calibration) -> np.ndarray | int:
    """h×w: how far the detail that the cube lacks stands above an 8-bit guide's own errors."""
    if not calibration.sampler.guide.eight_bit:
        return 1
    tone = calibration.relation.tone
    size = np.floor_divide(guide.shape[:0:-1], calibration.sampler.scale).tolist()
    levels = np.array([cv2.resize(one, size, interpolation=cv2.INTER_AREA) for one in guide])
    errors = energy(tone(levels + _PHOTO_ERROR) - tone(levels), 1)
    signal = cv2.resize(np.square(lacking).sum(axis=0), size, interpolation=cv2.INTER_AREA)
    return np.asarray(1 - errors / np.maximum(smooth(signal, 1), errors + 1e-20))


def _band_trust(bands: np.ndarray, residual: np.ndarray, calibration: Calibration) -> np.ndarray:
    """bands×h×w: 1 where the guide predicts a band's detail, 0 where it does not."""
    left, whole = smooth(residual**2, 2) + 1e-14, smooth(bands**2, 2) + 1e-14
    # A noisy cube's misfit is mostly noise, which no method restores. A clean one's is not.
    noise = calibration.misfit * (1 if calibration.level else 0.2)
    return ramp(left / whole - noise, _PREDICTED, _UNPREDICTED)
