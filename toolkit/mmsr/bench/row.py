"""From a method's estimates to its rows, one for each dataset."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from mmsr.bench.benchmark import Benchmark
from mmsr.bench.results import Entry, PictureScore, Row
from mmsr.bench.suite import Suite
from mmsr.bench.table import TableFile
from mmsr.errors import InputError
from mmsr.outputs.fingerprint import fingerprint
from mmsr.progress import Progress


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
                protocol=protocol_fingerprint(table, suite),
                pictures=len(group),
                scores=scores,
            )
        )
    return rows
