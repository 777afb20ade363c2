"""The most that a simulated spot changes `mmsr.upscale`'s output 10 input pixels or more away, and
the share of the output's pixels that the bounds move by more than a millikelvin.

python benchmarks/hot_spots.py IR_2412_celsius.npy PBVS/train/thermal
"""

import sys
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

import mmsr
from mmsr.formats.thermal import ThermalPicture
from mmsr.inference.thermal import Normalisation, ThermalImage, ThermalNetwork

SPOTS = ((1, 1), (30, 1), (600, 2), (10, 4), (100, 7))  # rise in K, side in pixels


def effects(plain, before, model, rise, side, rng):
    spot, upscaler = np.zeros(plain.shape, bool), model.models.load("thermal", model.settings.scale)
    top, left = rng.integers(10, 55, 2)
    spot[top : top + side, left : left + side] = True
    far = (distance_transform_edt(~spot) >= 10).repeat(upscaler.scale, 0).repeat(upscaler.scale, 1)
    low = (plain + rise * spot)[None]
    normalisation = Normalisation.of(ThermalImage.of(ThermalPicture(low[0]).as_cube(Path())))
    high, unbounded = model(low[0]), ThermalNetwork(upscaler, normalisation)(low, None)
    return np.abs(high - before)[far].max(), np.mean(np.abs(high - unbounded) > 1e-3)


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
    for (name, pictures), scale in product(backgrounds.items(), (2, 4, 8)):
        model, found = mmsr.load_model("mmsr-thermal", scale=scale), []
        for plain in pictures:
            before = model(plain)
            found += [effects(plain, before, model, *spot, rng) for spot in SPOTS]
        changes, shares = np.transpose(found)
        print(
            f"{name} ×{scale}: median {np.median(changes):.3f} K, worst {changes.max():.3f} K; "
            f"bounded {shares.mean():.3%}"
        )
