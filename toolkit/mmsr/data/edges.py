"""Comparing a thermal picture with a visible one by the direction of their edges alone."""

import math

import cv2
import numpy as np

_SIDE = 360


def edge_directions(picture: np.ndarray) -> np.ndarray:
    """H×W×2: each gradient with its angle doubled, near unit length on edges and 0 in noise."""
    soft = cv2.GaussianBlur(picture, (5, 5), 0.7)
    gx, gy = cv2.Sobel(soft, -1, 1, 0), cv2.Sobel(soft, -1, 0, 1)
    xx, yy = gx * gx, gy * gy
    power = xx + yy
    floor = np.float32(max(4 * np.percentile(power[::3, ::3], 75), 0.3 * power.mean(), 1e-12))
    return cv2.merge([(xx - yy) / (power + floor), 2 * gx * gy / (power + floor)])


def edge_agreement(thermal: np.ndarray, colour: np.ndarray) -> float:
    """The correlation, −1 to 1, of the edges of a finite H×W picture and an RGB one of any size.

    Each picture's prevailing direction is taken out first, since any two streets share a horizon.
    """
    factor = math.ceil(max(thermal.shape) / _SIDE)
    size = [math.ceil(side / factor) for side in thermal.shape[::-1]]
    fields = [
        edge_directions(cv2.resize(picture, size, interpolation=cv2.INTER_AREA).astype(np.float32))
        for picture in (thermal, cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY))
    ]
    heat, light = (field - field.mean(axis=(0, 1)) for field in fields)
    return float(np.vdot(heat, light) / (cv2.norm(heat) * cv2.norm(light) + 1e-9))
