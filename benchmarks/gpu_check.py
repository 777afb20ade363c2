"""Trains, resumes, scores and upscales on a GPU, and fails unless the CPU gives the same.

    make gpu-check                        # on CUDA, else Apple's MPS, else the CPU itself
    python benchmarks/gpu_check.py cuda   # fails if there is no such device

The data is simulated. The device trains as the recipes say, in bfloat16 where it has that, and is
stopped halfway and resumed. The CPU trains in float32 without a break.
"""

import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import torch
import yaml

import mmsr
from mmsr.data.resize import shrink
from mmsr.models.architectures import ARCHITECTURES
from mmsr.models.inference import tuned
from mmsr.models.registry import Blueprint
from mmsr.models.runtime.device import choose_device, describe
from mmsr.models.runtime.upscaler import Upscaler
from mmsr.simulate.cubes import simulate_cubes, simulate_rgb
from mmsr.simulate.pairs import simulate_pairs
from mmsr.train.cubes.setting import CubeSetting
from mmsr.train.recipe import Training

SHARES = [name for name in Training.model_fields if name.endswith("_share")]
ALIKE = dict.fromkeys(SHARES, 0) | {"learning_rate": 0.001}
"""Each device has its own random numbers, so runs from scratch simulate no sensors or scenes."""
VARIED = dict.fromkeys(SHARES, 0.3) | {"learning_rate": 0.00003}
RUNS = {
    "fl-mfrn": (60, ALIKE),
    "mmsr-thermal": (20, VARIED),
    "mmsr-spectral": (40, ALIKE),
    "hsisr-rgb-ssl": (16, ALIKE | {"patch": 32, "batch": 2, "learning_rate": 0.004}),
}
"""Steps and settings. They cover both optimisers, batch normalisation and every kind of batch."""
GAIN_SHARE, SCORE_DB, PICTURE_SHARE, HARVARD_GB = 0.15, 0.005, 0.001, 8


def timed(work, device):
    started = time.perf_counter()
    return work(device), time.perf_counter() - started


def compare(name, work, device, distance, limit, unit):
    """Print a row of the table, and return whether it passed."""
    (ours, seconds), (theirs, cpu_seconds) = timed(work, device), timed(work, None)
    passed = bool((gap := distance(ours, theirs)) <= limit)
    cells = f"{seconds:.2f} | {cpu_seconds:.2f} | {gap:.2g} | {limit:g} {unit}"
    print(f"| {name} | {cells} | {'ok' if passed else 'FAILED'} |", flush=True)
    return passed


def share_of_range(ours, theirs):
    return np.abs(ours - theirs).max() / np.ptp(theirs)


def share_of_detail(ours, theirs):
    """On average, since CGSR has a threshold that a rounding error may cross."""
    return np.abs(ours - theirs).mean() / np.abs(np.diff(theirs)).mean()


def share_of_gain(ours, theirs):
    return abs(ours - theirs) / abs(theirs)


def train(folder, method, device):
    """The gain over bicubic on the validation scenes."""
    run, (steps, profile) = folder / f"{method}-{device or 'reference'}", RUNS[method]
    init = method if profile is VARIED else None
    profile = {"budget": {"steps": steps}, "patch": 64, "validations": 2} | profile
    profile |= {"keep_last": True, "mixed_precision": bool(device)}
    recipe = run.with_suffix(".yaml")
    recipe.write_text(yaml.safe_dump({"like": method, "profiles": {"quick": profile}}))
    data, cubes = folder / "pairs.h5", None
    if method in ("mmsr-spectral", "hsisr-rgb-ssl"):
        data, cubes = folder / "cubes.h5", CubeSetting([folder / "rgb.h5"])
    options = {"profile": "quick", "scale": 4, "init": init, "device": device or "cpu"}
    job = partial(mmsr.train_model, recipe, data, run, cubes=cubes, **options)
    if not device:
        return job().history.best.gain_db
    spent = []

    def follow(stage, done, _):
        if stage.startswith("Training"):
            spent.append(done)
            if len(spent) == steps // 2 + 1:
                raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        job(progress=follow)
    gain_db = job(progress=follow).history.best.gain_db
    return gain_db if len(spent) == steps + 1 else np.nan  # else it began anew


def score(folder, table, data, methods, device):
    output = folder / f"table-{table}-{device or 'reference'}"
    options = {"methods": methods, "scale": 4, "device": device or "cpu"}
    rows = mmsr.run_bench(table, folder / data, output, **options).results.rows
    return np.array([row.psnr or row.mpsnr for row in rows])


