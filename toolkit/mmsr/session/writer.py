"""Frames into a session's folders."""

from pathlib import Path

import numpy as np

from mmsr.formats.images import encode_picture
from mmsr.outputs.atomic import write_bytes


def write_frame(folder: Path, stream: str, time_s: float, picture: np.ndarray | bytes) -> Path:
    """Store one frame whole or not at all: colour as JPEG, counts as PNG, floats as TIFF.

    Bytes are a frame that is such a JPEG or PNG file already.
    """
    floats = isinstance(picture, np.ndarray) and picture.dtype.kind == "f"
    suffix = ".jpg" if stream == "visible" else ".tif" if floats else ".png"
    content = picture if isinstance(picture, bytes) else encode_picture(picture, suffix)
    path = folder / stream / f"{time_s:.6f}{suffix}"
    write_bytes(path, content, sync=False)
    return path
