"""Frames into a session's folders."""

from pathlib import Path

import numpy as np

from mmsr.outputs.atomic import write_bytes
from mmsr.pictures import encode_picture


def write_frame(folder: Path, stream: str, time_s: float, picture: np.ndarray) -> Path:
    """Store one frame whole or not at all: colour as JPEG, counts as PNG."""
    suffix = ".jpg" if stream == "visible" else ".png"
    path = folder / stream / f"{time_s:.6f}{suffix}"
    write_bytes(path, encode_picture(picture, suffix), sync=False)
    return path
