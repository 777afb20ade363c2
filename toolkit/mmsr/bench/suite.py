"""All the data of one table."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mmsr.bench.benchmark import Benchmark, Case
from mmsr.models.weights import DataSummary
from mmsr.outputs.fingerprint import fingerprint


@dataclass(frozen=True)
class Suite:
    """Benchmarks under one protocol, each of which trains its own networks."""

    benchmarks: tuple[Benchmark, ...]
    published: bool = False

    @property
    def scoring(self) -> str:
        return self.benchmarks[0].scoring

    @cached_property
    def summary(self) -> DataSummary:
        """The benchmarks' summaries as one."""
        parts = [benchmark.summary for benchmark in self.benchmarks]
        if len(parts) == 1:
            return parts[0]
        return DataSummary(
            names=tuple(dict.fromkeys(name for part in parts for name in part.names)),
            fingerprint=fingerprint(sorted((part.names[0], part.fingerprint) for part in parts)),
            simulated=any(part.simulated for part in parts),
            split="; ".join(f"{part.names[0]}: {part.split}" for part in parts),
            train=sum(part.train for part in parts),
            val=sum(part.val for part in parts),
            test=sum(part.test for part in parts),
        )

    def cases(self) -> Iterator[Case]:
        return (case for benchmark in self.benchmarks for case in benchmark.cases())

    def prefix(self, benchmark: Benchmark) -> str:
        """What tells a benchmark's notes from the others'."""
        return f"{benchmark.summary.names[0]}: " if len(self.benchmarks) > 1 else ""

    def runs_folder(self, benchmark: Benchmark, runs: Path) -> Path:
        """Where a benchmark's training runs are kept."""
        own = benchmark.summary.names[0].replace("/", "-")
        return runs / own if len(self.benchmarks) > 1 else runs
