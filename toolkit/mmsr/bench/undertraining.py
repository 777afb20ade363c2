"""Whether more training would still change a row."""

from collections.abc import Sequence

from mmsr.train.checkpoint import Validation
from mmsr.train.recipe import Recipe
from mmsr.train.task import Task

CLIMB_DB = 0.1
SHARE_OF_PAPER, EPOCHS_WITHOUT_PAPER = 0.25, 20.0


def undertraining(curve: Sequence[Validation], epochs: float, enough: float) -> str | None:
    """Why a run counts as undertrained, or None if it does not.

    A rate that cools to zero flattens the end of any curve. So the best score is compared with
    the best of the budget's first half, and a flat curve is believed only after `enough` epochs.
    """
    early = [point.gain_db for point in curve if point.spent <= 0.5]
    if not early:
        return "it has too few validations to show a plateau"
    best = max(point.gain_db for point in curve)
    if (climb := best - max(early)) > CLIMB_DB:
        return f"its validation score rose {climb:.2f} dB after half of its budget"
    if epochs < enough:
        return f"it saw {epochs:.2g} epochs, and a plateau counts only after {enough:.3g}"
    if best < CLIMB_DB:
        return "it has not yet risen above bicubic"
    return None


def enough_epochs(recipe: Recipe, task: Task) -> float:
    """A quarter of the `paper` profile's training."""
    paper = recipe.profiles.get("paper")
    if paper and paper.budget.epochs:
        return SHARE_OF_PAPER * paper.budget.epochs
    if paper and paper.budget.steps:
        return SHARE_OF_PAPER * paper.budget.steps / task.steps_per_epoch(paper)
    return EPOCHS_WITHOUT_PAPER
