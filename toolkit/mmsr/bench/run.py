"""Running a table from end to end."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from mmsr.bench.assembly import Sheet
from mmsr.bench.benchmark import Benchmark, Crop, Trial
from mmsr.bench.contender import Contender, prepare
from mmsr.bench.forecast import forecast_s
from mmsr.bench.kinds import CubeOptions, open_suite
from mmsr.bench.ledger import Ledger, open_ledger
from mmsr.bench.lineup import Field, Method, line_up
from mmsr.bench.measure import median_time_ms
from mmsr.bench.report import REPORT, Section, to_section
from mmsr.bench.results import Results
from mmsr.bench.row import score
from mmsr.bench.table import load_table
from mmsr.outputs.claim import refuse_inputs
from mmsr.progress import Progress, silent
from mmsr.train.hardware import choose_device, is_leader
from mmsr.train.loop import WEIGHTS
from mmsr.train.recipe import Budget
from mmsr.train.run import HISTORY, TrainedModel, train_on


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
    data: Sequence[Path],
    folder: Path,
    *,
    methods: Sequence[str | Path] = (),
    cubes: CubeOptions | None = None,
    scale: int | None = None,
    profile: str = "quick",
    budget: Budget | None = None,
    seed: int = 0,
    device: str = "auto",
    trained: Path | None = None,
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
    finished and unchanged is still reused; the old table, and each old run, stays until its
    replacement is whole. Before any training, `forecast` is told roughly how many
    seconds each unfinished method needs.

    Under `torchrun`, processes other than the first only help to train, and return None.

    Raises:
        InputError: the table, a method, the data or the device is unusable.
        OutputError: `folder` holds a different run, or cannot be written.
        DivergedError: a loss stopped being a number.
        BenchInterrupted: Ctrl-C, once some rows were scored.
    """
    spec, hardware = load_table(table, scale), choose_device(device)
    lineup, runs = line_up(spec, methods, profile, budget), trained or folder
    progress = progress if is_leader() else silent
    with open_suite(spec, data, progress, cubes, lineup.needs_rgb) as suite, ExitStack() as held:
        fields = [lineup.field(benchmark) for benchmark in suite.benchmarks]
        cells = [(field.benchmark, method) for field in fields for method in field.methods]

        def train(benchmark: Benchmark, method: Method) -> TrainedModel | None:
            recipe, training = method.recipe, method.training
            cell = suite.runs_folder(benchmark, runs) / recipe.name
            if training is None:
                return None
            job = (benchmark, recipe, training, cell, seed, hardware, overwrite, progress)
            return train_on(*job, reuse=True)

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

        sheet = Sheet(Path(table).stem, spec, suite, lineup.rows, fields, profile, budget, seed)
        ledger = held.enter_context(open_ledger(folder, sheet, overwrite))
        if forecast and (seconds := _forecast(fields, ledger, runs, hardware, progress)):
            forecast(seconds)
        trials: dict[Benchmark, dict[str, Trial]] = {each: {} for each in suite.benchmarks}
        try:
            for benchmark, method in cells:
                contender = prepare(method, train(benchmark, method), benchmark, hardware)
                trials[benchmark] |= _score(
                    benchmark, method, contender, ledger, hardware, progress
                )
        except KeyboardInterrupt:
            if so_far := ledger.write_partial():
                raise BenchInterrupted(so_far, ledger.folder) from None
            raise

        @cache
        def crops() -> tuple[Crop, ...]:
            return tuple(
                crop
                for benchmark, own in trials.items()
                for crop in benchmark.crops({n: own[n] for n in lineup.rows if n in own}, hardware)
            )

        results, reused = ledger.finish(crops)
        return BenchRun(results, crops, folder / REPORT, reused)


def _forecast(
    fields: Sequence[Field], ledger: Ledger, runs: Path, device: torch.device, progress: Progress
) -> dict[str, float]:
    seconds: dict[str, float] = {}
    for field in fields:
        benchmark = field.benchmark
        for done, method in enumerate(field.methods):
            progress("Estimating the time", done, len(field.methods))
            if not all(ledger.holds(benchmark, row) for row in method.rows):
                name = method.recipe.name
                cell = ledger.sheet.suite.runs_folder(benchmark, runs) / name
                needed = forecast_s(method, benchmark, device, not (cell / HISTORY).exists())
                seconds[name] = seconds.get(name, 0) + needed
    return seconds


def _score(
    benchmark: Benchmark,
    method: Method,
    contender: Contender,
    ledger: Ledger,
    device: torch.device,
    progress: Progress,
) -> dict[str, Trial]:
    """Enter the method's rows that the ledger lacks. They share one timing."""
    sheet, weights = ledger.sheet, contender.entry.fingerprint
    trials = {name: Trial(contender.network, how) for name, how in method.rows.items()}
    if missing := [name for name in trials if not ledger.holds(benchmark, name, weights)]:
        time_ms = median_time_ms(contender.network, benchmark.timing_inputs(device))
        for name in missing:
            own = {"method": name, "disturbance": trials[name].disturbance, "time_ms": time_ms}
            entry = contender.entry.model_copy(update=own)
            estimates = benchmark.estimates(trials[name], device)
            ledger.add(score(entry, estimates, sheet.table, sheet.suite, benchmark, progress))
    return trials
