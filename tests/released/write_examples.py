"""How `examples/` was written, by mmsr at commit fae5d12. It runs with that commit only.

cd tests/released/examples && python ../write_examples.py
"""

import json
import shutil
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import mmsr
from mmsr.bench.run import run_bench
from mmsr.data.cubes import Cube, CubesFile, write_cubes
from mmsr.data.pairs import Pair, write_pairs
from mmsr.simulate.cubes import simulate_cubes
from mmsr.simulate.recording import Simulation
from mmsr.train.recipe import Budget
from mmsr.train.run import train_model

sys.path.insert(0, str(Path(__file__).parent))
import contents

SPLITS = ("train", "train", "val", "test")
NETWORKS = {
    "mmsr-thermal": "{width: 4, blocks: 1, deep_blocks: 1}",
    "mmsr-spectral": "{width: 4, trunk_width: 8, blocks: 1, rounds: 1}",
    "fl-mfrn": "{width: 4, blocks: 1}",
}

Simulation(seconds=0.07, scale=0.06).record(Path("session"))

with write_pairs(Path("pairs.h5"), simulated=True) as pairs:
    for seed, split in enumerate(SPLITS):
        room = Simulation(seed, thermal_size=(48, 40))
        colour = room.scene.colour(room.view("thermal", 0.0)).clip(0, 255).astype(np.uint8)
        valid = np.ones((40, 48), bool)
        valid[:2, :3] = False
        known = {"kelvin_per_count": 0.01, "time_s": 0.5 * seed, "error_px": 0.25}
        pair = Pair(f"{seed:04d}", room.frame("thermal", 0.0), colour, valid, f"room-{seed}")
        pair = replace(pair, split=split, thermal_file=f"thermal/{seed}.png", attributes=known)
        if not seed:
            depth = np.linspace(1, 3, 40 * 48, dtype=np.float32).reshape(40, 48)
            twice = {"visible": cv2.resize(colour, (96, 80)), "valid": np.ones((80, 96), bool)}
            pair = replace(pair, thermal_valid=valid, depth=depth, **twice)
        pairs.add(pair)

simulate_cubes(Path("large.h5"))
with CubesFile(Path("large.h5")) as large, write_cubes(Path("cubes.h5"), simulated=True) as cubes:
    for cube, split in zip(large, SPLITS, strict=False):
        values = np.stack([cv2.resize(b, (32, 32), None, 0, 0, 3) for b in cube.values[::7]])
        masks = (np.ones((32, 32), bool), np.ones(5, bool)) if split == "val" else (None, None)
        nm = cube.wavelengths_nm[::7]
        cubes.add(Cube(cube.name, values, 65535, cube.scene, split, nm, *masks))
Path("large.h5").unlink()

for name, arguments in NETWORKS.items():
    recipe = Path(f"{name}.yaml")
    recipe.write_text(
        f"like: {name}\narguments: {arguments}\nprofiles:\n"
        "  quick: {patch: 32, validations: 2, mixed_precision: false}\n"
    )
    if name == "fl-mfrn":
        continue
    data = Path("cubes.h5" if name == "mmsr-spectral" else "pairs.h5")
    for scale in (4, 8):
        run = train_model(recipe, [data], Path("new"), scale=scale, budget=Budget(steps=100))
        run.weights.rename(f"{name}-x{scale}.safetensors")
        shutil.rmtree("new")


def stop_half_way(stage, done, total):
    if stage.startswith("Training") and done / total >= 0.5:
        raise KeyboardInterrupt


job = {"scale": 4, "budget": Budget(steps=8), "device": "cpu"}
thermal = Path("mmsr-thermal.yaml"), [Path("pairs.h5")]
with suppress(KeyboardInterrupt):
    train_model(*thermal, Path("stopped-run"), progress=stop_half_way, **job)
shutil.copytree("stopped-run", "resumed")
resumed = train_model(*thermal, Path("resumed"), **job)
rows = ["bicubic", Path("fl-mfrn.yaml")]
run_bench("1", [Path("pairs.h5")], Path("table"), methods=rows, budget=Budget(steps=8))

outputs = {path.stem: contents.output(path) for path in Path().glob("*.safetensors")}
outputs["fl-mfrn-x8"] = contents.output(Path("table/fl-mfrn/weights.safetensors"))
outputs["resumed"] = contents.output(resumed.weights)
np.savez_compressed("outputs.npz", **outputs)
recorded = {name: read(Path()) for name, read in contents.READERS.items()}
recorded["curve"] = [[point.step, point.gain_db] for point in resumed.history.curve]
Path("recorded.json").write_text(json.dumps(recorded) + "\n")
for folder in ("resumed", *Path().rglob("logs")):
    shutil.rmtree(folder, ignore_errors=True)
print("Written by", mmsr.__file__)
