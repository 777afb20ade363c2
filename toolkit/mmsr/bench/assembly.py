"""Scored rows put together as a table, with its title and the caveats that travel with it."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mmsr import __version__
from mmsr.bench.methods import Plan
from mmsr.bench.results import BASELINE, Results, Row, TableProtocol
from mmsr.bench.scoring import difference, protocol_fingerprint
from mmsr.bench.suite import Suite
from mmsr.bench.table import Figure, TableFile, TableRow
from mmsr.train.recipe import Budget


@dataclass(frozen=True)
class TableBuilder:
    """A table that waits for its rows. `wanted` holds them by name, in their order."""

    name: str
    table: TableFile
    suite: Suite
    wanted: Mapping[str, TableRow]
    plans: Sequence[Plan] = ()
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
        protocol = TableProtocol(
            table=self.name,
            title=self._title(bool(missing)),
            simulated=data.simulated,
            partial=bool(missing),
            published=self.suite.published,
            profile=self.profile,
            seed=self.seed,
            metrics=self.table.metrics,
            scoring=self.suite.scoring,
            data=data,
            notes=self._notes(rows, missing),
            versions=_versions(),
            hardware=" and ".join(sorted({row.hardware for row in rows})),
            fingerprint=protocol_fingerprint(self.table, self.suite),
        )
        return Results(protocol=protocol, rows=rows)

    def _compared(self, row: Row, known: Mapping[tuple[str, str], Row]) -> Row:
        listed = self.wanted[row.method]
        update: dict[str, object] = {"paper": self._paper(row.dataset, listed)}
        for key, name in (("gain", BASELINE), ("difference", listed.against or "")):
            other = known.get((row.dataset, name))
            update[key] = difference(row, other) if other and other is not row else None
        return row.model_copy(update=update)

    def _paper(self, dataset: str, listed: TableRow) -> Mapping[Figure, float]:
        own = next(each for each in self.suite.benchmarks if dataset in each.datasets)
        return {} if own.summary.simulated else listed.paper_on.get(own.known_as, listed.paper)

    def _missing(self, rows: Sequence[Row]) -> list[str]:
        scored = {(row.dataset, row.method) for row in rows}
        lacking = {
            name
            for plan in self.plans
            for name in self.wanted.keys() - plan.left_out.keys()
            if any((dataset, name) not in scored for dataset in plan.benchmark.datasets)
        }
        return [name for name in self.wanted if name in lacking]

    def _schedule(self) -> str:
        if self.budget:
            return f"Trained for an equal budget ({self.profile} profile), not as in the paper."
        if self.profile == "paper":
            return ""
        return f"Trained by the {self.profile} profile, not as in the paper."

    def _title(self, partial: bool) -> str:
        """The table's title with its data."""
        table, suite, data = self.table, self.suite, self.suite.summary
        names = ", ".join(data.names)
        if data.simulated:
            names = "simulated data" if names == "simulated" else f"simulated data ({names})"
        if suite.published:
            names += ", by the published protocol with its two slips"
        return f"{table.title}, on {names}{' (partial)' if partial else ''}"

    def _notes(self, rows: Sequence[Row], missing: Sequence[str]) -> tuple[str, ...]:
        """What a reader must know before quoting a figure."""
        table, suite = self.table, self.suite
        benchmarks = {name: each for each in suite.benchmarks for name in each.datasets}
        found = []
        if missing:
            found.append(f"This table is partial. Run the command again for {', '.join(missing)}.")
        for plan in self.plans:
            found += [f"{name} is left out: {why}." for name, why in plan.left_out.items()]
        for benchmark in suite.benchmarks:
            data, prefix = benchmark.summary, suite.prefix(benchmark)
            if data.simulated:
                caveat = "The data is simulated, so these figures say little about a real camera."
                found.append(prefix + caveat)
            found.append(
                f"{prefix}Pictures: {data.train} training, {data.val} validation, {data.test} test "
                f"(split: {data.split})."
            )
        for gap in filter(None, (row.gain or row.difference for row in rows)):
            found.append(
                f"± is a paired 95% interval over {gap.scenes} test scenes. It leaves out the "
                "variation between training runs."
                if gap.scenes > 1
                else "One test scene gives no confidence interval."
            )
        if any(row.curve for row in rows):
            found.append(self._schedule())
        if any("undertrained" in row.marks for row in rows):
            found.append("Undertrained rows would change with more training, so do not rank them.")
        found += [
            suite.prefix(benchmarks[row.dataset]) + text for row in rows for text in row.caveats
        ]
        found += [
            f"@{row.disturbance}: the same weights, tested with "
            f"{benchmarks[row.dataset].disturbances[row.disturbance]}."
            for row in rows
            if row.disturbance
        ]
        if any(row.paper for row in rows):
            source = f" ({table.paper})" if table.paper else ""
            known = any(benchmark.known_as for benchmark in suite.benchmarks)
            origin = "its own training and scoring" if known else "other data and hardware"
            found.append(
                f"The paper's figures{source} come from {origin}: compare gains over bicubic."
            )
        if hardware := sorted({row.hardware for row in rows if row.hardware}):
            found.append(f"Timed on {' and '.join(hardware)}.")
        found += [warning for benchmark in suite.benchmarks for warning in benchmark.warnings]
        return tuple(dict.fromkeys(filter(None, found)))


def _versions() -> dict[str, str]:
    import torch

    return {
        "mmsr": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "torch": str(torch.__version__),
    }
