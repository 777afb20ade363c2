"""The kinds of data that a table can be about. A new one is a `Benchmark` and a line here."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mmsr.bench.benchmark import Benchmark
from mmsr.bench.table import TableFile
from mmsr.bench.thermal import ThermalBenchmark
from mmsr.progress import Progress
from mmsr.simulate.pairs import simulate_pairs

KINDS = {"thermal": (ThermalBenchmark, simulate_pairs)}
"""For each kind of table: its `Benchmark`, and what writes its simulated data."""


@contextmanager
def open_benchmark(
    table: TableFile, data: Sequence[Path], progress: Progress
) -> Iterator[Benchmark]:
    """A table's data; simulated if none is given. Raises `InputError` if none is for testing."""
    kind, simulate = KINDS[table.kind]
    with tempfile.TemporaryDirectory() as scratch:
        if not data:
            data = [Path(scratch) / "simulated.h5"]
            simulate(data[0], progress=progress)
        benchmark = kind(data, table.scale, progress)
        benchmark.require("test")
        yield benchmark
