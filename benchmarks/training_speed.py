"""FL-MFRN's training steps a second, beside a plain eager float32 loop on the same device.

    python benchmarks/training_speed.py [STEPS]

Both take the paper's batch from simulated pairs. The plain loop cuts patches with NumPy and runs
the upsampler layer by layer, as the paper draws it.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from mmsr.data.resize import shrink
from mmsr.models.runtime.device import choose_device, describe
from mmsr.models.thermal.flmfrn import FlMfrn
from mmsr.progress import silent
from mmsr.simulate.pairs import simulate_pairs
from mmsr.train.job import train_on
from mmsr.train.recipe import Budget, load_recipe
from mmsr.train.thermal.task import ThermalTask


def plain_loop(examples, training, steps, device):
    network, rng, size = FlMfrn().to(device), np.random.default_rng(0), training.patch
    network.upsampler.forward = network.upsampler.layer_by_layer
    optimiser = torch.optim.Adam(network.parameters(), training.learning_rate)
    start = time.perf_counter()
    for _ in range(steps):
        truths, guides = [], []
        for index in rng.integers(len(examples), size=training.batch):
            top, left = rng.integers(np.array(examples[index].truth.shape) - size)
            truths.append(examples[index].truth[None, top : top + size, left : left + size] / 7400)
            guides.append(examples[index].guide[:, top : top + size, left : left + size] / 255)
        arrays = (np.array(truths), shrink(np.array(truths), 8), np.array(guides))
        truth, low, guide = (torch.tensor(a, dtype=torch.float32, device=device) for a in arrays)
        optimiser.zero_grad()
        loss = (network(low, guide) - truth).abs().mean()
        loss.backward()
        optimiser.step()
        loss.item()
    return steps / (time.perf_counter() - start)


def main(scratch, steps):
    device, recipe = choose_device(), load_recipe("fl-mfrn")
    training = recipe.training("paper", Budget(steps=steps)).model_copy(update={"validations": 1})
    simulate_pairs(scratch / "pairs.h5")
    task = ThermalTask([scratch / "pairs.h5"], 8)
    for run in ("warm-up", "timed"):
        history = train_on(task, recipe, training, scratch / run, 0, device, False, silent).history
        plain = plain_loop(list(task.data.train), training, steps if run == "timed" else 1, device)
    ours = history.steps / history.seconds
    print(f"{describe(device)}: {ours:.2f} steps/s, plain {plain:.2f}: {ours / plain:.1f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), int(sys.argv[1]) if len(sys.argv) > 1 else 5)
