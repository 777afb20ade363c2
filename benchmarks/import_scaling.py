"""CPU time and peak memory of the data commands on some pairs, and on ten times as many.

    python benchmarks/import_scaling.py [PAIRS]

The pictures are 160×120, of seeded textures. Each step runs in a process of its own.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from mmsr.data.export import export_dataset
from mmsr.data.import_pairs import import_pairs
from mmsr.data.split_file import split_file
from mmsr.outputs.atomic import write_bytes
from mmsr.pictures import encode_picture

STEPS = {
    "import": (import_pairs, "source", "pairs.h5"),
    "split": (split_file, "pairs.h5", "split.h5"),
    "export": (export_dataset, "split.h5", "exported"),
}


def write_source(folder, count):
    rng = np.random.default_rng(0)
    for number in range(count):
        grey = cv2.resize(rng.integers(256, size=(30, 40), dtype=np.uint8), (160, 120))
        thermal, visible = grey.astype(np.uint16) + 7000, np.dstack([grey] * 3)
        for name, picture in (("thermal", thermal), ("visible", visible)):
            content = encode_picture(picture, ".png")
            write_bytes(folder / name / f"{number}.png", content, sync=False)


def measure(step, source, output):
    cv2.setNumThreads(1)
    start = time.process_time()
    step(source, output)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


if __name__ == "__main__":
    few = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    with tempfile.TemporaryDirectory() as temporary:
        folders = [Path(temporary, str(count)) for count in (few, 10 * few)]
        for folder in folders:
            write_source(folder / "source", int(folder.name))
        for name, (step, source, output) in STEPS.items():
            runs = []
            for folder in folders:
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    runs.append(pool.apply(measure, (step, folder / source, folder / output)))
            (short_s, small_mb), (long_s, large_mb) = runs
            print(
                f"{name}: {few} pairs {short_s:.2f} s, {small_mb:.0f} MB; "
                f"{10 * few} pairs {long_s:.2f} s, {large_mb:.0f} MB; "
                f"ratios: time {long_s / short_s:.1f}, memory {large_mb / small_mb:.2f}"
            )
