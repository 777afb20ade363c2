"""A training job: it starts, resumes, or finds itself finished."""

import os
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from mmsr import __version__
from mmsr.errors import InputError
from mmsr.models.inference import tuned
from mmsr.models.own import is_earlier_name
from mmsr.models.registry import count_parameters
from mmsr.models.runtime.device import (
    FREE_MEMORY,
    gpu_failed,
    memory_limit,
    out_of_memory,
    within_memory,
)
from mmsr.models.weights import ModelCard, load_weights
from mmsr.outputs.atomic import write_text
from mmsr.outputs.job import Job, claim_folder
from mmsr.progress import Progress
from mmsr.train.checkpoint import History
from mmsr.train.fine_tuning import started_from, starting_file
from mmsr.train.folder import (
    CHECKPOINT,
    HISTORY,
    OTHERS,
    RESULTS,
    WEIGHTS,
    TrainedModel,
    architecture_in,
    chosen_settings,
    is_leader,
)
from mmsr.train.loop.hardware import has_bfloat16
from mmsr.train.loop.trainer import Trainer
from mmsr.train.recipe import Recipe, Training
from mmsr.train.task import Task

_SMALLER = "Lower `batch` or `patch` in its recipe."


def train_and_test(
    task: Task,
    recipe: Recipe,
    training: Training,
    folder: Path,
    seed: int,
    device: torch.device,
    overwrite: bool,
    progress: Progress,
    init: str | Path | None,
) -> TrainedModel:
    """`train_on`, and what that added to the weights `init` on the test scenes."""
    # Read first, since a run may replace the weights that it starts from.
    start = starting_file(init, task.scale) if init else None
    before = load_weights(start) if start and start.suffix == ".safetensors" else None
    trained = train_on(task, recipe, training, folder, seed, device, overwrite, progress, init)
    if not (before and before[1].scale == task.scale and task.summary.test and is_leader()):
        return trained
    with within_memory(recipe.name, FREE_MEMORY):
        old, new = (
            task.validate(tuned(network).to(device), device, "test")
            for network, _ in (before, load_weights(trained.weights))
        )
    return replace(trained, test_gain_over_start_db=new - old)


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

    With `reuse`, `overwrite` leaves a run that is finished and unchanged, and the new run in place
    of a changed one waits for `outputs.job.replace_old`.
    """
    card = ModelCard(
        **recipe.blueprint(training, task.kind, task.bands).model_dump(),
        scale=task.scale,
        normalisation=task.normalisation,
        training_data=task.summary,
        further_data=task.further_data(training),
        mmsr_version=__version__,
    )
    if is_earlier_name(stored := architecture_in(folder), card.architecture):
        card = card.model_copy(update={"architecture": stored})
    torch.manual_seed(seed)
    init = init or recipe.init
    if start := starting_file(init, task.scale) if init else None:
        network, card = started_from(start, card, recipe.name)
    else:
        network = card.build(task.scale, recipe.name)
    task.objectives(training)  # Faults of the data are told before those of the network.
    with within_memory(recipe.name, _SMALLER):
        _rehearse(network, task, training, device, recipe.name)
        trainer = Trainer(network, card, task, training, folder, device)

    settings = {
        "model": card.model_dump(include={"architecture", "arguments", "scale", "normalisation"}),
        **chosen_settings(training, seed),
        "data": task.summary.fingerprint + card.further_data,
        "init": card.started_from,
    }
    # A run may go on from the weights that it replaces, which stay until it is finished.
    in_place = start and start.resolve() == (folder / WEIGHTS).resolve()
    claim = claim_folder(
        folder,
        settings,
        results=RESULTS,
        others=OTHERS,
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
        with within_memory(recipe.name, _SMALLER):
            history = earlier or trainer.fit(seed, f"Training {recipe.name}", progress)
        if not earlier and is_leader():
            write_text(job.folder / HISTORY, history.model_dump_json(indent=2) + "\n")
            (job.folder / CHECKPOINT).unlink(missing_ok=True)
    return TrainedModel(
        method=recipe.name,
        weights=(job.folder if reuse else folder) / WEIGHTS,
        parameters=count_parameters(network),
        history=history,
        data=task.summary,
        fingerprint=job.fingerprint,
        reused=earlier is not None and job.folder == folder,
        warnings=tuple(task.warnings),
    )


def _rehearse(
    network: nn.Module, task: Task, training: Training, device: torch.device, name: str
) -> None:
    """Run a copy on two patches, and raise `InputError` if it fails or a batch cannot fit."""
    size, bands = task.patch_size(training), training.bands or task.bands
    low = torch.rand(2, bands, size // task.scale, size // task.scale, device=device)
    guide = torch.rand(2, 3, size, size, device=device) if task.kind == "thermal" else None
    kept = {0: 8 * bands * size**2}  # by address: the truth, and what the backward pass needs

    def keep(tensor: torch.Tensor) -> torch.Tensor:
        if tensor.ndim and tensor.grad_fn:
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    try:
        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            high = deepcopy(network).to(device)(low, guide)
        if high.shape != (wanted := (2, bands, size, size)):
            raise ValueError(f"it gives {tuple(high.shape)}, not {wanted}")
    except Exception as error:  # Someone's own code can raise anything.
        if out_of_memory(error) or gpu_failed(error):
            raise
        raise InputError(
            f"{name}: fails on a batch of {tuple(low.shape)} ({type(error).__name__}: {error}). "
            "Change its arguments or its `patch`, or mend its `forward(low, guide)`."
        ) from error
    needed = sum(kept.values()) / 2 * training.batch / int(os.environ.get("WORLD_SIZE", 1))
    needed /= 2 if training.mixed_precision and has_bfloat16(device) else 1
    if needed > (limit := memory_limit(device)):
        raise InputError(
            f"{name}: a batch of {training.batch} needs about {needed / 1e9:,.0f} GB of memory, "
            f"and there are {limit / 1e9:.0f}. {_SMALLER}"
        )


def _read_history(path: Path) -> History:
    try:
        return History.model_validate_json(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: is damaged. Remove it to train again.") from error
