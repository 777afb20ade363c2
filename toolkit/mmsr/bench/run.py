"""Running a table from end to end."""

import platform
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from mmsr import __version__
from mmsr.bench.benchmark import Benchmark, Crop
from mmsr.bench.notes import notes, title
from mmsr.bench.report import FILES, REPORT, RESULTS, Section, to_section, write_exports
from mmsr.bench.results import Protocol, Results, Row
from mmsr.bench.row import prepare, score
from mmsr.bench.table import TableFile, load_table
from mmsr.bench.thermal import ThermalBenchmark
from mmsr.errors import InputError, OutputError
from mmsr.progress import Progress, silent
from mmsr.simulate.pairs import simulate_pairs
from mmsr.train.hardware import choose_device
from mmsr.train.job import claim_folder
from mmsr.train.recipe import Budget, Recipe, load_recipe
from mmsr.train.run import train_on

KINDS = {"thermal": (ThermalBenchmark, simulate_pairs)}
"""For each kind of table: its `Benchmark`, and what writes its simulated data."""


@dataclass(frozen=True)
class BenchRun:
    """A finished table. `reused` means that it was finished already, and nothing was written."""

    results: Results
    crops: tuple[Crop, ...]
    report: Path
    reused: bool

    def section(self) -> Section:
        """The argument of the macros in `bench_results.html`."""
        return to_section(self.results, self.crops)


def run_bench(
    table: str | Path,
    data: Sequence[Path],
    folder: Path,
    *,
    methods: Sequence[str | Path] = (),
    profile: str = "quick",
    budget: Budget | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
) -> BenchRun:
    """Train what is missing in `folder`, score it, and write the table in every format.

    With no `data`, simulated data is used. `methods` replaces the table's own rows, and `budget`
    gives each of them the same length of training. With `overwrite` all is scored again, but
    training that is finished and unchanged is still reused.

    Raises:
        InputError: the table, a method, the data or the device is unusable.
        OutputError: `folder` holds a different run, or cannot be written.
        DivergedError: a loss stopped being a number.
    """
    spec, hardware = load_table(table), choose_device(device)
    recipes = _recipes(methods or [row.method for row in spec.rows], spec.scale)
    trainings = {each.name: each.training(profile, budget) for each in recipes if each.profiles}
    benchmark = _open_benchmark(spec, data, progress)
    benchmark.require("test", *(("train", "val") if trainings else ()))
    digest = claim_folder(
        folder,
        FILES,
        overwrite,
        table=spec.model_dump(include={"kind", "scale"}),
        data=benchmark.summary.fingerprint,
        profile=profile,
        budget=budget.model_dump(exclude_none=True) if budget else None,
        seed=seed,
    )
    earlier = None if overwrite else _earlier_results(folder, recipes)

    rows: list[Row] = []
    networks = {}
    for recipe in recipes:
        trained = None
        if training := trainings.get(recipe.name):
            cell = folder / recipe.name
            trained = train_on(
                benchmark, recipe, training, cell, seed, hardware, overwrite, progress
            )
        contender = prepare(recipe, trained, benchmark, hardware)
        kept = (
            [r for r in earlier.rows if r.fingerprint == contender.fingerprint] if earlier else []
        )
        rows += kept or score(contender, benchmark, spec, hardware, progress)
        networks[recipe.name] = contender.network

    rows.sort(key=lambda row: row.dataset)
    unchanged = earlier is not None and earlier.rows == tuple(rows)
    protocol = Protocol(
        table=Path(table).stem,
        title=title(spec, benchmark.summary),
        simulated=benchmark.summary.simulated,
        profile=profile,
        seed=seed,
        metrics=spec.metrics,
        scoring=benchmark.scoring,
        data=benchmark.summary,
        notes=notes(spec, benchmark, recipes, rows, profile, budget),
        versions=earlier.protocol.versions if earlier and unchanged else _versions(),
        fingerprint=digest,
    )
    results = Results(protocol=protocol, rows=tuple(rows))
    crops = benchmark.crops(networks, hardware)
    reused = results == earlier and all((folder / name).exists() for name in FILES)
    if not reused:
        write_exports(folder, results, crops)
    return BenchRun(results, crops, folder / REPORT, reused)


def _recipes(methods: Sequence[str | Path], scale: int) -> list[Recipe]:
    """Each is built once here, so that a faulty one is found before the others have trained."""
    recipes = [load_recipe(method) for method in methods]
    names = [recipe.name for recipe in recipes]
    for method, recipe in zip(methods, recipes, strict=True):
        if names.count(recipe.name) > 1:
            raise InputError(f"{method}: two methods are named {recipe.name}. Drop or rename one.")
        recipe.build(scale, method)
    return recipes


def _open_benchmark(table: TableFile, data: Sequence[Path], progress: Progress) -> Benchmark:
    benchmark, simulate = KINDS[table.kind]
    if data:
        return benchmark(data, table.scale, progress)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "simulated.h5"
        simulate(path, progress=progress)
        return benchmark([path], table.scale, progress)


def _earlier_results(folder: Path, recipes: Sequence[Recipe]) -> Results | None:
    """The table that is there, which may gain methods and may not lose any."""
    path = folder / RESULTS
    if not path.exists():
        return None
    try:
        earlier = Results.model_validate_json(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: is damaged. Pass --overwrite to score again.") from error
    if dropped := {row.method for row in earlier.rows} - {recipe.name for recipe in recipes}:
        raise OutputError(
            f"{path}: also holds {', '.join(sorted(dropped))}, which this run would drop. "
            "Extend --methods, choose another folder with -o, or pass --overwrite."
        )
    return earlier


def _versions() -> dict[str, str]:
    return {
        "mmsr": __version__,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
    }
