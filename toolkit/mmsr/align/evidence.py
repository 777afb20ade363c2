"""A pair's error without ground truth, from where the edges of its two pictures lie.

Only the direction of edges is compared. It survives any change of contrast, so nothing is assumed
about how brightness and temperature relate.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mmsr.align.missing import filled
from mmsr.data.edges import edge_directions

_WIDTH = 360
_TILES = (3, 4)
_TILE_REACH = 6
_BOX = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Evidence:
    """N×4 `shifts`, in thermal pixels: the x and y of each part of the picture whose edges match
    beyond doubt, and how far the guide lies from the thermal there. `agreement` is the edges'
    correlation with no shift, 0 to 1."""

    shifts: np.ndarray
    agreement: float

    @property
    def error_px(self) -> float | None:
        """The median shift; None if the pictures share too few edges to tell."""
        return float(np.median(np.hypot(*self.shifts[:, 2:].T))) if len(self.shifts) else None


def weigh_evidence(thermal: np.ndarray, colour: np.ndarray, seen: np.ndarray) -> Evidence:
    """Match the edges of a thermal picture and of a guide, which counts only where `seen`."""
    factor = math.ceil(thermal.shape[1] / _WIDTH)
    size = (thermal.shape[1] // factor, thermal.shape[0] // factor)
    pixel = np.divide(thermal.shape[::-1], size)
    heat, grey, covered = (
        cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        for picture in (
            filled(thermal),
            cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY),
            seen.view(np.uint8) * np.uint8(255),
        )
    )
    trusted = cv2.erode((covered > 200).view(np.uint8), _BOX, iterations=2)
    edges, guide = edge_directions(heat), edge_directions(grey.astype(np.float32))
    guide = cv2.copyTo(guide, trusted)
    agreement = float(np.vdot(edges, guide) / (cv2.norm(edges) * cv2.norm(guide) + 1e-9))

    overall = _overall_shift(edges, guide)
    start = np.zeros(2, int) if overall is None else np.round(overall).astype(int)
    margin = _TILE_REACH + int(np.abs(start).max())
    padded = cv2.copyMakeBorder(guide, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    height, width = size[1] // _TILES[0], size[0] // _TILES[1]
    shifts = []
    for row, column in np.ndindex(_TILES):
        top, left = row * height, column * width
        x, y = np.array([left, top]) + start + margin - _TILE_REACH
        around = padded[y : y + height + 2 * _TILE_REACH, x : x + width + 2 * _TILE_REACH]
        tile = edges[top : top + height, left : left + width]
        scores = cv2.matchTemplate(around, tile, cv2.TM_CCORR)
        shift = _clear_peak(scores, cv2.norm(tile) * cv2.norm(around), 0.2)
        if shift is not None:
            shifts.append([left + width / 2, top + height / 2, *(shift + start)])
    if len(shifts) < 3:
        shifts = [] if overall is None else [[size[0] / 2, size[1] / 2, *overall]]
    return Evidence(np.reshape(shifts, (-1, 4)) * np.tile(pixel, 2), agreement)


def _overall_shift(edges: np.ndarray, guide: np.ndarray) -> np.ndarray | None:
    """The whole picture's shift, looked for up to a tenth of its width away."""
    reach = edges.shape[1] // 10
    rows, columns = (cv2.getOptimalDFTSize(side + reach) for side in edges.shape[:2])
    below, beside = rows - edges.shape[0], columns - edges.shape[1]
    a, b = (
        cv2.dft(cv2.copyMakeBorder(field, 0, below, 0, beside, cv2.BORDER_CONSTANT))
        for field in (guide, edges)
    )
    scores = cv2.idft(cv2.mulSpectrums(a, b, 0, conjB=True), flags=cv2.DFT_SCALE)[..., 0]
    near = np.arange(-reach, reach + 1)
    return _clear_peak(scores[near][:, near], cv2.norm(edges) * cv2.norm(guide), 0.1)


def _clear_peak(scores: np.ndarray, perfect: float, least: float) -> np.ndarray | None:
    """The sub-pixel place of the highest score, from the centre, unless another place rivals it.

    A lone straight edge gives a ridge and a repeating pattern several peaks; neither is evidence.
    """
    _, best, _, (x, y) = cv2.minMaxLoc(scores)
    if not (0 < x < scores.shape[1] - 1 and 0 < y < scores.shape[0] - 1):
        return None
    others = scores.copy()
    others[max(y - 3, 0) : y + 4, max(x - 3, 0) : x + 4] = 0
    if best <= least * perfect or others.max() > 0.8 * best:
        return None
    patch = scores[y - 1 : y + 2, x - 1 : x + 2].astype(np.float64)
    slope = np.array([patch[1, 2] - patch[1, 0], patch[2, 1] - patch[0, 1]]) / 2
    mixed = (patch[0, 0] + patch[2, 2] - patch[0, 2] - patch[2, 0]) / 4
    bend = [[np.diff(patch[1], 2)[0], mixed], [mixed, np.diff(patch[:, 1], 2)[0]]]
    nudge = np.clip(np.linalg.lstsq(bend, -slope)[0], -1, 1)
    return np.array([x, y]) + nudge - np.array(scores.shape[::-1]) // 2
