"""Exact ray tracing of boxes, balls and upright cylinders.

A solid is the row `kind, x, y, z, half width, half height, half depth, yaw`. The world's y points
down, as a level camera's does.
"""

import math

import numpy as np
from numba import njit

ROOM, BOX, BALL, CYLINDER = range(4)
_TILE = 16


@njit(cache=True, inline="always", fastmath=True, error_model="numpy")
def _hit(
    solid: np.ndarray, ox: float, oy: float, oz: float, dx: float, dy: float, dz: float
) -> float:
    """The length along a ray, given in the solid's frame, to its surface; 1e9 for a miss."""
    kind, hx, hy, hz = solid[0], solid[4], solid[5], solid[6]
    ix, iy, iz = 1 / (dx + 1e-12), 1 / (dy + 1e-12), 1 / (dz + 1e-12)
    near, far = -oy * iy - hy * abs(iy), -oy * iy + hy * abs(iy)
    if kind <= BOX:
        near = max(near, -ox * ix - hx * abs(ix), -oz * iz - hz * abs(iz))
        far = min(far, -ox * ix + hx * abs(ix), -oz * iz + hz * abs(iz))
        if kind == ROOM:
            return far
    else:
        round_y = 1.0 if kind == BALL else 0.0
        a = dx * dx + dz * dz + round_y * dy * dy
        b = ox * dx + oz * dz + round_y * oy * dy
        gap = b * b - a * (ox * ox + oz * oz + round_y * oy * oy - hx * hx)
        if gap < 0:
            return 1e9
        near, far = max(near, (-b - math.sqrt(gap)) / a), min(far, (-b + math.sqrt(gap)) / a)
    return near if 0 < near <= far else 1e9


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def trace(solids: np.ndarray, rays: np.ndarray, world_from_camera: np.ndarray) -> np.ndarray:
    """Cast H×W×3 rays whose z is 1.

    Returns 6×H×W: depth, the solid's index, two surface coordinates in metres, the cosine to the
    ray, and the cosine to the light.
    """
    height, width = rays.shape[:2]
    out = np.zeros((6, height, width), np.float32)
    m = world_from_camera
    count = len(solids)
    local = np.empty((count, 9))  # cos, sin, the camera in the solid's frame, and the reverse
    for s in range(count):
        c, n = math.cos(solids[s, 7]), math.sin(solids[s, 7])
        x, y, z = m[0, 3] - solids[s, 1], m[1, 3] - solids[s, 2], m[2, 3] - solids[s, 3]
        local[s, 0], local[s, 1] = c, n
        local[s, 2], local[s, 3], local[s, 4] = c * x - n * z, y, n * x + c * z
        for axis in range(3):
            local[s, 5 + axis] = -(m[0, axis] * x + m[1, axis] * y + m[2, axis] * z)
        local[s, 8] = math.sqrt(solids[s, 4] ** 2 + solids[s, 5] ** 2 + solids[s, 6] ** 2)
    nearby = np.empty(count, np.int64)
    for top in range(0, height, _TILE):
        for left in range(0, width, _TILE):
            bottom, right = min(top + _TILE, height), min(left + _TILE, width)
            x0, y0, x1, y1 = 1e9, 1e9, -1e9, -1e9
            for v in range(top, bottom):
                for u in range(left, right):
                    x0, x1 = min(x0, rays[v, u, 0]), max(x1, rays[v, u, 0])
                    y0, y1 = min(y0, rays[v, u, 1]), max(y1, rays[v, u, 1])
            found = 0
            for s in range(count):  # keep the solids whose bounding ball meets the tile's pyramid
                x, y, z, radius = local[s, 5], local[s, 6], local[s, 7], local[s, 8]
                outside = max(
                    (x0 * z - x) / math.sqrt(1 + x0 * x0),
                    (x - x1 * z) / math.sqrt(1 + x1 * x1),
                    (y0 * z - y) / math.sqrt(1 + y0 * y0),
                    (y - y1 * z) / math.sqrt(1 + y1 * y1),
                )
                if outside < radius:
                    nearby[found] = s
                    found += 1
            for v in range(top, bottom):
                for u in range(left, right):
                    x, y = rays[v, u, 0], rays[v, u, 1]
                    dx = m[0, 0] * x + m[0, 1] * y + m[0, 2]
                    dy = m[1, 0] * x + m[1, 1] * y + m[1, 2]
                    dz = m[2, 0] * x + m[2, 1] * y + m[2, 2]
                    depth, best = 1e9, 0
                    for k in range(found):
                        s = nearby[k]
                        c, n = local[s, 0], local[s, 1]
                        ox, oy, oz = local[s, 2], local[s, 3], local[s, 4]
                        t = _hit(solids[s], ox, oy, oz, c * dx - n * dz, dy, n * dx + c * dz)
                        if t < depth:
                            depth, best = t, s
                    c, n = local[best, 0], local[best, 1]
                    dx, dz = c * dx - n * dz, n * dx + c * dz
                    x = local[best, 2] + depth * dx
                    y = local[best, 3] + depth * dy
                    z = local[best, 4] + depth * dz
                    kind = solids[best, 0]
                    nx, ny, nz = x / solids[best, 4], y / solids[best, 5], z / solids[best, 6]
                    if kind != BALL and abs(ny) > 0.99999:
                        nx, nz, a, b = 0.0, 0.0, x, z
                    elif kind > BOX:
                        ny, a, b = ny if kind == BALL else 0.0, x, y
                    elif abs(nx) > abs(nz):
                        ny, nz, a, b = 0.0, 0.0, z, y
                    else:
                        nx, ny, a, b = 0.0, 0.0, x, y
                    out[0, v, u], out[1, v, u], out[2, v, u], out[3, v, u] = depth, best, a, b
                    length = math.sqrt(dx * dx + dy * dy + dz * dz)
                    out[4, v, u] = abs(nx * dx + ny * dy + nz * dz) / length
                    out[5, v, u] = abs(0.3 * nx + 0.8 * ny + 0.52 * nz)
    return out
