"""All that the training loop knows of the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from mmsr.models.weights import DataSummary
from mmsr.train.recipe import Training


@dataclass(frozen=True, eq=False)
class Objective:
    """One kind of batch, and the loss on it.

    Attributes:
        draw: a batch, always of the same shapes. All its chance comes from the generator, which is
            what lets a run resume exactly.
        loss: of the network and the batch's tensors. It never reads a value back from the device,
            and its chance comes from torch, which is seeded at each step.
        during: the shares of the budget between which it is used.
    """

    draw: Callable[[np.random.Generator, torch.device], Sequence[Tensor]]
    loss: Callable[..., Tensor]
    during: tuple[float, float] = (0, 1)


class Task(Protocol):
    """Data, losses and a validation measure."""

    kind: str
    scale: int
    bands: int
    normalisation: str
    summary: DataSummary
    warnings: Sequence[str]

    def objectives(self, training: Training) -> Sequence[Objective]:
        """The batches of one step, each followed by its own update of the weights.

        Raises:
            InputError: the data cannot be trained on.
        """

    def further_data(self, training: Training) -> str:
        """Names and digests of what else this training learns from, such as RGB pictures."""

    def steps_per_epoch(self, training: Training) -> float:
        """How many steps make one pass over the training data."""

    def validate(self, network: nn.Module, device: torch.device) -> float:
        """The gain over bicubic in dB, on scenes that neither train nor test."""
