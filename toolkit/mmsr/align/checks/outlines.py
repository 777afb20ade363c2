"""Checking a guide by way of depth, where strong texture hides the objects in the colour picture.

The guide is right if depth's outlines meet both the thermal edges and the colour picture's seams.
A seam is the line along which one surface's texture breaks off and another's begins.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mmsr.align.checks.thumbnails import outline_picture, shrunk
from mmsr.registration import Refinement, refine
from mmsr.registration.confidence import correlate
from mmsr.registration.features import orientation_features
from mmsr.registration.pyramid import MEDIUM, Level
from mmsr.rig import Camera

_WIDTH = 640
_TEXTURE_LEVELS = 15
"""The range of grey levels within five pixels that counts as texture."""
_IN_PLACE, _ELSEWHERE = 5.0, 7.5
"""The significance that seams need near depth's outlines, and at any other shift."""


@dataclass(frozen=True)
class Seams:
    """A float32 `grey` picture at the size that shows its seams, with its `camera`."""

    grey: np.ndarray
    camera: Camera

    @classmethod
    def of(cls, colour: np.ndarray, visible: Camera) -> "Seams":
        """From the colour camera's own RGB frame. A rendering has seams wherever depth has."""
        grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY).astype(np.float32)
        return cls(*shrunk(grey, visible, math.ceil(visible.size[0] / _WIDTH)))

    @cached_property
    def textured(self) -> bool:
        """Whether strong texture covers most of the picture."""
        soft, box = cv2.GaussianBlur(self.grey, (0, 0), 0.7), np.ones((5, 5), np.uint8)
        return bool(np.median(cv2.morphologyEx(soft, cv2.MORPH_GRADIENT, box)) > _TEXTURE_LEVELS)

    def scores(self, inverse: np.ndarray) -> np.ndarray:
        """The significance of the match with an `outline_picture` of this view, at every shift."""
        outlines, everywhere = orientation_features(inverse), np.ones(inverse.shape, bool)
        return np.fft.fftshift(correlate(Level(MEDIUM, outlines, self._features, everywhere)))

    def offset_rad(self, inverse: np.ndarray, near_rad: float) -> float | None:
        """How far the seams lie from depth's outlines; None if no shift makes them meet."""
        scores = self.scores(outline_picture(inverse))
        near = np.where(_shift_lengths(scores) <= near_rad * self.camera.fx + 1, scores, 0)
        if near.max() > max(_IN_PLACE, 0.85 * scores.max()):
            return self.peak_rad(scores, near.argmax())
        return self.peak_rad(scores, scores.argmax()) if scores.max() > _ELSEWHERE else None

    def peak_rad(self, scores: np.ndarray, peak: np.intp) -> float:
        """The length of the shift at a flat index of `scores`, to a fraction of a pixel."""
        y, x = np.unravel_index(peak, scores.shape)
        weights = cv2.getRectSubPix(scores.astype(np.float32), (3, 3), (int(x), int(y))).clip(0)
        centre = np.average(np.indices((3, 3)).reshape(2, -1) - 1, 1, weights.ravel() ** 2)
        shift = np.subtract((y, x), np.array(scores.shape) // 2) + centre
        return float(np.hypot(*shift)) / self.camera.fx

    @cached_property
    def _features(self) -> np.ndarray:
        """A seam is sharper than most of the texture, so only the finest detail is kept."""
        return orientation_features(self.grey - cv2.GaussianBlur(self.grey, (0, 0), 1))


@dataclass(frozen=True)
class Outlines:
    """The depth behind one pair.

    Attributes:
        inverse: the inverse depth behind the guide's pixels.
        colour, visible: the colour frame and its camera.
        seen_from: gives the inverse depth that any camera in the colour camera's place sees.
    """

    inverse: np.ndarray
    colour: np.ndarray
    visible: Camera
    seen_from: Callable[[Camera], np.ndarray]

    def against(self, thermal: np.ndarray) -> Refinement | None:
        """How far they lie from the thermal edges; None if nothing stands in front of anything."""
        picture, box = outline_picture(self.inverse), np.ones((3, 3), np.uint8)
        steps = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, box) > 0.03 + 0.06 * picture
        if steps.sum() < picture.shape[1]:
            return None
        beside_readings = cv2.dilate((self.inverse > 0).view(np.uint8), box, iterations=3)
        return refine(thermal, picture, beside_readings)


def _shift_lengths(scores: np.ndarray) -> np.ndarray:
    y, x = (np.arange(side) - side // 2 for side in scores.shape)
    return np.hypot(x, y[:, None])
