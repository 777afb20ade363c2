"""Resolving the methods that a table names into recipes, weights or folders of outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from mmsr import __version__
from mmsr.bench.benchmark import Benchmark, Remark
from mmsr.bench.table import VARIED, TableFile, TableRow, is_built_in
from mmsr.errors import InputError, MissingDependencyError
from mmsr.models.descriptor import descriptor_of
from mmsr.models.registry import count_parameters
from mmsr.models.shipped import shipped_weights
from mmsr.models.weights import ModelCard, load_weights, read_card
from mmsr.train.folder import WEIGHTS
from mmsr.train.profiles import chosen_training
from mmsr.train.recipe import Budget, Recipe, Training, load_recipe

_FUSIONS = {
    "gsa": "a reimplementation of adaptive Gram-Schmidt, given mmsr's registration and calibration",
    "mtf-glp": "a reimplementation of MTF-GLP, given mmsr's registration and calibration",
    "mmsr-guided": "`mmsr upscale --guide`, which falls back on the shipped mmsr-spectral",
}


@dataclass(frozen=True)
class Method:
    """A recipe with its `training`, `weights` with their `card`, or another program's `outputs`.

    Attributes:
        rows: the disturbance of each row that it fills, by the row's name.
        parameters: their number, which depends on the data and is set by `plan`.
        code: the recipe file that imports a user's network or loss.
        optional: leave it out, with a note, if it cannot run.
    """

    recipe: Recipe
    training: Training | None = None
    weights: Path | None = None
    card: ModelCard | None = None
    rows: dict[str, str] = field(default_factory=dict)
    remarks: tuple[Remark, ...] = ()
    parameters: int = 0
    code: str = ""
    optional: bool = False
    outputs: Path | None = None
    trained_on: str = ""

    @property
    def needs_rgb(self) -> bool:
        return bool(self.training and self.training.rgb_batches)


@dataclass(frozen=True)
class Plan:
    """The methods that can run on a benchmark, cheapest first, and why rows are `left_out`."""

    benchmark: Benchmark
    methods: list[Method]
    left_out: dict[str, str] = field(default_factory=dict)


def plan(methods: Sequence[Method], benchmark: Benchmark) -> Plan:
    """Build each network once, so that a faulty one is found before the others have trained.

    The order depends on the networks alone, so it is the same in every process.

    Raises:
        InputError: a method cannot run on this data.
    """
    served, left_out = [], dict[str, str]()
    for method in methods:
        if reason := _refusal(method, benchmark):
            left_out |= dict.fromkeys(method.rows, reason)
        else:
            _check(method, benchmark)
            served.append(_fitted(method, benchmark))
    if not served:
        name, reason = next(iter(left_out.items()))
        example = "fl-mfrn-tt" if benchmark.kind == "thermal" else "hsisr-rgb"
        raise InputError(f"{name}: {reason}. Choose another method, such as {example}.")
    served.sort(key=lambda method: (bool(method.training), method.parameters))
    return Plan(benchmark, served, left_out)


def _refusal(method: Method, benchmark: Benchmark) -> str:
    """Why a method is left out of a table; empty if it is not."""
    if method.optional and not method.outputs:
        blueprint = method.recipe.blueprint(method.training, benchmark.kind, benchmark.bands)
        try:
            needs = descriptor_of(blueprint.build(benchmark.scale, method.recipe.name))
        except MissingDependencyError as error:
            return str(error).rstrip(".")
        if needs.guide_channels != 0 and not (needs.guide_optional or benchmark.guided):
            return "it needs a guide, and the data has none"
    return benchmark.refusal(method.training) if method.training else ""


class Selection(NamedTuple):
    """A table's `rows` by name and in its order, and their `methods`."""

    rows: dict[str, TableRow]
    methods: list[Method]


