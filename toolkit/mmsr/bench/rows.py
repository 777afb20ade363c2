"""A method's rows: how long they will take, and their scores."""

from collections.abc import Sequence
from pathlib import Path

import torch

from mmsr.bench.benchmark import Benchmark, Trial
from mmsr.bench.folder import TableFolder
from mmsr.bench.methods import Method, Plan
from mmsr.bench.results import Entry
from mmsr.bench.scoring import score
from mmsr.bench.speed import forecast_s, median_time_ms
from mmsr.inference.device import FREE_MEMORY, within_memory
from mmsr.inference.upscaler import Upscaler
from mmsr.progress import Progress
from mmsr.train.folder import HISTORY


def forecast_rows(
    plans: Sequence[Plan], saved: TableFolder, runs: Path, device: torch.device, progress: Progress
) -> dict[str, float]:
    """Roughly how many seconds each unfinished method needs."""
    seconds: dict[str, float] = {}
    for plan in plans:
        benchmark = plan.benchmark
        for done, method in enumerate(plan.methods):
            progress("Estimating the time", done, len(plan.methods))
            if not all(saved.holds(benchmark, row) for row in method.rows):
                name = method.recipe.name
                cell = saved.builder.suite.runs_folder(benchmark, runs) / name
                with within_memory(name, FREE_MEMORY):
                    needed = forecast_s(method, benchmark, device, not (cell / HISTORY).exists())
                seconds[name] = seconds.get(name, 0) + needed
    return seconds


def score_rows(
    benchmark: Benchmark,
    method: Method,
    upscaler: Upscaler,
    known: Entry,
    saved: TableFolder,
    progress: Progress,
) -> dict[str, Trial]:
    """Enter the method's rows that the folder lacks. They share one timing."""
    builder, weights = saved.builder, known.fingerprint
    trials = {name: Trial(upscaler, how) for name, how in method.rows.items()}
    if missing := [name for name in trials if not saved.holds(benchmark, name, weights)]:
        time_ms = median_time_ms(upscaler.network, benchmark.timing_inputs(upscaler.device))
        for name in missing:
            own = {"method": name, "disturbance": trials[name].disturbance, "time_ms": time_ms}
            entry = known.model_copy(update=own)
            estimates = benchmark.estimates(trials[name])
            saved.add(score(entry, estimates, builder.table, builder.suite, benchmark, progress))
    return trials
