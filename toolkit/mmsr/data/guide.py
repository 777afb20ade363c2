"""Visible pictures as guides for a thermal picture."""

from pathlib import Path

import cv2
import numpy as np

from mmsr.errors import InputError
from mmsr.formats.images import read_colour


def read_guide(path: Path, thermal_shape: tuple[int, ...], scale: int = 1) -> np.ndarray:
    """Upright uint8 RGB, resized to `scale` times the thermal picture's height and width.

    Raises:
        InputError: the file is damaged, or its shape is off by more than one thermal pixel.
    """
    return fit_guide(read_colour(path), thermal_shape, scale, path)


def same_aspect(guide_shape: tuple[int, ...], thermal_shape: tuple[int, ...]) -> bool:
    """Whether two pictures can show one view, to within a thermal pixel."""
    (guide_height, guide_width), (height, width) = guide_shape[:2], thermal_shape
    return abs(guide_width * height - guide_height * width) <= max(guide_height, guide_width)


def fit_guide(
    guide: np.ndarray, thermal_shape: tuple[int, ...], scale: int, name: object
) -> np.ndarray:
    """`read_guide` for a picture in memory, which messages call `name`."""
    height, width = thermal_shape
    guide_height, guide_width = guide.shape[:2]
    if not same_aspect(guide.shape, thermal_shape):
        raise InputError(
            f"{name}: is {guide_width}×{guide_height}, another aspect ratio than its thermal "
            f"picture's {width}×{height}, so the two are not aligned. Crop them to the same view, "
            "or use `mmsr align`."
        )
    interpolation = cv2.INTER_AREA if guide_width > width * scale else cv2.INTER_CUBIC
    return cv2.resize(guide, (width * scale, height * scale), interpolation=interpolation)
