"""Things that moved while the rig was recording."""

from collections.abc import Iterable

import cv2
import numpy as np
from numba import njit

from mmsr.align.depth import look_up, reproject, same_surface
from mmsr.align.frames import DepthFrame

_BODY_M = 0.3
"""Only a thing's leading and trailing parts show its motion; the mask spreads this far inwards."""


def motion_mask(
    frame: DepthFrame, neighbours: Iterable[tuple[DepthFrame, np.ndarray]]
) -> np.ndarray:
    """uint8, as large as `frame.inverse`: 1 on surfaces that other moments saw straight through.

    Each neighbour is a depth frame of a little earlier or later, with its `neighbour_from_frame`.
    """
    box = np.ones((5, 5), np.uint8)
    gone = np.zeros(frame.inverse.shape, bool)
    for neighbour, neighbour_from_frame in neighbours:
        places = reproject(frame.inverse, frame.camera, neighbour.camera, neighbour_from_frame)
        nearest = cv2.dilate(
            np.where(neighbour.inverse > 0, neighbour.inverse, np.float32(1e3)), box
        )
        found = look_up(nearest, places)
        gone |= (found > 0) & (found < 0.94 * places[2] - 0.01)
    seeds = cv2.morphologyEx(gone.view(np.uint8), cv2.MORPH_OPEN, box[:3, :3])
    if not seeds.any():
        return seeds
    _, labels, stats, _ = cv2.connectedComponentsWithStats(seeds)
    large = stats[:, cv2.CC_STAT_AREA] > 0.001 * seeds.size
    body = _spread(
        frame.inverse,
        np.take(large, labels.astype(np.intp)) & (labels > 0),
        _BODY_M * frame.camera.fx,
    )
    # The margin covers the way that the thing goes between two cameras' exposures.
    return cv2.dilate(body.view(np.uint8), box, iterations=2)


@njit(cache=True, nogil=True)
def _spread(inverse: np.ndarray, seeds: np.ndarray, reach_px_at_1m: float) -> np.ndarray:
    """Flood outwards from the seeds over unbroken surface."""
    height, width = inverse.shape
    marked = seeds.copy()
    queue = np.empty((inverse.size, 3), np.int64)
    head = tail = 0
    for v in range(height):
        for u in range(width):
            if seeds[v, u]:
                queue[tail, 0], queue[tail, 1] = v, u
                queue[tail, 2] = int(reach_px_at_1m * inverse[v, u])
                tail += 1
    while head < tail:
        v, u, left = queue[head, 0], queue[head, 1], queue[head, 2]
        head += 1
        for y, x in ((v - 1, u), (v + 1, u), (v, u - 1), (v, u + 1)):
            inside = left > 0 and 0 <= y < height and 0 <= x < width
            if inside and not marked[y, x] and same_surface(inverse[v, u], inverse[y, x]):
                marked[y, x] = True
                queue[tail, 0], queue[tail, 1], queue[tail, 2] = y, x, left - 1
                tail += 1
    return marked
