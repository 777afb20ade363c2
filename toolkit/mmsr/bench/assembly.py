"""Scored rows put together as a table."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from mmsr import __version__
from mmsr.bench.benchmark import Benchmark
from mmsr.bench.intervals import difference
from mmsr.bench.notes import notes, title
from mmsr.bench.results import BASELINE, Protocol, Results, Row
from mmsr.bench.row import protocol_fingerprint
from mmsr.bench.table import TableFile, TableRow
from mmsr.train.recipe import Budget


@dataclass(frozen=True)
class Sheet:
    """A table that waits for its rows. `wanted` holds them by name, in their order."""

    name: str
    table: TableFile
    benchmark: Benchmark
    wanted: Mapping[str, TableRow]
    profile: str | None = None
    budget: Budget | None = None
    seed: int | None = None

    def fill(self, scored: Sequence[Row]) -> Results:
        """The table so far. Rows that are not wanted serve only for comparison."""
        known = {(row.dataset, row.method): row for row in scored}
        rows = tuple(
            self._compared(known[dataset, name], known)
            for dataset in sorted({row.dataset for row in scored})
            for name in self.wanted
            if (dataset, name) in known
        )
        missing = [name for name in self.wanted if name not in {row.method for row in rows}]
        data = self.benchmark.summary
        protocol = Protocol(
            table=self.name,
            title=title(self.table, data, bool(missing)),
            simulated=data.simulated,
            partial=bool(missing),
            profile=self.profile,
            seed=self.seed,
            metrics=self.table.metrics,
            scoring=self.benchmark.scoring,
            data=data,
            notes=notes(self.table, self.benchmark, rows, missing, self._schedule()),
            versions=_versions(),
            hardware=" and ".join(sorted({row.hardware for row in rows})),
            fingerprint=protocol_fingerprint(self.table, self.benchmark),
        )
        return Results(protocol=protocol, rows=rows)

    def _compared(self, row: Row, known: Mapping[tuple[str, str], Row]) -> Row:
        listed = self.wanted[row.method]
        update: dict[str, object] = {
            "paper": {} if self.benchmark.summary.simulated else listed.paper
        }
        for field, name in (("gain", BASELINE), ("difference", listed.against or "")):
            other = known.get((row.dataset, name))
            update[field] = difference(row, other) if other and other is not row else None
        return row.model_copy(update=update)

    def _schedule(self) -> str:
        if self.budget:
            return f"Trained for an equal budget ({self.profile} profile), not as in the paper."
        if self.profile == "paper":
            return ""
        return f"Trained by the {self.profile} profile, not as in the paper."


def _versions() -> dict[str, str]:
    return {
        "mmsr": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "torch": str(torch.__version__),
    }
