"""Maps between pixel grids. Pixel centres are at whole numbers, and a size is (width, height)."""

from dataclasses import dataclass

import cv2
import numpy as np

Size = tuple[int, int]


def size_of(picture: np.ndarray) -> Size:
    """The width and height of an H×W or H×W×channels array."""
    return picture.shape[1], picture.shape[0]


def rescaling(source: Size, target: Size) -> np.ndarray:
    """The 3×3 map between two grids that cover the same view."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def translation(x: float, y: float) -> np.ndarray:
    """The 3×3 map that adds (x, y)."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def pixel_grid(size: Size) -> np.ndarray:
    """H×W×2 float32: each pixel's own (x, y)."""
    grid = np.empty((size[1], size[0], 2), np.float32)
    grid[..., 0] = np.arange(size[0])
    grid[..., 1] = np.arange(size[1])[:, None]
    return grid


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points of shape …×2 through a 3×3 map."""
    return cv2.perspectiveTransform(points.reshape(1, -1, 2), homography).reshape(points.shape)


def inside(xy: np.ndarray, size: Size) -> np.ndarray:
    """Which of H×W×2 points fall on a picture of that size."""
    return cv2.inRange(xy, (-0.501, -0.501), (size[0] - 0.499, size[1] - 0.499)) > 0


def magnification(homography: np.ndarray, size: Size) -> float:
    """How many target pixels a source pixel spans, at the middle of a source of that size."""
    at = project(homography, np.divide(size, 2) + np.array([[0.0, 0], [1, 0], [0, 1]]))
    return float(np.sqrt(abs(np.linalg.det(at[1:] - at[0]))))


def distance_px(first: np.ndarray, second: np.ndarray, size: Size) -> float:
    """How far apart two maps put the pixels of a source of that size: the mean, in its pixels."""
    points = project(rescaling((4, 4), size), pixel_grid((4, 4)).astype(np.float64))
    back = project(np.linalg.solve(first, second), points)
    return float(np.linalg.norm(back - points, axis=-1).mean())


@dataclass(frozen=True)
class Mapping:
    """From a thermal picture to a photo: a smooth field of shifts, then a homography.

    Attributes:
        size: of the thermal picture.
        homography: 3×3, from thermal pixels to the photo's.
        field: h×w×2 float32, in thermal pixels, on a coarse grid over the thermal picture.
    """

    size: Size
    homography: np.ndarray
    field: np.ndarray | None = None

    def coordinates(self, grid: Size, then: np.ndarray | None = None) -> np.ndarray:
        """H×W×2 float32: where each pixel of a `grid` over the thermal picture is in the photo.

        `then` is a further 3×3 map, such as to a smaller copy of the photo.
        """
        points = pixel_grid(grid)
        if self.field is not None:
            field = self.field * np.divide(grid, self.size).astype(np.float32)
            points += cv2.resize(field, grid, interpolation=cv2.INTER_LINEAR)
        matrix = self.homography @ rescaling(grid, self.size)
        return project(matrix if then is None else then @ matrix, points)


def resample(
    picture: np.ndarray, xy: np.ndarray, interpolation: int, size: Size | None = None
) -> np.ndarray:
    """A picture of any type and number of channels at H×W×2 places, with its border continued.

    With a `size`, to which `xy` then refers, it is first shrunk so that it does not alias.
    """
    if interpolation == cv2.INTER_NEAREST:
        x, y = (
            np.rint(xy[..., i]).astype(int).clip(0, n - 1) for i, n in enumerate(size_of(picture))
        )
        return np.asarray(picture[y, x])
    if picture.ndim == 3 and picture.shape[2] not in (3, 4):
        planes = picture.transpose(2, 0, 1)
        return np.dstack([resample(one, xy, interpolation, size) for one in planes])
    if picture.dtype == bool:
        return resample(picture.view(np.uint8) * np.uint8(255), xy, interpolation, size) > 200
    native = picture.dtype in (np.uint8, np.uint16, np.float32)
    values = picture if native else picture.astype(np.float32)
    if size is not None and size != size_of(values):
        values = cv2.resize(values, size, interpolation=cv2.INTER_AREA)
    values = cv2.remap(values, xy, None, interpolation, borderMode=cv2.BORDER_REPLICATE)
    if not native and picture.dtype.kind != "f":
        values = np.rint(values).clip(picture.min(), picture.max())
    return values.astype(picture.dtype, copy=False)
