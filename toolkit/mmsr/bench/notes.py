"""The title and the caveats that travel with a table."""

from collections.abc import Sequence

from mmsr.bench.benchmark import Benchmark
from mmsr.bench.results import Row
from mmsr.bench.table import TableFile
from mmsr.models.weights import DataSummary


def title(table: TableFile, data: DataSummary, partial: bool) -> str:
    """The table's title with its data."""
    names = ", ".join(data.names)
    if data.simulated:
        names = "simulated data" if names == "simulated" else f"simulated data ({names})"
    return f"{table.title}, on {names}{' (partial)' if partial else ''}"


def notes(
    table: TableFile,
    benchmark: Benchmark,
    rows: Sequence[Row],
    missing: Sequence[str],
    schedule: str,
) -> tuple[str, ...]:
    """What a reader must know before quoting a figure. `schedule` is the note on training."""
    data = benchmark.summary
    found = []
    if missing:
        found.append(f"This table is partial. Run the command again for {', '.join(missing)}.")
    if data.simulated:
        found.append("The data is simulated, so these figures say little about a real camera.")
    found.append(
        f"Pictures: {data.train} training, {data.val} validation, {data.test} test "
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
    found += [caveat for row in rows for caveat in row.caveats]
    found += [
        f"@{row.disturbance}: the same weights, tested with "
        f"{benchmark.disturbances[row.disturbance]}."
        for row in rows
        if row.disturbance
    ]
    if any(row.paper for row in rows):
        source = f" ({table.paper})" if table.paper else ""
        found.append(
            f"The paper's figures{source} come from other data and hardware: "
            "compare gains over bicubic."
        )
    if hardware := sorted({row.hardware for row in rows if row.hardware}):
        found.append(f"Timed on {' and '.join(hardware)}.")
    return tuple(dict.fromkeys(filter(None, (*found, *benchmark.warnings))))