def select_methods(
    table: TableFile, chosen: Sequence[str | Path], profile: str, budget: Budget | None
) -> Selection:
    """The table's rows, or `chosen` in their place. Raises `InputError`."""
    rows, methods, firsts = dict[str, TableRow](), dict[str, Method](), dict[str, TableRow]()
    for row in [_chosen_row(table, str(text)) for text in chosen] or table.rows:
        source, disturbance = row.parts
        key = row.name or source
        if (first := firsts.setdefault(key, row)) is row:
            method = _varied(_method(source, table, row.profile or profile), row, budget)
            methods[key] = replace(method, optional=row.optional and not chosen)
        stem = methods[key].recipe.name
        name = f"{stem}@{disturbance}" if disturbance else stem
        stems = [each.recipe.name for each in methods.values()]
        if name in rows or stems.count(stem) > 1 or _conflicts(row, first):
            raise InputError(f"{row.method}: two methods are named {stem}. Drop or rename one.")
        rows[name], methods[key].rows[name] = row, disturbance
    for name, row in rows.items():
        if not chosen and row.against and row.against not in rows:
            raise InputError(
                f"{name}: is compared against `{row.against}`, which is not a row of the table. "
                f"Choose among {', '.join(rows)}."
            )
    return Selection(rows, list(methods.values()))


def _conflicts(row: TableRow, first: TableRow) -> bool:
    """Whether a row asks for another network than the `first` of its name, which it would share."""
    differs = any(getattr(row, key) and getattr(row, key) != getattr(first, key) for key in VARIED)
    return bool(row.name) and (differs or row.parts[0] != first.parts[0])


def _chosen_row(table: TableFile, text: str) -> TableRow:
    """The table's row with the name `text`, or else a new row.

    A recipe file with the same name as a row replaces that row, and keeps its comparisons. So does
    `NAME=FILE`, which drops the paper's figures.
    """
    listed = {row_name(row).lower(): row for row in table.rows}
    name, equals, source = text.partition("=")
    if equals and not Path(text).exists():
        against = listed[name.lower()].against if name.lower() in listed else None
        return TableRow.parse({"method": source, "name": name, "against": against}, text)
    is_recipe = Path(text).suffix.lower() in (".yaml", ".yml")
    if row := listed.get((Path(text).stem if is_recipe else text).lower()):
        return row.model_copy(update={"method": text}) if is_recipe else row
    return next(
        (row for row in table.rows if row.method == text and not row.name), TableRow(method=text)
    )


def row_name(row: TableRow) -> str:
    """The name that the table prints for a row."""
    return "@".join(filter(None, (row.name or _name_of(row.parts[0]), row.parts[1])))


def _file_of(source: str) -> Path:
    """The path of a method. For a training run's folder, that is its weights file."""
    weights = Path(source, WEIGHTS)
    return weights if weights.is_file() and not is_built_in(source) else Path(source)


def _name_of(source: str) -> str:
    """The default name of a method's row."""
    if is_built_in(source):
        return source.lower()
    path = _file_of(source)
    if path.name == WEIGHTS:
        return f"{path.resolve().parent.name}/{path.stem}"
    if path.is_dir():
        return f"{path.resolve().name}/"
    return path.stem if path.suffix.lower() in (".yaml", ".yml") else path.name


def fusion_architecture(name: str) -> str:
    """A fusion method's architecture name. The version in it makes a new release score it again."""
    return f"mmsr:{name}@{__version__}"


def _method(source: str, table: TableFile, profile: str) -> Method:
    if table.kind == "guided-cubes" and source in _FUSIONS:
        recipe = Recipe(name=source, architecture=fusion_architecture(source))
        return Method(recipe, remarks=(Remark(f"{source} is {_FUSIONS[source]}."),))
    model = source.lower().removesuffix("-shipped")
    shipped = model != source.lower()
    path = shipped_weights(model, table.scale) if shipped else _file_of(source)
    if path.is_dir() and not is_built_in(source):
        return Method(Recipe(name=_name_of(source), architecture=""), outputs=path)
    if path.suffix != ".safetensors":
        recipe = load_recipe(source)
        noted = (Remark(f"{recipe.name} is {recipe.note}."),) if recipe.note else ()
        cubes = table.kind != "thermal"
        training, notes = chosen_training(recipe, profile, cubes) if recipe.profiles else (None, [])
        remarks = (*(() if recipe.init else noted), *map(Remark, notes))
        return Method(recipe, training, remarks=remarks, code="" if is_built_in(source) else source)
    card = read_card(path)
    if card.scale != table.scale:
        raise InputError(
            f"{path}: enlarges ×{card.scale}, and the table is at ×{table.scale}. "
            "Give weights for that scale, or another table."
        )
    recipe = Recipe(name=_name_of(source), architecture=card.architecture, arguments=card.arguments)
    return Method(recipe, weights=path, card=card)


