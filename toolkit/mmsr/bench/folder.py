"""A table's folder, which holds a valid table after every row."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mmsr.bench.assembly import TableBuilder
from mmsr.bench.benchmark import Benchmark, Crop
from mmsr.bench.report import FILES, RESULTS, write_exports
from mmsr.bench.results import Results, Row
from mmsr.bench.table import TableFile
from mmsr.errors import InputError, OutputError
from mmsr.outputs.job import claim_folder, refuse_changed
from mmsr.train.recipe import Budget


@contextmanager
def open_table_folder(
    folder: Path, builder: TableBuilder, overwrite: bool
) -> Iterator["TableFolder"]:
    """Hold a table's folder. A table that is replaced stays until the block has ended well.

    Raises:
        OutputError: the folder holds a different run, or rows that this one would drop.
        InputError: its results are damaged.
    """
    table, suite = builder.table, builder.suite
    settings = {
        **_chosen_settings(table, builder.profile, builder.budget, builder.seed),
        "protocol": [table.metrics[0], suite.scoring],
        "data": suite.summary.fingerprint,
    }
    with claim_folder(
        folder, settings, results=[RESULTS], others=FILES, overwrite=overwrite
    ) as job:
        yield TableFolder(job.folder, builder, overwrite)


def refuse_other_table(
    folder: Path, table: TableFile, profile: str, budget: Budget | None, seed: int
) -> None:
    """Raise `OutputError` if the options alone show that `folder` holds something else."""
    refuse_changed(folder, _chosen_settings(table, profile, budget, seed), FILES)


def _chosen_settings(
    table: TableFile, profile: str | None, budget: Budget | None, seed: int | None
) -> dict[str, object]:
    return {
        "table": table.model_dump(include={"kind", "scale"}),
        "profile": profile,
        "budget": budget.model_dump(exclude_none=True) if budget else None,
        "seed": seed,
    }


class TableFolder:
    """The rows that are scored so far, starting from those of an earlier run."""

    def __init__(self, folder: Path, builder: TableBuilder, overwrite: bool) -> None:
        self.folder, self.builder = folder, builder
        self._earlier = None if overwrite else self._read()
        self.rows: list[Row] = list(self._earlier.rows) if self._earlier else []

    def holds(self, benchmark: Benchmark, name: str, fingerprint: str | None = None) -> bool:
        """Whether a row is scored, with these very weights if their fingerprint is given."""
        own = (row for row in self.rows if row.dataset in benchmark.datasets)
        return any(row.method == name and fingerprint in (None, row.fingerprint) for row in own)

    def add(self, rows: Sequence[Row]) -> None:
        """Put one method's rows in place of its earlier ones."""
        self.rows = list({(row.dataset, row.method): row for row in (*self.rows, *rows)}.values())
        self.write_partial()

    def write_partial(self) -> Results | None:
        """Write the table if it has some rows and lacks others. It has no close-ups yet."""
        results = self.builder.fill(self.rows)
        if not (results.rows and results.protocol.partial):
            return None
        write_exports(self.folder, results, ())
        return results

    def finish(self, crops: Callable[[], Sequence[Crop]]) -> tuple[Results, bool]:
        """The whole table, and whether the folder held it already."""
        results, earlier = self.builder.fill(self.rows), self._earlier
        whole = all((self.folder / name).exists() for name in FILES)
        if earlier and whole and _content(earlier) == _content(results):
            return earlier, True
        write_exports(self.folder, results, crops())
        return results, False

    def _read(self) -> Results | None:
        path = self.folder / RESULTS
        if not path.exists():
            return None
        try:
            earlier = Results.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise InputError(
                f"{path}: is damaged, or mixes protocols. Pass --overwrite to score again."
            ) from error
        if dropped := {row.method for row in earlier.rows} - set(self.builder.wanted):
            raise OutputError(
                f"{path}: also holds {', '.join(sorted(dropped))}, which this run would drop. "
                "Extend --methods, choose another folder with -o, or pass --overwrite."
            )
        return earlier


def _content(results: Results) -> object:
    return results.model_dump(exclude={"protocol": {"versions"}})
