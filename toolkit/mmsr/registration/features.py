"""Edge features that a thermal picture and a photo share.

Only an edge's orientation is kept, not its sign or its contrast, so nothing is assumed about how
brightness and temperature relate. The two channels are the gradient with its angle doubled: the
first harmonic of the channel features of oriented gradients (CFOG).
"""

import cv2
import numpy as np

_LEAST_EDGE_SHARE = 0.002


def orientation_features(picture: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """2×H×W float32 of an H×W float32 picture: near unit length on edges, 0 where not `valid`."""
    gx, gy = cv2.Scharr(picture, -1, 1, 0), cv2.Scharr(picture, -1, 0, 1)
    if valid is not None:
        valid = cv2.erode(valid.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        gx *= valid
        gy *= valid
    strength = cv2.magnitude(gx, gy)
    mean = cv2.mean(strength, None if valid is None else valid.view(np.uint8))[0]
    features = np.zeros((2, *picture.shape), np.float32)
    if not mean > 1e-6:
        return features
    contrast = 0.5 * _soften(strength) + 0.5 * cv2.blur(strength, (11, 11)) + 0.3 * mean
    inverse = 1 / (strength + 1e-3 * mean)
    for channel, doubled in zip(features, ((gx - gy) * (gx + gy), 2 * gx * gy), strict=True):
        np.divide(_soften(doubled * inverse), contrast, out=channel)
        # Any two streets share a horizon, and any two rooms their uprights.
        channel -= cv2.blur(channel, (11, 11))
        if valid is not None:
            channel *= valid
    return features


def _soften(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (5, 5), 0.8)


def compress_range(thermal: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Float32, linear over most pixels and logarithmic beyond, so that no hot object swamps."""
    step = max(1, min(thermal.shape) // 64)
    sample = thermal[::step, ::step][valid[::step, ::step]].astype(np.float64)
    if not sample.size:
        return np.zeros(thermal.shape, np.float32)
    low, middle, high = np.percentile(sample, [10, 50, 90])
    spread = high - low or np.ptp(sample) or 1.0
    centred = np.where(valid, (thermal - middle) / spread, 0).astype(np.float32)
    return np.asarray(np.arcsinh(centred))


def has_edges(picture: np.ndarray, where: np.ndarray, least_slope: float) -> bool:
    """Whether enough pixels are steeper than both the noise and `least_slope`, in levels a pixel.

    What whole rows or columns share is taken out, since a thermal sensor's stripes are no edges.
    """
    soft = cv2.GaussianBlur(picture.astype(np.float32), (5, 5), 0.7)
    gx, gy = cv2.Sobel(soft, -1, 1, 0, scale=1 / 8), cv2.Sobel(soft, -1, 0, 1, scale=1 / 8)
    power = (gx - np.median(gx, axis=0)) ** 2 + (gy - np.median(gy, axis=1, keepdims=True)) ** 2
    power = power[where > 0]
    if not power.size:
        return False
    # Noise's power is exponential: 1 pixel in 100,000 exceeds 40 times its lower quartile.
    floor = max(40 * np.percentile(power, 25), least_slope**2)
    return bool(np.mean(power > floor) > _LEAST_EDGE_SHARE)
