"""A method's network, ready to be scored, with what a reader must know of it."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from mmsr.bench.benchmark import Benchmark
from mmsr.bench.lineup import Method
from mmsr.bench.results import Entry
from mmsr.bench.undertraining import enough_epochs, undertraining
from mmsr.models.inference import tuned
from mmsr.models.weights import ModelCard, load_weights
from mmsr.outputs.fingerprint import files_fingerprint, fingerprint
from mmsr.train.hardware import describe
from mmsr.train.recipe import Recipe, Training
from mmsr.train.run import TrainedModel


@dataclass(frozen=True)
class Contender:
    """Rows with the fingerprint of `entry` need no scoring again."""

    network: nn.Module
    entry: Entry


def prepare(
    method: Method, trained: TrainedModel | None, benchmark: Benchmark, device: torch.device
) -> Contender:
    """The network from its weights file, or straight from the recipe if it learns nothing."""
    recipe = method.recipe
    if trained and method.training:
        network = load_weights(trained.weights)[0]
        entry = _trained_here(recipe, method.training, trained, benchmark)
    elif method.weights:
        network, card = load_weights(method.weights)
        entry = _trained_elsewhere(recipe.name, method.weights, card, benchmark)
    else:
        blueprint = recipe.blueprint(None, benchmark.kind, benchmark.bands)
        network = blueprint.build(benchmark.scale, recipe.name)
        entry = Entry(method=recipe.name, steps=0, fingerprint=recipe.model_dump_json())
    origin = entry.model_dump(exclude={"further_data"})
    known = {
        "parameters": method.parameters,
        "size_mb": 4 * method.parameters / 1e6,
        "marks": (*(remark.mark for remark in method.remarks if remark.mark), *entry.marks),
        "caveats": (*(remark.caveat for remark in method.remarks), *entry.caveats),
        "hardware": describe(device),
        "fingerprint": fingerprint(origin, benchmark.summary.model_dump()),
    }
    return Contender(tuned(network.to(device).eval()), entry.model_copy(update=known))


def _trained_here(
    recipe: Recipe, training: Training, trained: TrainedModel, benchmark: Benchmark
) -> Entry:
    history = trained.history
    epochs = history.steps / benchmark.steps_per_epoch(training)
    reason = undertraining(history.curve, epochs, enough_epochs(recipe, benchmark))
    [(unit, amount)] = training.budget.model_dump(exclude_none=True).items()
    marks, caveats = [], []
    if reason:
        marks, caveats = ["undertrained"], [f"{recipe.name} is undertrained: {reason}."]
    if recipe.init:
        marks.append("more data")
        caveats.append(f"{recipe.name} is fine-tuned from {Path(recipe.init).name}.")
    return Entry(
        method=recipe.name,
        steps=history.steps,
        budget=f"{amount:.10g} {unit}",
        train_seconds=history.seconds,
        marks=tuple(marks),
        caveats=tuple(caveats),
        further_data=benchmark.further_data(training),
        curve=history.curve,
        fingerprint=trained.fingerprint,
    )


def _trained_elsewhere(name: str, weights: Path, card: ModelCard, benchmark: Benchmark) -> Entry:
    seen = card.training_data
    marks = ["given weights"]
    caveats = [f"{name} was trained outside this table, so its budget is its own."]
    if seen.fingerprint != benchmark.summary.fingerprint:
        marks.append("other data")
        caveats.append(
            f"{name} learned from other data ({'simulated: ' if seen.simulated else ''}"
            f"{', '.join(seen.names)}), which may hold these test pictures."
        )
    if more := "; ".join(filter(None, (card.further_data, card.started_from))):
        marks.append("more data")
        caveats.append(f"{name} also learned from {more}.")
    return Entry(
        method=name,
        steps=card.steps,
        budget=f"{card.steps} steps",
        marks=tuple(marks),
        caveats=tuple(caveats),
        further_data=card.further_data,
        fingerprint=files_fingerprint([weights]),
    )
