"""How `examples-0.2/` was written, by mmsr at commit d1c1bb8. It runs with that commit only.

cd tests/released/examples-0.2 && python ../write_examples_0_2.py
"""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

import mmsr
from mmsr.data.cubes import Cube, write_cubes
from mmsr.simulate.snapshots import WAVELENGTHS_NM, cube_snapshot, thermal_snapshot
from mmsr.train.recipe import Budget

sys.path.insert(0, str(Path(__file__).parent))
import contents

for folder in ("loose/thermal", "loose/visible"):
    Path(folder).mkdir(parents=True)
for seed in range(3):
    shot = thermal_snapshot(seed, 1)
    cv2.imwrite(f"loose/thermal/{seed}.png", np.rint(100 * (shot.low + 273.15)).astype(np.uint16))
    cv2.imwrite(f"loose/visible/{seed}.jpg", cv2.resize(shot.photo[..., ::-1], (320, 240)))
mmsr.align_folder("loose", "registered")

with write_cubes(Path("cubes.h5"), simulated=True) as cubes:
    shot = cube_snapshot(0, 1)
    values, nm = np.rint(1e4 * shot.low[::17].clip(0)).astype(np.uint16), WAVELENGTHS_NM[::17]
    photo = cv2.resize(shot.photo, (128, 96), interpolation=cv2.INTER_AREA)
    cubes.add(Cube("room", values, 1e4, "room", "test", nm, guide=photo))

recipe = Path("mmsr-thermal.yaml")
recipe.write_text(
    "like: mmsr-thermal\narguments: {width: 4, blocks: 1, deep_blocks: 1}\nprofiles:\n"
    "  quick: {patch: 32, validations: 2, mixed_precision: false}\n"
)
data = [Path("../examples/pairs.h5")]
for scale in (2, 4, 8):
    run = mmsr.train_model(recipe, data, "new", scale=scale, budget=Budget(steps=100))
    run.weights.rename(f"mmsr-thermal-2-x{scale}.safetensors")
    shutil.rmtree("new")


def stop_half_way(stage, done, total):
    if stage.startswith("Training") and done / total >= 0.5:
        raise KeyboardInterrupt


job = {"scale": 4, "budget": Budget(steps=8), "device": "cpu"}
with suppress(KeyboardInterrupt):
    mmsr.train_model(recipe, data, "stopped-run", progress=stop_half_way, **job)

outputs = {path.stem: contents.output(path) for path in Path().glob("*.safetensors")}
np.savez_compressed("outputs.npz", **outputs)
recorded = {"pairs": contents.pairs(Path("registered")), "cubes": contents.guided_cubes(Path())}
Path("recorded.json").write_text(json.dumps(recorded) + "\n")
for folder in ("loose", "stopped-run/logs"):
    shutil.rmtree(folder)
Path("registered/report.html").unlink()
print("Written by", mmsr.__file__)