def _varied(method: Method, row: TableRow, budget: Budget | None) -> Method:
    """Apply the row's own name and settings, and the budget that all rows share."""
    recipe, training = method.recipe, method.training
    for key in VARIED:
        if getattr(row, key) and not training:
            raise InputError(f"{row.method}: is not trained here. Drop `{key}` from its row.")
    if row.trained_on and not method.outputs:
        raise InputError(f"{row.method}: is not a folder of outputs. Drop its row's `trained_on`.")
    if row.recipe:
        load_recipe(row.recipe)
    if training:
        keys = training.model_dump() | row.imported_training()
        training = Training.parse(keys, f"The row {row.name}")
        training = training.model_copy(update={"budget": budget or training.budget})
    recipe = recipe.model_copy(
        update={"name": row.name or recipe.name, "init": row.init or recipe.init}
    )
    code = method.code or row.recipe
    return replace(method, recipe=recipe, training=training, code=code, trained_on=row.trained_on)


def _check(method: Method, benchmark: Benchmark) -> None:
    if method.training:
        benchmark.require("train", "val")
        benchmark.further_data(method.training)
    for name, disturbance in method.rows.items():
        if disturbance and method.outputs:
            raise InputError(f"{name}: a folder of outputs cannot take another guide. Drop the @.")
        if disturbance and disturbance not in benchmark.disturbances:
            known = ", ".join(benchmark.disturbances)
            remedy = f"After @, give one of {known}" if known else "This table has none; drop the @"
            raise InputError(f"{name}: no such disturbance. {remedy}.")
    if method.card and method.card.normalisation != benchmark.normalisation:
        raise InputError(
            f"{method.weights}: was trained for another kind of input "
            f"({method.card.normalisation}). Choose a table of its own kind."
        )
    if method.card and method.card.arguments.get("bands", benchmark.bands) != benchmark.bands:
        raise InputError(
            f"{method.weights}: takes {method.card.arguments['bands']} bands, and "
            f"{benchmark.summary.names[0]} has {benchmark.bands}. Train it on these cubes."
        )


def _fitted(method: Method, benchmark: Benchmark) -> Method:
    """Add the method's parameter count on this data, and the notes on its training."""
    if method.outputs:
        return method
    if method.weights:
        return replace(method, parameters=count_parameters(load_weights(method.weights)[0]))
    recipe, training, remarks = method.recipe, method.training, list(method.remarks)

    def size(profile: Training | None) -> int:
        blueprint = recipe.blueprint(profile, benchmark.kind, benchmark.bands)
        return count_parameters(blueprint.build(benchmark.scale, recipe.name))

    parameters, paper = size(training), recipe.profiles.get("paper")
    if training and paper and training.arguments != paper.arguments:
        changes = ", ".join(f"{key} {value}" for key, value in training.arguments.items())
        full = size(paper)
        flag = "narrowed" if parameters < full else "altered"
        theirs = "as in the paper" if parameters == full else f"where the paper's has {full:,}"
        sizes = f"{parameters:,} parameters, {theirs}"
        if parameters < full or not recipe.init:  # Starting weights may need other arguments.
            remarks.append(Remark(f"{recipe.name} is {flag} ({changes}): {sizes}.", flag))
    if training:
        remarks += benchmark.remarks(training)
    return replace(method, parameters=parameters, remarks=tuple(remarks))
