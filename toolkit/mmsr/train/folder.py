"""A run's folder: its files, who writes them, and what tells one run from another."""

import os
from dataclasses import dataclass
from pathlib import Path

from mmsr.models.weights import DataSummary
from mmsr.outputs.job import read_record
from mmsr.train.checkpoint import History
from mmsr.train.recipe import Training

WEIGHTS, CHECKPOINT, LOGS = "weights.safetensors", "checkpoint.safetensors", "logs"
HISTORY = "history.json"
RESULTS, OTHERS = (HISTORY, WEIGHTS), (CHECKPOINT, f"{LOGS}/events.out.tfevents.*")


@dataclass(frozen=True)
class TrainedModel:
    """A finished run. `reused` means that it was finished already, and nothing was done.

    `test_gain_over_start_db` is what fine-tuning added on the test scenes, which chose nothing.
    """

    method: str
    weights: Path
    parameters: int
    history: History
    data: DataSummary
    fingerprint: str
    reused: bool
    warnings: tuple[str, ...]
    test_gain_over_start_db: float | None = None


def is_leader() -> bool:
    """Whether this process is the one that writes and prints: alone, or rank 0 of `torchrun`."""
    return os.environ.get("RANK", "0") == "0"


def architecture_in(folder: Path) -> str | None:
    """That of the run that a folder holds."""
    model = read_record(folder).get("model")
    return model.get("architecture") if isinstance(model, dict) else None


def chosen_settings(training: Training, seed: int) -> dict[str, object]:
    """Those of a run's settings that need neither its data nor its network."""
    return {
        "budget": training.budget.model_dump(exclude_none=True),
        "recipe": training.model_dump(exclude={"budget"}, exclude_defaults=True),
        "seed": seed,
    }
