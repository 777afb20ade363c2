"""Finding a board in one image: grey or false colour, 8 or 16 bits, either contrast."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from mmsr.calibrate.detection.charuco import charuco_corners
from mmsr.calibrate.detection.completion import completions
from mmsr.calibrate.detection.features import blob_features, corner_features
from mmsr.calibrate.detection.lattice import Grid, extent, grid_of, lattices, place_board
from mmsr.rig.board import Board

_SMALLEST, _WIDEST = 16, 1400
_CHESS_REACH, _BLURRED_MARKERS_REACH = 0.7, 0.4
_COMPLETED, _STRAYS = 4, 2


@dataclass(frozen=True)
class Detection:
    """The approximate N×2 `pixels` of a board's points, or None if it was not found.

    `reach` is the radius, in pitches, within which the pattern is symmetric about each point.
    `channel` is its index in `grey_channels`. `other_grid` is the size of a grid found instead.

    The hidden corners of a ChArUco board are NaN. A partial view may fit several printed layouts,
    so `layouts` holds the pixels for each.
    """

    pixels: np.ndarray | None
    reach: float = 0.0
    channel: int = 0
    other_grid: tuple[int, int] | None = None
    layouts: dict[int, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class _Part:
    """A grid found in `grey`, which is one channel of the image downscaled by `zoom`."""

    grid: Grid
    radius_px: float
    grey: np.ndarray
    channel: int
    zoom: int

    def place(self, board: Board) -> Detection | None:
        if (pixels := place_board(self.grid, board)) is None:
            return None
        reach = (
            _CHESS_REACH if board.kind == "chess" else _blob_reach(pixels, self.radius_px, board)
        )
        return Detection(pixels * self.zoom, reach, self.channel)


def grey_channels(picture: np.ndarray) -> Iterator[np.ndarray]:
    """Float32 images to search: brightness, then two measures of hue for false-colour palettes."""
    values = picture.astype(np.float32)
    values = np.nan_to_num(values) if picture.dtype.kind == "f" else values
    if values.ndim == 2:
        yield values
    else:
        yield cv2.cvtColor(values[..., :3], cv2.COLOR_RGB2GRAY)
        yield values[..., 0] - values[..., 2]
        yield _rainbow_position(values[..., :3])


def _rainbow_position(colours: np.ndarray) -> np.ndarray:
    """The position along a rainbow palette: hue from blue to red, extended into its dark ends."""
    hue, _, value = cv2.split(cv2.cvtColor(colours, cv2.COLOR_RGB2HSV))
    from_green = 180 - (hue + 60) % 360
    return from_green * (1.5 - 0.5 * value / max(float(value.max()), 1e-9))


def detect_board(picture: np.ndarray, board: Board) -> Detection:
    """Look for the board in an H×W or RGB image."""
    return (_detect_charuco if board.kind == "charuco" else _detect_grid)(picture, board)


def in_one_layout(views: dict[str, Detection]) -> dict[str, Detection]:
    """Give all views of a ChArUco board the layout that fits most of them."""
    counts = Counter(layout for view in views.values() for layout in view.layouts)
    usual = max(sorted(counts), key=counts.__getitem__, default=0)
    return {
        shot: replace(view, pixels=view.layouts.get(usual, view.pixels))
        for shot, view in views.items()
    }


def _search_images(picture: np.ndarray) -> Iterator[tuple[int, np.ndarray, int]]:
    """Each of `grey_channels` as its index, a downscaled copy, and the downscaling factor.

    There are none if the copies would be too narrow to show a board.
    """
    for channel, grey in enumerate(grey_channels(picture)):
        zoom = 1
        while max(grey.shape) > _WIDEST:
            grey, zoom = cv2.pyrDown(grey), zoom * 2
        if min(grey.shape) < _SMALLEST:
            return
        yield channel, grey - grey.mean(), zoom


def _detect_charuco(picture: np.ndarray, board: Board) -> Detection:
    """Find the board by its markers or, if they are too small to read, as a whole chessboard."""
    for channel, grey, zoom in _search_images(picture):
        if corners := charuco_corners(grey, board):
            layouts = {layout: pixels * zoom for layout, pixels in corners.layouts.items()}
            return Detection(layouts[min(layouts)], corners.reach, channel, layouts=layouts)
    plain = _detect_grid(picture, Board("chess", board.columns - 1, board.rows - 1))
    squares = plain.other_grid and (plain.other_grid[0] + 1, plain.other_grid[1] + 1)
    return replace(plain, reach=_BLURRED_MARKERS_REACH, other_grid=squares)


def _detect_grid(picture: np.ndarray, board: Board) -> Detection:
    find = corner_features if board.kind == "chess" else blob_features
    parts: list[_Part] = []
    for channel, grey, zoom in _search_images(picture):
        for features in find(grey):
            for lattice in lattices(features):
                radius_px = float(np.median(features.signature[list(lattice.values())].real))
                parts.append(_Part(grid_of(features, lattice), radius_px, grey, channel, zoom))
                if found := parts[-1].place(board):
                    return found
    parts.sort(key=lambda part: -len(part.grid))
    if board.kind != "chess":
        parts = [
            replace(part, grid=grid, radius_px=radius_px)
            for part in parts[:_COMPLETED]
            for grid, radius_px in completions(part.grey, part.grid)
        ] + parts
    if not parts:
        return Detection(None)
    largest = max(parts, key=lambda part: len(part.grid))
    # Only the largest grid can be the board: the gaps between its blobs make a smaller one.
    found = largest.place(board) if len(largest.grid) <= len(board.points) + _STRAYS else None
    return found or Detection(None, other_grid=extent(largest.grid))


def _blob_reach(pixels: np.ndarray, radius_px: float, board: Board) -> float:
    """A radius in pitches that covers a blob, but not its neighbours or the board's edge."""
    area = cv2.contourArea(cv2.convexHull(pixels.astype(np.float32)))
    pitch = np.sqrt(area / cv2.contourArea(cv2.convexHull(board.cells.astype(np.float32))))
    radius = radius_px * (1.25 if board.kind == "holes" else 1.0)
    return float(min((1.2 * radius + 2.5) / pitch, 0.7 if board.kind == "acircles" else 0.5))
