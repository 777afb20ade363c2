"""Parts of a scene that parallax has moved too far from the rest for a smooth field to follow."""

import numpy as np
from scipy import ndimage

from mmsr.registration.matching import correlations
from mmsr.registration.pyramid import Level

_REACH_CELLS, _MOST_LAYERS = 3, 3
_LEAST_GAIN = 0.2
"""How much better a wide window must correlate at another shift than in place."""
_RIVAL = 0.55
"""The share of its peak that another shift may reach."""


def layer_shifts(level: Level) -> np.ndarray:
    """h×w×2, in cells: 0, but for regions whose edges clearly meet at one other shift."""
    reach = _REACH_CELLS * level.cell
    near, wide = correlations(level, reach, (1.5, 3.0))
    own = np.s_[reach - 1 : reach + 2, reach - 1 : reach + 2]
    held_near, held_wide = (np.maximum(one[own].max(axis=(0, 1)), 0.1) for one in (near, wide))
    lone = _has_lone_peak(wide)
    shifts = np.zeros((*near.shape[2:], 2))
    for _ in range(_MOST_LAYERS):
        gains = (wide - held_wide) * lone
        y, x, row, column = np.unravel_index(gains.argmax(), gains.shape)
        if gains[y, x, row, column] < _LEAST_GAIN:
            break
        there = np.s_[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
        offered = near[there].max(axis=(0, 1))
        labels, _ = ndimage.label(offered > held_near)
        region = ndimage.binary_fill_holes((labels == labels[row, column]) & (labels > 0))
        shifts[region] = (x - reach) / level.cell, (y - reach) / level.cell
        held_near = np.where(region, offered, held_near)
        held_wide = np.maximum(held_wide, wide[there].max(axis=(0, 1)))
    return shifts


def _has_lone_peak(scores: np.ndarray) -> np.ndarray:
    """h×w: whether a cell's best shift has no rival, as that of a pattern or a line has."""
    span = len(scores)
    y, x = np.divmod(scores.reshape(span * span, *scores.shape[2:]).argmax(axis=0), span)
    steps = np.arange(span)[:, None, None]
    close = (np.abs(steps - y) <= 2)[:, None] & (np.abs(steps - x) <= 2)
    return np.asarray(
        np.where(close, 0, scores).max(axis=(0, 1)) < _RIVAL * scores.max(axis=(0, 1))
    )
