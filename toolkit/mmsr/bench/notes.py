"""The title and the caveats that travel with a table."""

from collections.abc import Sequence

from mmsr.bench.benchmark import Benchmark
from mmsr.bench.results import Row
from mmsr.bench.table import TableFile
from mmsr.models.weights import DataSummary
from mmsr.train.recipe import Budget, Recipe


def title(table: TableFile, data: DataSummary) -> str:
    """The table's title with its data."""
    names = ", ".join(data.names)
    if data.simulated:
        names = "simulated data" if names == "simulated" else f"simulated data ({names})"
    return f"{table.title}, on {names}"


def notes(
    table: TableFile,
    benchmark: Benchmark,
    recipes: Sequence[Recipe],
    rows: Sequence[Row],
    profile: str,
    budget: Budget | None,
) -> tuple[str, ...]:
    """What a reader must know before quoting a figure."""
    data = benchmark.summary
    found = []
    if data.simulated:
        found.append("The data is simulated, so these figures say little about a real camera.")
    found.append(
        f"Pictures: {data.train} training, {data.val} validation, {data.test} test "
        f"(split: {data.split})."
    )
    if any(row.steps for row in rows) and (budget or profile != "paper"):
        if profile == "quick" and not budget:
            found.append("A short run (the quick profile), not the paper's training.")
        else:
            found.append(f"Trained for the steps shown ({profile} profile), not as in the paper.")
    found += [f"{recipe.name} is {recipe.note}." for recipe in recipes if recipe.note]
    if any(row.paper for row in rows):
        source = f" ({table.paper})" if table.paper else ""
        found.append(
            f"The paper's figures{source} come from other data: compare gains over bicubic."
        )
    found.append(f"Timed on {' and '.join(sorted({row.hardware for row in rows}))}.")
    return (*found, *benchmark.warnings)
