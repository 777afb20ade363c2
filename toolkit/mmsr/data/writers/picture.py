"""Formats of one band, which are written from memory."""

from pathlib import Path

import numpy as np

from mmsr.data.writers.enlarged import Enlarged
from mmsr.outputs.atomic import atomic_path, write_bytes
from mmsr.pictures import encode_picture

PICTURE_TYPES = {
    **dict.fromkeys((".png", ".pgm"), ("uint8", "uint16")),
    **dict.fromkeys((".bmp", ".jpg", ".jpeg"), ("uint8",)),
}


def write_picture(path: Path, enlarged: Enlarged) -> None:
    """A grey picture of one of the `PICTURE_TYPES`."""
    write_bytes(path, encode_picture(enlarged.whole()[0], path.suffix.lower()))


def write_csv(path: Path, enlarged: Enlarged) -> None:
    """Rows of numbers, with commas between them and decimal points."""
    with atomic_path(path) as scratch:
        np.savetxt(scratch, enlarged.whole()[0], "%s", ",")
