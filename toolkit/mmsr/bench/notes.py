"""The title and the caveats that travel with a table."""

from collections.abc import Sequence

from mmsr.bench.results import Row
from mmsr.bench.suite import Suite
from mmsr.bench.table import TableFile


def title(table: TableFile, suite: Suite, partial: bool) -> str:
    """The table's title with its data."""
    data = suite.summary
    names = ", ".join(data.names)
    if data.simulated:
        names = "simulated data" if names == "simulated" else f"simulated data ({names})"
    if suite.published:
        names += ", by the published protocol with its two slips"
    return f"{table.title}, on {names}{' (partial)' if partial else ''}"


def notes(
    table: TableFile,
    suite: Suite,
    rows: Sequence[Row],
    missing: Sequence[str],
    left_out: Sequence[str],
    schedule: str,
) -> tuple[str, ...]:
    """What a reader must know before quoting a figure. `schedule` is the note on training."""
    benchmarks = {name: each for each in suite.benchmarks for name in each.datasets}
    found = []
    if missing:
        found.append(f"This table is partial. Run the command again for {', '.join(missing)}.")
    found += left_out
    for benchmark in suite.benchmarks:
        data, prefix = benchmark.summary, suite.prefix(benchmark)
        if data.simulated:
            found.append(
                f"{prefix}The data is simulated, so these figures say little about a real camera."
            )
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
        found.append(schedule)
    if any("undertrained" in row.marks for row in rows):
        found.append("Undertrained rows would change with more training, so do not rank them.")
    found += [suite.prefix(benchmarks[row.dataset]) + text for row in rows for text in row.caveats]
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
        found.append(f"The paper's figures{source} come from {origin}: compare gains over bicubic.")
    if hardware := sorted({row.hardware for row in rows if row.hardware}):
        found.append(f"Timed on {' and '.join(hardware)}.")
    found += [warning for benchmark in suite.benchmarks for warning in benchmark.warnings]
    return tuple(dict.fromkeys(filter(None, found)))
