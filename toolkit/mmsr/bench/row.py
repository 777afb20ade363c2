"""One method's rows: its trained network, scored on each dataset."""

from dataclasses import dataclass

import torch
from torch import nn

from mmsr.bench.benchmark import Benchmark
from mmsr.bench.measure import average, by_dataset, median_time_ms
from mmsr.bench.results import Row
from mmsr.bench.table import TableFile
from mmsr.fingerprint import fingerprint
from mmsr.models.registry import count_parameters
from mmsr.models.weights import load_weights
from mmsr.progress import Progress
from mmsr.train.checkpoint import History
from mmsr.train.hardware import describe
from mmsr.train.recipe import Recipe
from mmsr.train.run import TrainedModel


@dataclass(frozen=True)
class Contender:
    """A method ready to be scored. Rows with its `fingerprint` need no scoring again."""

    name: str
    network: nn.Module
    history: History
    fingerprint: str


def prepare(
    recipe: Recipe, trained: TrainedModel | None, benchmark: Benchmark, device: torch.device
) -> Contender:
    """The network from its weights file, or straight from the recipe if it learns nothing."""
    if trained:
        network, history = load_weights(trained.weights)[0], trained.history
        origin = trained.fingerprint
    else:
        network, history = recipe.build(benchmark.scale, recipe.name), History()
        origin = recipe.model_dump_json()
    digest = fingerprint(recipe.name, origin, history.model_dump(), benchmark.summary.model_dump())
    return Contender(recipe.name, network.to(device).eval(), history, digest)


def score(
    contender: Contender,
    benchmark: Benchmark,
    table: TableFile,
    device: torch.device,
    progress: Progress,
) -> list[Row]:
    """One row for each dataset that has test pictures."""
    scores = []
    for scored in benchmark.test(contender.network, device):
        scores.append(scored)
        progress(f"Scoring {contender.name}", len(scores), benchmark.summary.test)
    time_ms = median_time_ms(contender.network, benchmark.timing_inputs(device))
    parameters = count_parameters(contender.network)
    paper = next((row.paper for row in table.rows if row.method == contender.name), {})
    return [
        Row(
            method=contender.name,
            dataset=dataset,
            scale=benchmark.scale,
            steps=contender.history.steps,
            parameters=parameters,
            size_mb=4 * parameters / 1e6,
            time_ms=time_ms,
            pictures=len(group),
            train_seconds=contender.history.seconds,
            paper={} if benchmark.summary.simulated else paper,
            curve=contender.history.curve,
            hardware=describe(device),
            fingerprint=contender.fingerprint,
            **average(group),
        )
        for dataset, group in by_dataset(scores).items()
    ]
