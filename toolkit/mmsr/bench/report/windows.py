"""Where a close-up looks."""

import cv2
import numpy as np

CROP_SIZE = 128


def heaviest_window(weights: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns of the square that holds the most weight."""
    size = min(CROP_SIZE, *weights.shape)
    table = cv2.integral(weights)
    sums = table[size:, size:] - table[:-size, size:] - table[size:, :-size] + table[:-size, :-size]
    top, left = np.unravel_index(sums.argmax(), sums.shape)
    return slice(top, top + size), slice(left, left + size)
