"""A network's speed, and from it how long a table will take."""

import statistics
import time
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import convert_conv2d_weight_memory_format, convert_conv3d_weight_memory_format

from mmsr.bench.benchmark import Benchmark, Trial
from mmsr.bench.methods import Method
from mmsr.train.hardware import has_bfloat16
from mmsr.train.recipe import Training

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


def forecast_s(method: Method, benchmark: Benchmark, device: torch.device, trains: bool) -> float:
    """Roughly the seconds that scoring takes, with training from the start if it `trains`."""
    blueprint = method.recipe.blueprint(method.training, benchmark.kind, benchmark.bands)
    network = blueprint.build(benchmark.scale, method.recipe.name).to(device)
    convert_conv2d_weight_memory_format(network, torch.channels_last)
    convert_conv3d_weight_memory_format(network, torch.channels_last_3d)
    pictures, seconds = len(method.rows) * benchmark.summary.test + 1 + TIMED_RUNS, 0.0
    if trains and method.training:
        pictures += method.training.validations * benchmark.summary.val
        seconds = _training_s(network, method.training, benchmark, device)
    trial = Trial(network.eval())
    return seconds + pictures * _fastest_s(lambda: next(benchmark.estimates(trial, device)))


def _training_s(
    network: torch.nn.Module, training: Training, benchmark: Benchmark, device: torch.device
) -> float:
    budget = training.budget
    if budget.minutes:
        return 60 * budget.minutes
    # Not through Fabric, which would wait for the other processes of `torchrun`.
    mixed = training.mixed_precision and has_bfloat16(device)
    objectives, rng = benchmark.objectives(training), np.random.default_rng(0)
    optimiser = torch.optim.Adam(network.parameters(), lr=0, fused=True)

    def forward(*inputs: torch.Tensor, **named: torch.Tensor) -> torch.Tensor | list[torch.Tensor]:
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            outputs = network(*inputs, **named)
        return [each.float() for each in outputs] if isinstance(outputs, list) else outputs.float()

    def step() -> None:
        for objective in objectives:
            objective.loss(forward, *objective.draw(rng, device)).backward()
            optimiser.step()
        torch.get_device_module(device).synchronize()

    step()
    steps = budget.steps or (budget.epochs or 0) * benchmark.steps_per_epoch(training)
    return steps * _fastest_s(step)


def _fastest_s(call: Callable[[], object]) -> float:
    """Of three calls, or of as many as a second allows."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 1:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)
