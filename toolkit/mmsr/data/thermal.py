"""Thermal pictures as people store them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mmsr.errors import InputError
from mmsr.pictures import read_picture

MAX_TINT = 40
"""Grey whose channels spread by more than this many of 255 levels is a palette, not a tint."""


@dataclass(frozen=True)
class ThermalPicture:
    """H×W `values` in the file's own type. `tinted` ones are luma, so have no temperature scale."""

    values: np.ndarray
    tinted: bool = False


def read_thermal(path: Path, *, upright: bool = False) -> ThermalPicture:
    """Read counts, grey stored as three channels, or tinted grey.

    `upright=True` applies an EXIF rotation; the default keeps the sensor's grid.

    Raises:
        InputError: the file is damaged, or in false colour.
    """
    picture = read_picture(path, upright=upright)
    if picture.ndim == 2:
        return ThermalPicture(picture)
    colour = np.ascontiguousarray(picture[..., :3])
    red, green, blue = cv2.split(colour)
    spread = cv2.max(cv2.absdiff(red, green), cv2.absdiff(green, blue))
    if not (spread > 0).any():
        return ThermalPicture(red)
    full_scale = np.iinfo(colour.dtype).max if colour.dtype.kind == "u" else float(colour.max())
    if np.mean(spread > MAX_TINT / 255 * full_scale) > 0.05:
        raise InputError(
            f"{path}: is in false colour, and colours are not temperatures. "
            "Export the camera's counts, or a grey (white-hot) picture."
        )
    return ThermalPicture(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), tinted=True)
