"""Line and dot charts, as the `chart` macro of `charts.html` draws them in SVG.

Drawing one with matplotlib takes as long as aligning a second of video.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.ticker import MaxNLocator

_SIZE = np.array([480, 250])


@dataclass(frozen=True)
class Series:
    """Points joined by a line, or drawn as `dots`."""

    label: str
    x: np.ndarray
    y: np.ndarray
    dots: bool = False


@dataclass(frozen=True)
class Chart:
    """Series on shared axes. `from_zero` makes the y axis include 0."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    equal_axes: bool = False
    from_zero: bool = False

    def points(self, series: Series) -> list[list[float]]:
        """A series in the drawing's own units, with y downwards."""
        share = (np.column_stack([series.x, series.y]) - self._limits[0]) / np.ptp(self._limits, 0)
        return (np.abs([0, 1] - share) * _SIZE).round(1).tolist()

    def ticks(self, axis: int) -> list[tuple[float, str]]:
        """The places and labels of round values on the x (0) or y (1) axis."""
        low, high = self._limits[:, axis]
        values = [v for v in MaxNLocator(6).tick_values(low, high) if low <= v <= high]
        return [
            (round(abs(axis - (v - low) / (high - low)) * _SIZE[axis], 1), f"{round(v, 9) + 0:g}")
            for v in values
        ]

    @cached_property
    def _limits(self) -> np.ndarray:
        points = np.vstack([np.column_stack([series.x, series.y]) for series in self.series])
        if self.from_zero:
            points = np.vstack([points, [points[0, 0], 0]])
        half = np.maximum(0.55 * np.ptp(points, axis=0), 1e-3)
        if self.equal_axes:
            half = (half / _SIZE).max() * _SIZE
        return (points.min(axis=0) + points.max(axis=0)) / 2 + np.array([-half, half])
