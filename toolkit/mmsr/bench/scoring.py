"""From a method's estimates to its rows, and paired differences with intervals between rows."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from mmsr.bench.benchmark import Benchmark
from mmsr.bench.results import Difference, Entry, PictureScore, Row
from mmsr.bench.suite import Suite
from mmsr.bench.table import TableFile
from mmsr.errors import InputError
from mmsr.outputs.fingerprint import fingerprint
from mmsr.progress import Progress

RESAMPLES, CONFIDENCE = 2000, 0.95


def protocol_fingerprint(table: TableFile, suite: Suite) -> str:
    """Equal for rows that may share a table."""
    data = suite.summary.fingerprint
    return fingerprint(table.kind, table.scale, table.metrics[0], suite.scoring, data)


def score(
    entry: Entry,
    estimates: Iterable[np.ndarray],
    table: TableFile,
    suite: Suite,
    benchmark: Benchmark,
    progress: Progress,
) -> list[Row]:
    """Score each picture, then average the metrics that a dataset's pictures all have.

    Raises:
        InputError: a score is not finite.
    """
    groups = defaultdict(list)
    for done, (case, estimate) in enumerate(zip(benchmark.cases(), estimates, strict=True), 1):
        metrics = case.score(estimate)
        if not np.isfinite(list(metrics.values())).all():
            raise InputError(
                f"{entry.method}: has no finite score on {case.name}. Its estimate holds values "
                "that are not numbers, or is the truth itself. Check how it was made."
            )
        groups[case.dataset].append((case.name, case.scene, metrics))
        progress(f"Scoring {entry.method}", done, benchmark.summary.test)
    rows, first = [], table.metrics[0]
    for dataset, group in groups.items():
        shared = set.intersection(*(set(metrics) for *_, metrics in group))
        means: dict[str, Any] = {
            name: statistics.fmean(metrics[name] for *_, metrics in group) for name in shared
        }
        scores = tuple(
            PictureScore(name=name, scene=scene, score=metrics[first])
            for name, scene, metrics in group
            if first in shared
        )
        rows.append(
            Row(
                **dict(entry),
                **means,
                dataset=dataset,
                scale=benchmark.scale,
                degradation=table.degradation,
                protocol=protocol_fingerprint(table, suite),
                pictures=len(group),
                scores=scores,
            )
        )
    return rows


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
