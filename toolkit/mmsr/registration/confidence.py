"""Whether a match is real: how far it stands above what other shifts reach by chance."""

import numpy as np
from scipy import fft

from mmsr.registration.pyramid import Level

_STEPS = ((0, 3), (2, 2), (3, 0), (2, -2))


def correlate(level: Level, reach: int) -> np.ndarray:
    """The features' correlation at each shift of up to `reach` pixels, with none in the middle."""
    thermal = level.thermal
    shape = [
        fft.next_fast_len(max(side + reach, 2 * reach + 1), real=True) for side in thermal.shape[1:]
    ]
    product = np.conj(fft.rfft2(thermal, shape)) * fft.rfft2(level.guide, shape)
    shifts = np.arange(-reach, reach + 1)
    scores = fft.irfft2(product.sum(axis=0), shape)[shifts][:, shifts]
    return np.asarray(
        scores / (np.linalg.norm(thermal * level.covered) * np.linalg.norm(level.guide) + 1e-9)
    )


def prominence(scores: np.ndarray) -> np.ndarray:
    """How many deviations each shift stands above its neighbours, in its flattest direction.

    A lone straight edge gives a ridge, and a repeating pattern many peaks. Neither stands out.
    """
    padded, side = np.pad(scores, 3, mode="reflect"), len(scores)
    far = np.ones(scores.shape, bool)
    far[side // 2 - 4 : side // 2 + 5, side // 2 - 4 : side // 2 + 5] = False
    heights = []
    for y, x in _STEPS:
        before, after = (padded[3 + k * y :, 3 + k * x :][:side, :side] for k in (-1, 1))
        bend = scores - (before + after) / 2
        heights.append(bend / (bend[far].std() + 1e-6))
    return np.asarray(np.min(heights, axis=0))


def significance(level: Level) -> float:
    """The prominence of the match as the level is aligned, to a pixel."""
    reach = 5 * level.cell
    return float(
        prominence(correlate(level, reach))[reach - 1 : reach + 2, reach - 1 : reach + 2].max()
    )
