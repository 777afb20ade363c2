"""The training loop that every model and every kind of data shares."""

import math
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from mmsr.errors import InputError, MmsrError
from mmsr.models.weights import ModelCard, save_weights
from mmsr.progress import Progress
from mmsr.train.checkpoint import History, Validation, restore_checkpoint, save_checkpoint
from mmsr.train.hardware import start_fabric
from mmsr.train.recipe import Training
from mmsr.train.task import Task

WEIGHTS, CHECKPOINT, LOGS = "weights.safetensors", "checkpoint.safetensors", "logs"
CHECKPOINT_EVERY_S = 30
LOG_EVERY = 10


class DivergedError(MmsrError):
    """Training gave a value that is not a number."""


class Trainer:
    """Trains a network in `folder`, keeping the weights that validate best and a checkpoint."""

    def __init__(
        self,
        network: nn.Module,
        card: ModelCard,
        task: Task,
        training: Training,
        folder: Path,
        device: torch.device,
    ) -> None:
        self.card, self.task, self.training, self.folder = card, task, training, folder
        self.objectives = task.objectives(training)
        self.fabric = start_fabric(device, training.mixed_precision)
        self.network = network.to(self.fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimiser = _adam(network, training)
        self.model, self.stepper = self.fabric.setup(self.network, self.optimiser)
        budget = training.budget
        self.total_steps = budget.steps or math.ceil(
            (budget.epochs or 0) * task.steps_per_epoch(training)
        )

    def fit(self, seed: int, stage: str, progress: Progress) -> History:
        """Spend what is left of the budget. Raises `DivergedError`."""
        checkpoint, history = self.folder / CHECKPOINT, History()
        if checkpoint.exists():
            history = restore_checkpoint(checkpoint, self.network, self.optimiser)
        saved_at = time.monotonic()
        with closing(SummaryWriter(self.folder / LOGS, purge_step=history.steps + 1)) as log:
            while (spent := self._spent(history)) < 1:
                progress(stage, spent, 1)
                started = time.monotonic()
                loss = self._step(np.random.default_rng([seed, history.steps]), spent)
                seconds = history.seconds + time.monotonic() - started
                history = History(steps=history.steps + 1, seconds=seconds, curve=history.curve)
                self._require_finite(loss, "loss", history)
                if history.steps % LOG_EVERY == 0:
                    log.add_scalar("train/loss", loss, history.steps)
                parts = self.training.validations
                due = int(self._spent(history) * parts) > int(spent * parts)
                if due:
                    history = self._validate(history)
                    log.add_scalar("val/gain_db", history.curve[-1].gain_db, history.steps)
                if due or time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
                    save_checkpoint(checkpoint, self.network, self.optimiser, history)
                    saved_at = time.monotonic()
        return history

    def _spent(self, history: History) -> float:
        """The share of the budget that is used up."""
        minutes = self.training.budget.minutes
        return min(
            1, history.seconds / 60 / minutes if minutes else history.steps / self.total_steps
        )

    def _step(self, rng: np.random.Generator, spent: float) -> float:
        """One update for each of the task's batches. Returns the sum of their losses."""
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak_lr"] * self.training.schedule.factor(spent)
        total = torch.zeros((), device=self.fabric.device)
        for objective in self.objectives:
            self.stepper.zero_grad()
            loss = objective(self.model, rng, self.fabric.device)
            self.fabric.backward(loss)
            self.stepper.step()
            total += loss.detach()
        return total.item()

    def _validate(self, history: History) -> History:
        self.model.eval()
        gain_db = self.task.validate(self.model, self.fabric.device)
        self.model.train()
        self._require_finite(gain_db, "validation score", history)
        if not history.curve or gain_db > history.best.gain_db:
            card = self.card.model_copy(update={"steps": history.steps})
            save_weights(self.folder / WEIGHTS, self.network, card)
        point = Validation(step=history.steps, spent=self._spent(history), gain_db=gain_db)
        return history.model_copy(update={"curve": (*history.curve, point)})

    def _require_finite(self, value: float, what: str, history: History) -> None:
        if not math.isfinite(value):
            kept = f" {WEIGHTS} keeps step {history.best.step}." if history.curve else ""
            raise DivergedError(
                f"{self.folder}: the {what} became {value} at step {history.steps}.{kept} "
                "Train again with a lower learning_rate in the recipe."
            )


def _adam(network: nn.Module, training: Training) -> torch.optim.Adam:
    """Adam with one group of parameters for each learning rate."""
    factors = dict.fromkeys(network.parameters(), 1.0)
    modules = dict(network.named_modules())
    for rate in training.module_rates:
        if rate.module not in modules:
            parts = ", ".join(name for name, _ in network.named_children())
            raise InputError(f"module_rates: there is no `{rate.module}`. Choose among {parts}.")
        factors |= dict.fromkeys(modules[rate.module].parameters(), rate.factor)
    groups = [
        {
            "params": [parameter for parameter, own in factors.items() if own == factor],
            "peak_lr": training.learning_rate * factor,
        }
        for factor in sorted(set(factors.values()))
    ]
    return torch.optim.Adam(groups, betas=training.betas, fused=True)
