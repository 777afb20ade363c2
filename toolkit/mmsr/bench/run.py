"""Running a table from end to end."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mmsr.bench.assembly import TableBuilder
from mmsr.bench.benchmark import Benchmark, Crop, Trial
from mmsr.bench.folder import open_table_folder, refuse_other_table
from mmsr.bench.methods import Method, select_methods
from mmsr.bench.report import REPORT, Section, to_section
from mmsr.bench.results import Results
from mmsr.bench.suite import CubeOptions, check_request, open_suite
from mmsr.bench.table import load_table
from mmsr.inference.device import FREE_MEMORY, choose_device, within_memory
from mmsr.outputs.claim import refuse_inputs
from mmsr.outputs.job import NEXT, replace_old
from mmsr.progress import Progress, silent
from mmsr.train.folder import OTHERS, RESULTS, WEIGHTS, TrainedModel, is_leader
from mmsr.train.recipe import Budget
from mmsr.train.task import Files, as_paths


@dataclass(frozen=True)
class BenchRun:
    """A finished table. `reused` means that it was finished already, and nothing was written."""

    results: Results
    crops: Callable[[], tuple[Crop, ...]]
    report: Path
    reused: bool

    def section(self) -> Section:
        """The argument of the macros in `bench_results.html`."""
        return to_section(self.results, self.crops())


class BenchInterrupted(KeyboardInterrupt):
    """Ctrl-C, after the partial table `results` was written to `folder`."""

    def __init__(self, results: Results, folder: Path) -> None:
        super().__init__()
        self.results, self.folder = results, folder


def run_bench(
    table: str | Path,
    data: Files,
    folder: str | Path,
    *,
    methods: Sequence[str | Path] = (),
    cubes: CubeOptions | None = None,
    scale: int | None = None,
    profile: str = "quick",
    budget: Budget | None = None,
    seed: int = 0,
    device: str = "auto",
    trained: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    forecast: Callable[[Mapping[str, float]], None] | None = None,
) -> BenchRun | None:
    """Train what is missing, score it, and write the table to `folder` in every format.

    With no `data`, simulated data is used, as are simulated RGB pictures where `cubes` gives none.
    Each dataset of cubes is trained on and scored by itself.

    `methods` and `scale` replace the table's own rows and scale, and `budget`
    gives each of them the same length of training. Training runs are kept in `trained`, by default
    `folder`, so tables can share them. With `overwrite` all is scored again, but training that is
    finished and unchanged is still reused; the old table stays, with its own runs, until the
    new one is whole. Before any training, `forecast` is told roughly how many
    seconds each unfinished method needs.

    Under `torchrun`, processes other than the first only help to train, and return None.

    Raises:
        InputError: the table, a method, the data or the device is unusable.
        OutputError: `folder` holds a different run, or cannot be written.
        DivergedError: a loss stopped being a number.
        BenchInterrupted: Ctrl-C, once some rows were scored.
    """
    data, folder = as_paths(data), Path(folder)
    spec = load_table(table, scale)
    check_request(spec, data, cubes)
    selection, runs = select_methods(spec, methods, profile, budget), Path(trained or folder)
    if is_leader() and not overwrite:
        refuse_other_table(folder, spec, profile, budget, seed)
    hardware, progress = choose_device(device), progress if is_leader() else silent

    from mmsr.bench.loading import load_method
    from mmsr.bench.rows import forecast_rows, score_rows
    from mmsr.train.job import train_on

    with open_suite(spec, data, progress, cubes, selection.needs_rgb) as suite, ExitStack() as held:
        plans = [selection.plan(benchmark) for benchmark in suite.benchmarks]
        cells = [(plan.benchmark, method) for plan in plans for method in plan.methods]

        waiting: list[Path] = []

        def train(benchmark: Benchmark, method: Method) -> TrainedModel | None:
            recipe, training = method.recipe, method.training
            cell = suite.runs_folder(benchmark, runs) / recipe.name
            if training is None:
                return None
            job = (benchmark, recipe, training, cell, seed, hardware, overwrite, progress)
            trained = train_on(*job, reuse=True)
            if trained.weights.parent == cell / NEXT:
                waiting.append(cell)
            return trained

        if overwrite:
            refuse_inputs(
                (
                    suite.runs_folder(b, runs) / m.recipe.name / WEIGHTS
                    for b, m in cells
                    if m.training
                ),
                (method.weights for _, method in cells if method.weights),
            )
        if not is_leader():
            for benchmark, method in cells:
                train(benchmark, method)
            return None

        builder = TableBuilder(
            Path(table).stem, spec, suite, selection.rows, plans, profile, budget, seed
        )
        saved = held.enter_context(open_table_folder(folder, builder, overwrite))
        if forecast and (seconds := forecast_rows(plans, saved, runs, hardware, progress)):
            forecast(seconds)
        trials: dict[Benchmark, dict[str, Trial]] = {each: {} for each in suite.benchmarks}
        try:
            for benchmark, method in cells:
                with within_memory(method.recipe.name, FREE_MEMORY):
                    loaded = load_method(method, train(benchmark, method), benchmark, hardware)
                    trials[benchmark] |= score_rows(benchmark, method, *loaded, saved, progress)
        except KeyboardInterrupt:
            if so_far := saved.write_partial():
                raise BenchInterrupted(so_far, saved.folder) from None
            raise

        @cache
        def crops() -> tuple[Crop, ...]:
            return tuple(
                crop
                for benchmark, own in trials.items()
                for crop in benchmark.crops({n: own[n] for n in selection.rows if n in own})
            )

        results, reused = saved.finish(crops)
        for run in waiting:
            replace_old(run, RESULTS + OTHERS)
        return BenchRun(results, crops, folder / REPORT, reused)
