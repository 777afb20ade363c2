"""Visible pictures as guides for a thermal picture."""

from pathlib import Path

import cv2
import numpy as np

from mmsr.errors import InputError
from mmsr.pictures import read_colour


def read_guide(path: Path, thermal_shape: tuple[int, ...], scale: int = 1) -> np.ndarray:
    """Upright uint8 RGB, resized to `scale` times the thermal picture's height and width.

    Raises:
        InputError: the file is damaged, or its shape is off by more than one thermal pixel.
    """
    return fit_guide(read_colour(path), thermal_shape, scale, path)


def fit_guide(
    guide: np.ndarray, thermal_shape: tuple[int, ...], scale: int, name: object
) -> np.ndarray:
    """`read_guide` for a picture in memory, which messages call `name`."""
    height, width = thermal_shape
    guide_height, guide_width = guide.shape[:2]
    if abs(guide_width * height - guide_height * width) > max(guide_height, guide_width):
        raise InputError(
            f"{name}: is {guide_width}×{guide_height}, another aspect ratio than its thermal "
            f"picture's {width}×{height}, so the two are not aligned. Crop them to the same view, "
            "or use `mmsr align`."
        )
    interpolation = cv2.INTER_AREA if guide_width > width * scale else cv2.INTER_CUBIC
    return cv2.resize(guide, (width * scale, height * scale), interpolation=interpolation)
