"""All that the harness knows of one kind of data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from mmsr.train.task import Task


@dataclass(frozen=True)
class Scored:
    """One test picture's metrics. Pictures of one `dataset` may be averaged."""

    dataset: str
    metrics: Mapping[str, float]


@dataclass(frozen=True)
class Panel:
    """An H×W×3 uint8 RGB picture for the report."""

    caption: str
    picture: np.ndarray


@dataclass(frozen=True)
class Crop:
    """One place in a test picture, as the input, each method and the truth show it."""

    name: str
    panels: tuple[Panel, ...]


class Benchmark(Task, Protocol):
    """A task with test data. `scoring` states its protocol in words."""

    scoring: str

    def require(self, *splits: str) -> None:
        """Raise `InputError` unless each of these splits holds data."""

    def test(self, network: nn.Module, device: torch.device) -> Iterator[Scored]:
        """Score each test picture."""

    def timing_inputs(self, device: torch.device) -> tuple[Tensor, ...]:
        """The network's arguments at the size that the protocol times."""

    def crops(self, networks: Mapping[str, nn.Module], device: torch.device) -> tuple[Crop, ...]:
        """A few test places, chosen without looking at any trained method's output."""
