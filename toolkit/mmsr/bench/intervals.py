"""Paired differences between rows, with intervals that respect scenes."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from mmsr.bench.results import Difference, Row

RESAMPLES, CONFIDENCE = 2000, 0.95


def difference(row: Row, other: Row) -> Difference | None:
    """`row` less `other`, picture by picture. None if they lack the table's first metric."""
    if not row.scores:
        return None
    gaps = np.array([a.score - b.score for a, b in zip(row.scores, other.scores, strict=True)])
    scenes = [each.scene for each in row.scores]
    mean, margin = float(gaps.mean()), margin_of_mean(gaps, scenes)
    low, high = (None, None) if margin is None else (mean - margin, mean + margin)
    return Difference(against=other.method, mean=mean, low=low, high=high, scenes=len(set(scenes)))


def margin_of_mean(values: np.ndarray, scenes: Sequence[str]) -> float | None:
    """Half the width of the mean's 95% interval; None for one scene.

    Pictures of one scene are not independent, so whole scenes are resampled. The resampled means'
    spread is scaled by Student's t, since their percentiles are too narrow with few scenes.
    """
    scene_of = np.unique(scenes, return_inverse=True)[1]
    sums, sizes = np.bincount(scene_of, values), np.bincount(scene_of)
    count = len(sizes)
    if count < 2:
        return None
    drawn = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    spread = (sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)).std()
    return float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * spread * np.sqrt(count / (count - 1)))
