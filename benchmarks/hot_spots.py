"""The most that a simulated spot changes `mmsr.upscale`'s output 10 input pixels or more away.

python benchmarks/hot_spots.py IR_2412_celsius.npy PBVS/train/thermal
"""

import sys
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

import mmsr

SPOTS = ((1, 1), (30, 1), (600, 2), (10, 4), (100, 7))  # rise in K, side in pixels


def far_change(plain, before, scale, rise, side, rng):
    spot = np.zeros(plain.shape, bool)
    top, left = rng.integers(10, 55, 2)
    spot[top : top + side, left : left + side] = True
    far = (distance_transform_edt(~spot) >= 10).repeat(scale, 0).repeat(scale, 1)
    return np.abs(mmsr.upscale(plain + rise * spot, scale=scale) - before)[far].max()


def street(path):
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(float)
    return cv2.resize(grey, (160, 120), interpolation=cv2.INTER_AREA)[:72, :96] * 30 / 255


if __name__ == "__main__":
    rng, flir = np.random.default_rng(0), np.load(sys.argv[1]).astype(float)
    backgrounds = {
        "simulated wall": [21 + rng.normal(0, 0.05, (72, 96))],
        "FLIR": [flir[200:272, 250:346], flir[100:172, 100:196], flir[300:372, 400:496]],
        "PBVS": [street(path) for path in sorted(Path(sys.argv[2]).iterdir())[::40]],
    }
    for (name, pictures), scale in product(backgrounds.items(), (4, 8)):
        changes = []
        for plain in pictures:
            before = mmsr.upscale(plain, scale=scale)
            changes += [far_change(plain, before, scale, *spot, rng) for spot in SPOTS]
        print(f"{name} ×{scale}: median {np.median(changes):.3f} K, worst {max(changes):.3f} K")
