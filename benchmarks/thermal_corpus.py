"""The datasets that the shipped thermal model learns from beside PBVS, and its night test set.

    python benchmarks/thermal_corpus.py SOURCES OUTPUT

The model's card lists what SOURCES holds. Soft or blocky sets are shrunk, so that their truth is
sharp, and videos are thinned out. Pictures with no photo get a black guide, which means none.
"""

import io
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mmsr.data.pairs import Pair, write_pairs
from mmsr.data.resize import resize

SMALLEST = 256


def pair(name, scene, split, thermal, photo=None, zoom=1.0):
    if isinstance(thermal, Path):
        thermal = cv2.imread(str(thermal), cv2.IMREAD_GRAYSCALE)
    height, width = (round(zoom * side) for side in thermal.shape)
    thermal = (
        resize(thermal, height, width)
        .round()
        .clip(0, np.iinfo(thermal.dtype).max)
        .astype(thermal.dtype)
    )
    visible = np.zeros((height, width, 3), np.uint8)
    if photo:
        visible = np.asarray(Image.open(photo).convert("RGB"))
        if visible.shape[:2] != thermal.shape:
            visible = as_jpeg(cv2.resize(visible, (width, height), interpolation=cv2.INTER_AREA))
    return Pair(name, thermal, visible, np.ones(thermal.shape, bool), scene, split=split)


def as_jpeg(photo):
    """Users' photos are JPEG files."""
    stream = io.BytesIO()
    Image.fromarray(photo).save(stream, "JPEG", quality=93)
    return np.asarray(Image.open(stream))


def guided(sources):
    for path in sorted(sources.glob("roadscene/cropinfrared/*.jpg")):
        photo = sources / "roadscene/crop_LR_visible" / path.name
        yield pair(path.stem, f"roadscene/{path.stem}", "train", path, photo)
    for path in sorted(sources.glob("msrs/ir/*.png")):
        frame = int(path.stem[:5])
        held_out = 1290 <= frame <= 1330  # one stretch of a night, with a gap on each side
        if held_out or not 1270 <= frame <= 1350:
            split, scene = ("val", "msrs/night") if held_out else ("train", "msrs")
            yield pair(path.stem, scene, split, path, sources / "msrs/vi" / path.name, 0.6)
    for index, video in enumerate(sorted(sources.glob("m3svd/infrared_Enhance/*"))):
        for path in sorted(video.glob("*.png"))[::4]:
            photo = sources / "m3svd/visible_Enhance" / video.name / path.name
            name, split = f"{video.name}_{path.stem}", "val" if index == 3 else "train"
            yield pair(name, f"m3svd/{video.name}", split, path, photo, 0.8)


def lone(sources):
    for path in sorted(sources.glob("hit-uav/*.jpg"))[::7]:
        yield pair(path.stem, "hit-uav", "train", path, zoom=0.6)
    for path in sorted(sources.glob("dji/*/DJI_*.JPG")):
        with Image.open(path) as picture:
            counts = b"".join(data for marker, data in picture.applist if marker == "APP3")
        if len(counts) == 2 * 512 * 640:
            thermal = np.frombuffer(counts, "<u2").reshape(512, 640)
            yield pair(f"{path.parent.name}_{path.stem}", "dji", "train", thermal, zoom=0.75)


def night(sources):
    for path in sorted(sources.glob("llvip/Infrared/test/*.jpg"))[::6]:
        photo = sources / "llvip/Visible/test" / path.name
        yield pair(path.stem, "llvip", "test", path, photo, 0.5)


if __name__ == "__main__":
    sources, output = map(Path, sys.argv[1:])
    for name, pairs in {"guided": guided, "lone": lone, "night": night}.items():
        with write_pairs(output / f"{name}.h5") as writer:
            for each in pairs(sources):
                if min(each.thermal.shape) >= SMALLEST:
                    writer.add(each)
