"""The shipped cube model through `mmsr.upscale`, beside bicubic, on cubes of any camera.

    python benchmarks/shipped_spectral.py FILE.h5...

A dataset is scored on its test cubes, or on all of them if it has no such split.
"""

import sys
from pathlib import Path

import numpy as np

import mmsr
from mmsr.data.cubes import CubesFile
from mmsr.data.resize import enlarge
from mmsr.train.cubes.example import CubeExample, StoredCube


def score(path, scale):
    rows = []
    with CubesFile(path) as file:
        infos = [info for info in file.infos() if info.split == "test"] or file.infos()
        for info in infos:
            shape = tuple(side - side % scale for side in info.shape[1:])
            cube = StoredCube(file, info.name, info.scene, path.stem, shape, info.full_scale)
            own = CubeExample.of(cube, scale)
            estimates = (enlarge(own.low, scale), mmsr.upscale(own.low, scale=scale, band_axis=0))
            rows.append([[s["mpsnr"], s["sam"]] for s in map(own.scores, estimates)])
    (bicubic, bicubic_sam), (ours, our_sam) = np.mean(rows, axis=0)
    print(
        f"{path.stem} ×{scale}, {len(rows)} of {infos[0].shape}: MPSNR {ours:.2f} dB and SAM "
        f"{our_sam:.2f}°; bicubic {bicubic:.2f} dB and {bicubic_sam:.2f}°"
    )


if __name__ == "__main__":
    for dataset in sys.argv[1:]:
        for scale in (4, 8):
            score(Path(dataset), scale)
