"""A network's averaged scores and its speed."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from mmsr.bench.benchmark import Scored

TIMED_RUNS = 5


def by_dataset(scores: Iterable[Scored]) -> dict[str, list[Scored]]:
    """The pictures that may be averaged together."""
    groups = defaultdict(list)
    for scored in scores:
        groups[scored.dataset].append(scored)
    return groups


def average(scores: Sequence[Scored]) -> dict[str, float]:
    """The mean of each metric that every picture has."""
    shared = set.intersection(*(set(scored.metrics) for scored in scores))
    return {name: statistics.fmean(each.metrics[name] for each in scores) for name in shared}


@torch.no_grad()
def median_time_ms(network: nn.Module, inputs: Sequence[Tensor]) -> float:
    """The median time of a call, after one that warms up, waiting for the device each time."""
    times = []
    for _ in range(1 + TIMED_RUNS):
        started = time.perf_counter()
        network(*inputs)
        torch.get_device_module(inputs[0].device).synchronize()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times[1:])
