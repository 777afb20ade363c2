"""How long a table will take, from a few calls of each untrained network."""

import time
from collections.abc import Callable

import numpy as np
import torch

from mmsr.bench.benchmark import Benchmark, Trial
from mmsr.bench.lineup import Method
from mmsr.bench.measure import TIMED_RUNS
from mmsr.train.recipe import Training


def forecast_s(method: Method, benchmark: Benchmark, device: torch.device, trains: bool) -> float:
    """Roughly the seconds that scoring takes, with training from the start if it `trains`."""
    network = method.recipe.build(benchmark.scale, method.recipe.name)
    network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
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
    mixed = training.mixed_precision and (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if device.type == "cuda"
        else torch.cpu._is_avx512_bf16_supported()
    )
    objectives, rng = benchmark.objectives(training), np.random.default_rng(0)
    optimiser = torch.optim.Adam(network.parameters(), lr=0, fused=True)

    def forward(*inputs: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            return network(*inputs).float()

    def step() -> None:
        for objective in objectives:
            objective(forward, rng, device).backward()  # type: ignore[arg-type]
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
