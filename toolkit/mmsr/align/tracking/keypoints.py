"""The few points of a picture that are worth tracking: its strongest edges, placed in 3-D."""

import cv2
import numpy as np
from numba import njit

from mmsr.align.depth import warp_depth
from mmsr.align.frames import DepthFrame, PictureFrame

_ENOUGH = 200

Keypoints = tuple[np.ndarray, ...]
"""For each level of a pyramid, the N×7 keypoints that `picture_residuals` takes."""


def select_keypoints(
    picture: PictureFrame, depth: DepthFrame, camera_from_depth: np.ndarray
) -> Keypoints:
    """The steepest pixel of each small cell, where it stands out from the noise and has depth."""
    finest = picture.cameras[0]
    inverse = warp_depth(depth.inverse, depth.camera, finest, camera_from_depth)
    # An outline moves with the thing in front, so keypoints beside a step take the nearer depth.
    nearest = cv2.dilate(inverse, np.ones((5, 5), np.uint8))
    inverse = np.where(nearest > 1.08 * inverse, nearest, inverse)
    flat = (nearest - cv2.erode(inverse, np.ones((9, 9), np.uint8)) < 0.15 * nearest).view(np.uint8)
    keypoints = []
    for camera, level in zip(picture.cameras, picture.levels, strict=True):
        gx = cv2.Sobel(level, -1, 1, 0, ksize=1, scale=0.5)
        gy = cv2.Sobel(level, -1, 0, 1, ksize=1, scale=0.5)
        steepness = cv2.magnitude(gx, gy)
        quiet, steep = np.percentile(steepness[::3, ::3], [25, 85])
        least = float(max(min(6 * quiet, steep), 1e-3 * steepness.max(), 1e-9))
        depths = cv2.resize(inverse, camera.size, interpolation=cv2.INTER_NEAREST_EXACT)
        y, x = _best_of_cells(steepness * (depths > 0), max(2, camera.size[0] // 64), least).T
        # Outlines slide over round things and blend two depths, so surface detail goes first.
        inner = cv2.resize(flat, camera.size, interpolation=cv2.INTER_NEAREST_EXACT)[y, x] > 0
        if inner.sum() > _ENOUGH:
            y, x = y[inner], x[inner]
        weight = 1 / np.hypot(steepness[y, x], 2 * least)
        points = camera.rays()[y, x] / depths[y, x, None]
        columns = [points, level[y, x], weight, gx[y, x], gy[y, x]]
        keypoints.append(np.column_stack(columns).astype(np.float64))
    return tuple(keypoints)


@njit(cache=True, nogil=True)
def _best_of_cells(score: np.ndarray, cell: int, least: float) -> np.ndarray:
    found = np.empty((score.size // (cell * cell) + 1, 2), np.int64)
    count = 0
    for top in range(2, score.shape[0] - cell - 1, cell):
        for left in range(2, score.shape[1] - cell - 1, cell):
            best = least
            for y in range(top, top + cell):
                for x in range(left, left + cell):
                    if score[y, x] > best:
                        best, found[count, 0], found[count, 1] = score[y, x], y, x
            count += best > least
    return found[:count]
