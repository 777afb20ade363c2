"""Edge features that a thermal picture and a photo share.

Only an edge's orientation is kept, not its sign or its contrast, so nothing is assumed about how
brightness and temperature relate. The two channels are the gradient with its angle doubled: the
first harmonic of the channel features of oriented gradients (CFOG).
"""

import cv2
import numpy as np
from numba import njit

_LEAST_EDGE_SHARE = 0.002


def orientation_features(picture: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """2×H×W float32 of an H×W float32 picture: near unit length on edges, 0 where not `valid`."""
    whole = np.ones(picture.shape, np.uint8)
    trusted = whole if valid is None else cv2.erode(valid.view(np.uint8), whole[:3, :3])
    padded = cv2.copyMakeBorder(picture, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)
    planes = _doubled_gradient(padded, trusted)
    features, strength = planes[:2], planes[2]
    mean = cv2.mean(strength, trusted)[0]
    if not mean > 1e-6:
        return np.zeros_like(features)
    spare = cv2.blur(strength, (11, 11))
    for plane in planes:
        cv2.GaussianBlur(plane, (5, 5), 0.8, plane)
    # An edge counts by how it compares with its own, its neighbourhood's and the picture's.
    contrast = cv2.addWeighted(strength, 0.5, spare, 0.5, mean / 2, strength)
    for channel in features:
        channel /= contrast
        # Any two streets share a horizon, and any two rooms their uprights.
        channel -= cv2.blur(channel, (11, 11), spare)
        if valid is not None:
            channel *= trusted
    return features


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _doubled_gradient(padded: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """3×H×W: Scharr's gradient with its angle doubled, and its length."""
    height, width = valid.shape
    planes = np.empty((3, height, width), np.float32)
    corner, side, tiny = np.float32(3), np.float32(10), np.float32(1e-12)
    for y in range(height):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        cosine, sine, length, counts = planes[0, y], planes[1, y], planes[2, y], valid[y]
        for x in range(width):
            falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
            gx = corner * (falling + rising) + side * (row[x + 2] - row[x])
            gy = corner * (falling - rising) + side * (below[x + 1] - above[x + 1])
            strength = np.sqrt(gx * gx + gy * gy)
            weight = np.float32(counts[x]) / (strength + tiny)
            cosine[x], sine[x] = (gx * gx - gy * gy) * weight, (gx * gy + gx * gy) * weight
            length[x] = strength * np.float32(counts[x])
    return planes


def compress_range(thermal: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Float32, linear over most pixels and logarithmic beyond, so that no hot object swamps."""
    step = max(1, min(thermal.shape) // 64)
    sample = thermal[::step, ::step][valid[::step, ::step]].astype(np.float64)
    if not sample.size:
        return np.zeros(thermal.shape, np.float32)
    low, middle, high = np.percentile(sample, [10, 50, 90])
    spread = high - low or np.ptp(sample) or 1.0
    exact = np.result_type(thermal, np.float32)
    centred = ((thermal - exact.type(middle)) / exact.type(spread)).astype(np.float32, copy=False)
    centred[~valid] = 0
    return np.asarray(np.arcsinh(centred, out=centred))


def has_edges(picture: np.ndarray, where: np.ndarray, least_slope: float) -> bool:
    """Whether enough pixels are steeper than both the noise and `least_slope`, in levels a pixel.

    What whole rows or columns share is taken out, since a thermal sensor's stripes are no edges.
    """
    soft = cv2.GaussianBlur(picture.astype(np.float32), (5, 5), 0.7)
    gx, gy = cv2.Sobel(soft, -1, 1, 0, scale=1 / 8), cv2.Sobel(soft, -1, 0, 1, scale=1 / 8)
    gx, gy = gx * (where > 0), gy * (where > 0)  # or a mask's border would pass for a stripe
    power = (gx - np.median(gx, axis=0)) ** 2 + (gy - np.median(gy, axis=1, keepdims=True)) ** 2
    power = power[where > 0]
    if not power.size:
        return False
    # Noise's power is exponential: 1 pixel in 100,000 exceeds 40 times its lower quartile.
    floor = max(40 * np.percentile(power, 25), least_slope**2)
    return bool(np.mean(power > floor) > _LEAST_EDGE_SHARE)
