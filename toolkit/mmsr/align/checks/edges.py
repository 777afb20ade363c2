"""A pair's error without ground truth, from where the edges of its two pictures lie.

Only the direction of edges is compared. It survives any change of contrast, so nothing is assumed
about how brightness and temperature relate.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mmsr.align.frames import filled
from mmsr.data.edges import edge_directions

_WIDTH = 360
_TILES = (3, 4)
_TILE_REACH = 6
_BOX = np.ones((3, 3), np.uint8)
_LEAST_EDGE_SHARE = 0.002


@dataclass(frozen=True)
class EdgeMatch:
    """What the edges of a pair show.

    Attributes:
        shifts: N×4, in thermal pixels: the x and y of each part of the picture whose edges match
            beyond doubt, and how far the guide lies from the thermal there.
        tiles_px: 3×4, the length of each tile's own shift; NaN where it has none.
        unrelated: both pictures have edges, and no small shift makes them meet.
    """

    shifts: np.ndarray
    tiles_px: np.ndarray
    unrelated: bool = False

    @property
    def error_px(self) -> float | None:
        """The median shift; None if there is none."""
        return float(np.median(np.hypot(*self.shifts[:, 2:].T))) if len(self.shifts) else None

    def confirmed(self, limit_px: float, shape: tuple[int, ...]) -> np.ndarray:
        """A bool mask of `shape`: the tiles whose edges meet within the limit.

        Where no tile has a shift of its own, none can be told from another, and all count.
        """
        within = ((self.tiles_px <= limit_px) | np.isnan(self.tiles_px).all()).view(np.uint8)
        return cv2.resize(within, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0


def upper_quartile_px(shifts: Iterable[Sequence[float]]) -> float:
    """The length that three quarters of the tiles' shifts, of one pair or many, are within."""
    return float(np.percentile([math.hypot(*shift[2:]) for shift in shifts] or [0], 75))


def compare_edges(thermal: np.ndarray, colour: np.ndarray, seen: np.ndarray) -> EdgeMatch:
    """Match the edges of a thermal picture and of a guide, which counts only where `seen`."""
    factor = math.ceil(thermal.shape[1] / _WIDTH)
    size = (thermal.shape[1] // factor, thermal.shape[0] // factor)
    heat, grey, covered = (
        cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        for picture in (
            filled(thermal),
            cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY),
            seen.view(np.uint8) * np.uint8(255),
        )
    )
    trusted = cv2.erode((covered > 200).view(np.uint8), _BOX, iterations=2)
    edges = edge_directions(heat)
    guide = cv2.copyTo(edge_directions(grey.astype(np.float32)), trusted)
    perfect = cv2.norm(edges) * cv2.norm(guide)

    scores = _correlation(edges, guide)
    near = _middle(scores, size[0] // 10)
    overall = _clear_peak(near, perfect, 0.1)
    start = np.zeros(2, int) if overall is None else np.round(overall).astype(int)
    tiles, matched = _tile_shifts(edges, guide, start)
    pixel = np.tile(np.divide(thermal.shape[::-1], size), 2)
    tiles_px = np.linalg.norm((tiles * pixel)[..., 2:], axis=-1)
    shifts = tiles[np.isfinite(tiles_px)]
    if len(shifts) < 3:
        shifts = np.reshape([] if overall is None else [*np.divide(size, 2), *overall], (-1, 4))
    # A chessboard that is two squares off matches too, but less well than in its true place.
    # Tiles may together beat a faint peak elsewhere, as under parallax, but not a strong one.
    here = _middle(np.roll(scores, -start[::-1], (0, 1)), _TILE_REACH).max()
    if len(shifts) and max(here, min(matched, 0.2 * perfect)) >= scores.max():
        return EdgeMatch(shifts * pixel, tiles_px)
    # Lone straight edges can meet, and yet leave the shift along them open.
    meeting = _middle(scores, 1).max() > max(0.3 * perfect, 0.98 * scores.max())
    count = float(thermal.dtype.kind in "iu")
    unrelated = not meeting and _has_edges(heat, trusted, count) and _has_edges(grey, trusted, 3)
    return EdgeMatch(np.zeros((0, 4)), np.full(_TILES, np.nan), unrelated)


def _has_edges(picture: np.ndarray, where: np.ndarray, least_slope: float) -> bool:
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


def _correlation(edges: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """The whole pictures' score for each shift of up to a third of the width, with 0 mid-array."""
    reach = edges.shape[1] // 3
    rows, columns = (cv2.getOptimalDFTSize(side + reach) for side in edges.shape[:2])
    below, beside = rows - edges.shape[0], columns - edges.shape[1]
    a, b = (
        cv2.dft(cv2.copyMakeBorder(field, 0, below, 0, beside, cv2.BORDER_CONSTANT))
        for field in (guide, edges)
    )
    scores = cv2.idft(cv2.mulSpectrums(a, b, 0, conjB=True), flags=cv2.DFT_SCALE)[..., 0]
    shifts = np.arange(-reach, reach + 1)
    return np.asarray(scores[shifts][:, shifts])


def _middle(scores: np.ndarray, reach: int) -> np.ndarray:
    span = slice(len(scores) // 2 - reach, len(scores) // 2 + reach + 1)
    return scores[span, span]


def _tile_shifts(
    edges: np.ndarray, guide: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, float]:
    """3×4×4, each tile's middle and shift or NaN, and the total score of those near `start`.

    A tile with no match there is looked for further off, or the worst parts would not count.
    """
    wide = max(edges.shape[1] // 14, _TILE_REACH)
    margin = wide + int(np.abs(start).max())
    padded = cv2.copyMakeBorder(guide, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    height, width = edges.shape[0] // _TILES[0], edges.shape[1] // _TILES[1]
    tiles, total = np.full((*_TILES, 4), np.nan), 0.0
    for row, column in np.ndindex(_TILES):
        top, left = row * height, column * width
        tile = edges[top : top + height, left : left + width]
        for reach in (_TILE_REACH, wide):
            x, y = np.array([left, top]) + start + margin - reach
            around = padded[y : y + height + 2 * reach, x : x + width + 2 * reach]
            scores = cv2.matchTemplate(around, tile, cv2.TM_CCORR)
            # The norm of one tile's worth of guide, so that a wider search is no stricter.
            guide_norm = cv2.norm(around) * (width + 2 * _TILE_REACH) / around.shape[1]
            if (shift := _clear_peak(scores, cv2.norm(tile) * guide_norm, 0.2)) is not None:
                tiles[row, column] = [left + width / 2, top + height / 2, *(shift + start)]
                total += float(scores.max()) * (reach == _TILE_REACH)
                break
    return tiles, total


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
