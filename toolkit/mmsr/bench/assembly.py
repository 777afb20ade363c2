"""Scored rows put together as a table."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from mmsr import __version__
from mmsr.bench.intervals import difference
from mmsr.bench.lineup import Field
from mmsr.bench.notes import notes, title
from mmsr.bench.results import BASELINE, Protocol, Results, Row
from mmsr.bench.row import protocol_fingerprint
from mmsr.bench.suite import Suite
from mmsr.bench.table import Figure, TableFile, TableRow
from mmsr.train.recipe import Budget


@dataclass(frozen=True)
class Sheet:
    """A table that waits for its rows. `wanted` holds them by name, in their order."""

    name: str
    table: TableFile
    suite: Suite
    wanted: Mapping[str, TableRow]
    fields: Sequence[Field] = ()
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
        missing, data = self._missing(rows), self.suite.summary
        protocol = Protocol(
            table=self.name,
            title=title(self.table, self.suite, bool(missing)),
            simulated=data.simulated,
            partial=bool(missing),
            published=self.suite.published,
            profile=self.profile,
            seed=self.seed,
            metrics=self.table.metrics,
            scoring=self.suite.scoring,
            data=data,
            notes=notes(self.table, self.suite, rows, missing, self._left_out(), self._schedule()),
            versions=_versions(),
            hardware=" and ".join(sorted({row.hardware for row in rows})),
            fingerprint=protocol_fingerprint(self.table, self.suite),
        )
        return Results(protocol=protocol, rows=rows)

    def _compared(self, row: Row, known: Mapping[tuple[str, str], Row]) -> Row:
        listed = self.wanted[row.method]
        update: dict[str, object] = {"paper": self._paper(row.dataset, listed)}
        for field, name in (("gain", BASELINE), ("difference", listed.against or "")):
            other = known.get((row.dataset, name))
            update[field] = difference(row, other) if other and other is not row else None
        return row.model_copy(update=update)

    def _paper(self, dataset: str, listed: TableRow) -> Mapping[Figure, float]:
        own = next(each for each in self.suite.benchmarks if dataset in each.datasets)
        return {} if own.summary.simulated else listed.paper_on.get(own.known_as, listed.paper)

    def _missing(self, rows: Sequence[Row]) -> list[str]:
        scored = {(row.dataset, row.method) for row in rows}
        lacking = {
            name
            for field in self.fields
            for name in self.wanted.keys() - field.left_out.keys()
            if any((dataset, name) not in scored for dataset in field.benchmark.datasets)
        }
        return [name for name in self.wanted if name in lacking]

    def _left_out(self) -> list[str]:
        return [
            f"{name} is left out: {reason}."
            for field in self.fields
            for name, reason in field.left_out.items()
        ]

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
