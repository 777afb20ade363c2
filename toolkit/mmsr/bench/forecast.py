"""How long a table will take, from a few calls of each untrained network."""

import time
from collections.abc import Callable

import numpy as np
import torch
from torch.nn.utils import convert_conv2d_weight_memory_format, convert_conv3d_weight_memory_format

from mmsr.bench.benchmark import Benchmark, Trial
from mmsr.bench.lineup import Method
from mmsr.bench.measure import TIMED_RUNS
from mmsr.train.hardware import has_bfloat16
from mmsr.train.recipe import Training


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
