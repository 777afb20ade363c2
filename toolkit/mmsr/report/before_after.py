"""A guide before and after its correction, under the thermal picture, for `before_after.html`."""

from dataclasses import dataclass

import cv2
import numpy as np

from mmsr.report.page import false_colour, picture_uri

_NARROWEST, _WIDEST = 480, 1280


@dataclass(frozen=True)
class BeforeAfter:
    """Data URIs of one size: that of the thermal picture, or a whole multiple of a small one's.

    `after` is empty for a pair that was refused.
    """

    thermal: str
    outlines: str
    before: str
    after: str


def before_after(thermal: np.ndarray, before: np.ndarray, after: np.ndarray | None) -> BeforeAfter:
    """The view of an H×W thermal picture and uint8 RGB guides of any size."""
    height, width = thermal.shape
    zoom = min(-(-_NARROWEST // width), _WIDEST / width)
    size = (round(width * zoom), max(1, round(height * zoom)))

    def fitted(picture: np.ndarray) -> np.ndarray:
        shrinks = picture.shape[1] > size[0]
        return cv2.resize(
            picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
        )

    known = np.isfinite(thermal)
    heat = fitted(
        np.where(known, thermal, np.median(thermal[known]) if known.any() else 0).astype(np.float32)
    )
    return BeforeAfter(
        picture_uri(false_colour(heat), max_width=_WIDEST),
        picture_uri(_outlines(heat, max(1.2, 0.6 * zoom)), max_width=_WIDEST, lossless=True),
        picture_uri(fitted(before), max_width=_WIDEST),
        "" if after is None else picture_uri(fitted(after), max_width=_WIDEST),
    )


def _outlines(heat: np.ndarray, blur: float) -> np.ndarray:
    """The strongest edges, green on black."""
    soft = cv2.GaussianBlur(heat, (0, 0), blur)
    gx, gy = cv2.Scharr(soft, -1, 1, 0), cv2.Scharr(soft, -1, 0, 1)
    gain = 200 / (np.percentile(cv2.magnitude(gx, gy), 92) + 1e-12)
    dx, dy = (np.clip(slope * gain, -20000, 20000).astype(np.int16) for slope in (gx, gy))
    edges = cv2.Canny(dx, dy, 140, 200, L2gradient=True)
    return np.dstack([0 * edges, edges, 0 * edges])