def upscale(values, guide, device):
    band_axis = 0 if values.ndim == 3 else None
    return mmsr.upscale(values, guide, scale=4, band_axis=band_axis, device=device or "cpu")


def built(name, bands, scale=4):
    """With every layer open: new networks start as bicubic, whatever their bodies do."""
    torch.manual_seed(0)
    network = Blueprint(architecture=name).with_bands(bands).build(scale, name)
    for parameter in network.parameters():
        parameter.data += 0.002 * torch.randn_like(parameter)
    return tuned(network)


def restore(name, low, guide, device):
    device = torch.device(device or "cpu")
    network = built(name, len(low) if low.ndim == 3 else 1).to(device)
    return Upscaler(network, 4, device).restore(low, guide)


def harvard_fits(name, scale):
    """On CUDA alone, which counts its peak."""
    upscaler = Upscaler(built(name, 31, scale).cuda(), scale, torch.device("cuda"))
    torch.cuda.reset_peak_memory_stats()
    seconds = timed(upscaler.restore, np.ones((31, 1040 // scale, 1392 // scale)))[1]
    passed = (peak_gb := torch.cuda.max_memory_allocated() / 1e9) < HARVARD_GB
    cells = f"{seconds:.2f} | | {peak_gb:.1f} | {HARVARD_GB} GB | {'ok' if passed else 'FAILED'}"
    print(f"| Memory of a Harvard cube, {name} ×{scale} | {cells} |", flush=True)
    return passed


def checks(folder, device):
    for simulate, name in ((simulate_pairs, "pairs"), (simulate_cubes, "cubes")):
        simulate(folder / f"{name}.h5")
    simulate_rgb(folder / "rgb.h5")
    for method in RUNS:
        work, name = partial(train, folder, method), f"Train and resume {method}"
        yield compare(name, work, device, share_of_gain, GAIN_SHARE, "of the gain")
    for table, data, *methods in (
        ("1", "pairs.h5", "mmsr-thermal-shipped", "fl-mfrn"),
        ("2", "cubes.h5", "mmsr-spectral-shipped", "hsisr-rgb-ssl"),
    ):
        methods[1] = folder / f"{methods[1]}-{device}/weights.safetensors"
        work = partial(score, folder, table, data, ["bicubic", *methods])
        yield compare(f"Score {data}", work, device, lambda a, b: abs(a - b).max(), SCORE_DB, "dB")

    with mmsr.open_dataset(folder / "pairs.h5") as pairs:
        pair = next(iter(pairs))
    with mmsr.open_dataset(folder / "cubes.h5") as cubes:
        cube = next(iter(cubes))
    thermal, cube = shrink(pair.thermal, 4), shrink(cube.values / cube.full_scale, 4)
    thermal[20, 30] += 5 * np.ptp(thermal)
    for name, *given in (
        ("Upscale thermal", thermal, None),
        ("Upscale thermal, guided", thermal, pair.visible),
        ("Upscale a cube", cube, None),
    ):
        work = partial(upscale, *given)
        yield compare(name, work, device, share_of_range, PICTURE_SHARE, "of the range")
    of_cubes = [n for n in ARCHITECTURES if Blueprint(architecture=n).descriptor.kind == "cube"]
    small = thermal[:16, :20], pair.visible[:64, :80].transpose(2, 0, 1)
    for name in ARCHITECTURES:
        given = (cube[::3, :12, :16], None) if name in of_cubes else small
        work = partial(restore, name, *given)
        yield compare(f"Run {name}", work, device, share_of_detail, PICTURE_SHARE, "of the detail")
    if device == "cuda":
        yield from (harvard_fits(name, scale) for name in of_cubes for scale in (4, 8))


def main(device=None):
    found = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    device, started = device or found, time.perf_counter()
    print(f"{describe(choose_device(device))}, torch {torch.__version__}\n")
    print(f"| Check | {device} (s) | Reference (s) | Found | Limit | |\n{'|---' * 6}|")
    with tempfile.TemporaryDirectory() as temporary:
        passed = list(checks(Path(temporary), device))
    print(f"\n{sum(passed)} of {len(passed)} passed, in {time.perf_counter() - started:.0f} s.")
    if device == "cpu":
        print("No GPU was checked: the CPU was compared with itself.")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
