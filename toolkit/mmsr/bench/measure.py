"""A network's speed."""

import statistics
import time
from collections.abc import Sequence

import torch
from torch import Tensor, nn

TIMED_RUNS = 5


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
