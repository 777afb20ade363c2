"""From the methods that a table names to the networks behind its rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mmsr.bench.benchmark import Benchmark
from mmsr.bench.table import TableFile, TableRow
from mmsr.errors import InputError
from mmsr.models.registry import count_parameters
from mmsr.models.weights import ModelCard, load_weights
from mmsr.train.loop import WEIGHTS
from mmsr.train.recipe import Budget, Recipe, Training, load_recipe


@dataclass(frozen=True)
class Method:
    """One network: a recipe with its `training` if it learns, or `weights` with their `card`.

    `rows` gives the disturbance of each row that it fills, by the row's name.
    """

    recipe: Recipe
    parameters: int
    training: Training | None = None
    weights: Path | None = None
    card: ModelCard | None = None
    rows: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Lineup:
    """A table's `rows` by name and in its order, and their `methods`, cheapest first."""

    rows: dict[str, TableRow]
    methods: list[Method]

    def check(self, benchmark: Benchmark) -> None:
        """Raise `InputError` for whatever these data cannot serve."""
        for method in self.methods:
            if method.training:
                benchmark.require("train", "val")
            for name, disturbance in method.rows.items():
                if disturbance and disturbance not in benchmark.disturbances:
                    known = ", ".join(benchmark.disturbances)
                    raise InputError(f"{name}: no such disturbance. After @, give one of {known}.")
            if method.card and method.card.normalisation != benchmark.normalisation:
                raise InputError(
                    f"{method.weights}: was trained for another kind of input "
                    f"({method.card.normalisation}). Choose a table of its own kind."
                )


def line_up(
    table: TableFile, chosen: Sequence[str | Path], profile: str, budget: Budget | None
) -> Lineup:
    """The table's rows, or `chosen` in their place.

    Each network is built once here, so that a faulty one is found before the others have trained.
    The order depends on the networks alone, so it is the same in every process.
    """
    listed = {row.method.lower(): row for row in table.rows}
    wanted = [
        listed.get(text.lower(), TableRow(method=text)).model_copy(update={"method": text})
        for text in map(str, chosen)
    ]
    rows: dict[str, TableRow] = {}
    methods: dict[str, Method] = {}
    for row in wanted or table.rows:
        disturbed = re.fullmatch(r"(.+)@([\w-]+)", row.method)
        source, disturbance = disturbed.groups() if disturbed else (row.method, "")
        if source not in methods:
            methods[source] = _method(source, table.scale, profile, budget)
        stem = methods[source].recipe.name
        name = f"{stem}@{disturbance}" if disturbance else stem
        if name in rows or [each.recipe.name for each in methods.values()].count(stem) > 1:
            raise InputError(f"{row.method}: two methods are named {stem}. Drop or rename one.")
        rows[name], methods[source].rows[name] = row, disturbance
    for name, row in rows.items():
        if not chosen and row.against and row.against not in rows:
            raise InputError(
                f"{name}: is compared against `{row.against}`, which is no row of the table. "
                f"Choose among {', '.join(rows)}."
            )
    return Lineup(rows, sorted(methods.values(), key=lambda m: (bool(m.training), m.parameters)))


def _method(source: str, scale: int, profile: str, budget: Budget | None) -> Method:
    path = Path(source)
    if path.suffix != ".safetensors":
        recipe = load_recipe(source)
        training = recipe.training(profile, budget) if recipe.profiles else None
        return Method(recipe, count_parameters(recipe.build(scale, source)), training)
    network, card = load_weights(path)
    if card.scale != scale:
        raise InputError(
            f"{path}: enlarges ×{card.scale}, and the table is at ×{scale}. "
            "Give weights for that scale, or another table."
        )
    name = f"{path.resolve().parent.name}/{path.stem}" if path.name == WEIGHTS else path.name
    recipe = Recipe(name=name, architecture=card.architecture, arguments=card.arguments)
    return Method(recipe, count_parameters(network), weights=path, card=card)
