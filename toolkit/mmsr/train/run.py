"""A training job: it starts, resumes, or finds itself finished."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import torch

from mmsr import __version__
from mmsr.data.cubes import FORMAT as CUBES
from mmsr.data.cubes import dataset_format
from mmsr.errors import InputError
from mmsr.models.registry import count_parameters
from mmsr.models.weights import DataSummary, ModelCard
from mmsr.outputs.atomic import write_text
from mmsr.outputs.job import Job, claim_folder, read_record
from mmsr.progress import Progress, silent
from mmsr.train.checkpoint import History
from mmsr.train.cubes.task import CubeSetting, CubeTask
from mmsr.train.fine_tuning import started_from, starting_file, stored_architecture
from mmsr.train.hardware import choose_device, is_leader
from mmsr.train.loop import CHECKPOINT, LOGS, WEIGHTS, Trainer
from mmsr.train.recipe import Budget, Recipe, Training, load_recipe
from mmsr.train.task import Task
from mmsr.train.thermal.task import ThermalTask

HISTORY = "history.json"


@dataclass(frozen=True)
class TrainedModel:
    """A finished run. `reused` means that it was finished already, and nothing was done."""

    method: str
    weights: Path
    parameters: int
    history: History
    data: DataSummary
    fingerprint: str
    reused: bool
    warnings: tuple[str, ...]


def train_model(
    method: str | Path,
    data: Sequence[Path],
    folder: Path,
    *,
    profile: str = "quick",
    budget: Budget | None = None,
    scale: int | None = None,
    cubes: CubeSetting | None = None,
    init: str | Path | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
) -> TrainedModel:
    """Train a built-in method, or a recipe file, on datasets of pairs or of cubes.

    `scale` is by default 8 for pairs and 4 for cubes.
    `init` is what to fine-tune: a weights file of the same network, a shipped model's name, or the
    RGB checkpoint that the authors of RCAN, SAN or DRLN publish.
    With `overwrite`, an earlier run stays in `folder` until the new one is finished.

    Raises:
        InputError: the method, the data or the device is unusable.
        OutputError: `folder` holds a different run, or cannot be written.
        DivergedError: the loss stopped being a number.
    """
    kept = stored_architecture(init) if init else None if overwrite else _architecture_in(folder)
    recipe = load_recipe(method, kept)
    training, hardware = recipe.training(profile, budget), choose_device(device)
    task: Task
    if data and dataset_format(data[0]) == CUBES:
        task = CubeTask(data, scale or 4, cubes, progress)
    elif cubes in (None, CubeSetting()):
        task = ThermalTask(data, scale or 8, progress)
        task.warnings = [*task.warnings, *task.data.guide_faults(progress)]
    else:
        raise InputError(f"{data[0]}: holds pairs, but the options given are for cubes. Drop them.")
    return train_on(task, recipe, training, folder, seed, hardware, overwrite, progress, init)


def train_on(
    task: Task,
    recipe: Recipe,
    training: Training,
    folder: Path,
    seed: int,
    device: torch.device,
    overwrite: bool,
    progress: Progress,
    init: str | Path | None = None,
    *,
    reuse: bool = False,
) -> TrainedModel:
    """`train_model` for data of any kind that is already loaded.

    With `reuse`, `overwrite` leaves a run that is finished and unchanged.
    """
    card = ModelCard(
        **recipe.blueprint(training, task.kind, task.bands).model_dump(),
        scale=task.scale,
        normalisation=task.normalisation,
        training_data=task.summary,
        further_data=task.further_data(training),
        mmsr_version=__version__,
    )
    torch.manual_seed(seed)
    init = init or recipe.init
    if start := starting_file(init, task.scale) if init else None:
        network, card = started_from(start, card, recipe.name)
    else:
        network = card.build(task.scale, recipe.name)
    trainer = Trainer(network, card, task, training, folder, device)

    settings = {
        "model": card.model_dump(include={"architecture", "arguments", "scale", "normalisation"}),
        "budget": training.budget.model_dump(exclude_none=True),
        "recipe": training.model_dump(exclude={"budget"}, exclude_defaults=True),
        "data": task.summary.fingerprint + card.further_data,
        "init": card.started_from,
        "seed": seed,
    }
    # A run may go on from the weights that it replaces, which stay until it is finished.
    in_place = start and start.resolve() == (folder / WEIGHTS).resolve()
    claim = claim_folder(
        folder,
        settings,
        results=(HISTORY, WEIGHTS),
        others=(CHECKPOINT, f"{LOGS}/events.out.tfevents.*"),
        inputs=[start] if start and not in_place else [],
        overwrite=overwrite,
        reuse=reuse,
    )
    with ExitStack() as held:

        def begin() -> tuple[Job, History | None]:
            job = held.enter_context(claim)
            return job, _read_history(job.folder / HISTORY) if job.finished else None

        job, earlier = trainer.on_leader(begin)
        trainer.folder = job.folder
        history = earlier or trainer.fit(seed, f"Training {recipe.name}", progress)
        if not earlier and is_leader():
            write_text(job.folder / HISTORY, history.model_dump_json(indent=2) + "\n")
            (job.folder / CHECKPOINT).unlink(missing_ok=True)
    return TrainedModel(
        method=recipe.name,
        weights=folder / WEIGHTS,
        parameters=count_parameters(network),
        history=history,
        data=task.summary,
        fingerprint=job.fingerprint,
        reused=earlier is not None and job.folder == folder,
        warnings=tuple(task.warnings),
    )


def _architecture_in(folder: Path) -> str | None:
    """That of the run that a folder holds."""
    model = read_record(folder).get("model")
    return model.get("architecture") if isinstance(model, dict) else None


def _read_history(path: Path) -> History:
    try:
        return History.model_validate_json(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: is damaged. Remove it to train again.") from error
