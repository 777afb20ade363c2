"""Time the cube networks at full size and ×4 on one 31×64×64 cube, in float32, by turns.

python benchmarks/spectral_speed.py [REPEATS] [METHOD...]
"""

import statistics
import sys
import time

import torch

from mmsr.models.inference import tuned
from mmsr.models.runtime.device import choose_device, describe
from mmsr.train.recipe import load_recipe


@torch.no_grad()
def main(repeats=3, *methods):
    device, networks = choose_device(), {}
    for recipe in map(load_recipe, ("mmsr-spectral", *(methods or ("sspsr", "hsisr", "gdrrn")))):
        network = recipe.blueprint(recipe.training("paper"), "cubes", 31).build(4, recipe.name)
        networks[recipe.name] = tuned(network.to(device))
    low, times = torch.rand(1, 31, 64, 64, device=device), {name: [] for name in networks}
    for _ in range(1 + int(repeats)):
        for name, network in networks.items():
            started = time.perf_counter()
            network(low).cpu()
            times[name].append(1000 * (time.perf_counter() - started))
    medians = {name: statistics.median(own[1:]) for name, own in times.items()}
    print(f"{describe(device)}, median of {repeats} after a warm-up")
    for name, median in medians.items():
        print(f"{name:14} {median:7.0f} ms {median / medians['mmsr-spectral']:5.1f} times ours")


if __name__ == "__main__":
    main(*sys.argv[1:])
