"""Operations on maps of inverse depth: H×W float32, 1/metres, 0 where unknown.

Parallax and a stereo camera's noise are both even in inverse depth, and a plane is linear in it.
"""

import math

import cv2
import numpy as np
from numba import njit

from mmsr.rig import Camera
from mmsr.rig.lens import project_point


def invert_depth(depth: np.ndarray) -> np.ndarray:
    """Depth to inverse depth, or back."""
    return _reciprocal(np.ascontiguousarray(depth, np.float32))


def reproject(
    inverse: np.ndarray, source: Camera, target: Camera, target_from_source: np.ndarray
) -> np.ndarray:
    """3×H×W: each source pixel's x, y and inverse depth in the target. x is -1e4 if it has none."""
    return _reproject(inverse, source.rays(), target.lens, np.ascontiguousarray(target_from_source))


def look_up(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The picture's nearest values at what `reproject` gave; 0 outside it."""
    return cv2.remap(picture, places[0], places[1], cv2.INTER_NEAREST)


def warp_depth(
    inverse: np.ndarray, source: Camera, target: Camera, target_from_source: np.ndarray
) -> np.ndarray:
    """The same surface as the target camera sees it, nearer points hiding farther ones."""
    step = max(1, int(source.fx / target.fx / 1.4))
    footprint = 0.55 * step * max(target.fx / source.fx, target.fy / source.fy)
    pose = np.ascontiguousarray(target_from_source)
    return _splat(inverse, source.rays(), target.lens, pose, target.shape, step, footprint)


@njit(cache=True, inline="always")
def same_surface(a: float, b: float) -> bool:
    """Whether two neighbouring readings are near enough to have no edge between them."""
    return a > 0 and b > 0 and abs(a - b) < 0.008 + 0.02 * (a + b)


@njit(cache=True, nogil=True, error_model="numpy")
def shrink(inverse: np.ndarray, factor: int) -> np.ndarray:
    """Block means. A block that is cut by an edge takes the surface at its centre."""
    out = np.zeros((inverse.shape[0] // factor, inverse.shape[1] // factor), np.float32)
    for v in range(out.shape[0]):
        for u in range(out.shape[1]):
            centre = inverse[v * factor + factor // 2, u * factor + factor // 2]
            total, count = 0.0, 0
            for y in range(v * factor, (v + 1) * factor):
                for x in range(u * factor, (u + 1) * factor):
                    if same_surface(centre, inverse[y, x]):
                        total += inverse[y, x]
                        count += 1
            if 2 * count >= factor * factor:
                out[v, u] = total / count
    return out


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def oriented_points(inverse: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """H×W×6: each pixel's point and unit normal; zeros at edges, creases and holes."""
    height, width = inverse.shape
    out = np.zeros((height, width, 6), np.float32)
    for v in range(2, height - 2):
        for u in range(2, width - 2):
            w = inverse[v, u]
            left, right, up, down = (
                inverse[v, u - 2],
                inverse[v, u + 2],
                inverse[v - 2, u],
                inverse[v + 2, u],
            )
            if min(w, left, right, up, down) <= 0:
                continue
            if max(abs(left + right - 2 * w), abs(up + down - 2 * w)) > 0.008 + 0.012 * w:
                continue
            x, y = rays[v, u, 0], rays[v, u, 1]
            # A plane n·p = 1 has the inverse depth n·ray, so its slopes are the normal.
            nx = (right - left) / (rays[v, u + 2, 0] - rays[v, u - 2, 0])
            ny = (down - up) / (rays[v + 2, u, 1] - rays[v - 2, u, 1])
            nz = w - nx * x - ny * y
            unit = 1 / math.sqrt(nx * nx + ny * ny + nz * nz)
            out[v, u, 0], out[v, u, 1], out[v, u, 2] = x / w, y / w, 1 / w
            out[v, u, 3], out[v, u, 4], out[v, u, 5] = nx * unit, ny * unit, nz * unit
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def fill_holes(inverse: np.ndarray, widest: int) -> np.ndarray:
    """Bridge gaps of up to `widest` pixels, along rows and then columns, where one surface lies
    on both sides. A gap between two surfaces stays open."""
    out = inverse.copy()
    _bridge_rows(out, widest)
    _bridge_rows(out.T, widest)
    return out


@njit(cache=True, inline="always", error_model="numpy")
def _bridge_rows(inverse: np.ndarray, widest: int) -> None:
    for v in range(inverse.shape[0]):
        last = 0
        for u in range(1, inverse.shape[1]):
            if inverse[v, u] > 0:
                if 1 < u - last <= widest + 1 and same_surface(inverse[v, last], inverse[v, u]):
                    slope = (inverse[v, u] - inverse[v, last]) / (u - last)
                    for x in range(last + 1, u):
                        inverse[v, x] = inverse[v, last] + slope * (x - last)
                last = u


@njit(cache=True, nogil=True, error_model="numpy")
def _reciprocal(values: np.ndarray) -> np.ndarray:
    out = np.empty_like(values)
    for v in range(values.shape[0]):
        for u in range(values.shape[1]):
            out[v, u] = np.float32(1) / values[v, u] if values[v, u] > 0 else np.float32(0)
    return out


@njit(cache=True, inline="always", error_model="numpy")
def _carry(
    lens: np.ndarray, m: np.ndarray, x: float, y: float, inverse: float
) -> tuple[float, float, float]:
    """The pixel of the point on ray (x, y, 1), and its depth there over its depth here."""
    z = m[2, 0] * x + m[2, 1] * y + m[2, 2] + m[2, 3] * inverse
    u, v = project_point(
        lens,
        m[0, 0] * x + m[0, 1] * y + m[0, 2] + m[0, 3] * inverse,
        m[1, 0] * x + m[1, 1] * y + m[1, 2] + m[1, 3] * inverse,
        z,
    )
    return u, v, z


@njit(cache=True, nogil=True, error_model="numpy")
def _reproject(
    inverse: np.ndarray, rays: np.ndarray, lens: np.ndarray, m: np.ndarray
) -> np.ndarray:
    out = np.zeros((3, inverse.shape[0], inverse.shape[1]), np.float32)
    for v in range(inverse.shape[0]):
        for u in range(inverse.shape[1]):
            x, y, ratio = _carry(lens, m, rays[v, u, 0], rays[v, u, 1], inverse[v, u])
            if inverse[v, u] > 0 and abs(x) + abs(y) < 3e4:
                out[0, v, u], out[1, v, u], out[2, v, u] = x, y, inverse[v, u] / ratio
            else:
                out[0, v, u] = -1e4
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def _splat(
    inverse: np.ndarray,
    rays: np.ndarray,
    lens: np.ndarray,
    m: np.ndarray,
    shape: tuple[int, int],
    step: int,
    footprint: float,
) -> np.ndarray:
    out = np.zeros(shape, np.float32)
    height, width = shape
    row = np.empty((3, inverse.shape[1]))
    for v in range(0, inverse.shape[0], step):
        # Projecting a whole row first keeps its divisions out of the branches' way.
        for u in range(0, inverse.shape[1], step):
            x, y, ratio = _carry(lens, m, rays[v, u, 0], rays[v, u, 1], inverse[v, u])
            row[0, u], row[1, u], row[2, u] = x, y, 1 / ratio
        for u in range(0, inverse.shape[1], step):
            x, y, growth = row[0, u], row[1, u], row[2, u]
            if not (inverse[v, u] > 0 and -0.5 < x < width - 0.5 and -0.5 < y < height - 0.5):
                continue
            half, value = max(footprint * min(growth, 3), 0.501), np.float32(inverse[v, u] * growth)
            top, bottom = max(int(y - half + 1), 0), min(int(y + half), height - 1)
            left, right = max(int(x - half + 1), 0), min(int(x + half), width - 1)
            if half < 1:  # 2×2 at most, and a loop of unforeseeable length is slow
                out[top, left] = max(out[top, left], value)
                out[top, right] = max(out[top, right], value)
                out[bottom, left] = max(out[bottom, left], value)
                out[bottom, right] = max(out[bottom, right], value)
                continue
            for i in range(top, bottom + 1):
                for j in range(left, right + 1):
                    out[i, j] = max(out[i, j], value)
    return out
