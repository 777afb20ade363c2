"""Line and dot charts, which matplotlib draws into a page."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

_COLOURS = [to_hex(colormaps[name](i)) for name in ("tab10", "Dark2") for i in range(8)]
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mmsr",
    "text.parse_math": False,
    "font.size": 9,
}


@dataclass(frozen=True)
class Series:
    """Points joined by a line, or drawn as `dots`. Its `key`, else its label, sets its colour."""

    label: str
    x: np.ndarray
    y: np.ndarray
    dots: bool = False
    key: str = ""


@dataclass(frozen=True)
class Chart:
    """Series on shared axes. Charts with the same `keys` give each of them the same colour."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    equal_axes: bool = False
    from_zero: bool = False
    log_x: bool = False
    keys: Sequence[str] = ()

    def coloured(self) -> list[tuple[Series, str]]:
        """Each series with its colour."""
        own = [series.key or series.label for series in self.series]
        colours = dict(zip(dict.fromkeys([*self.keys, *own]), cycle(_COLOURS), strict=False))
        return [(series, colours[key]) for series, key in zip(self.series, own, strict=True)]

    @rc_context(_STYLE)
    def svg(self) -> str:
        """The `<svg>` element, in which matplotlib has escaped all text."""
        figure, text = Figure((5.6, 3.2)), io.StringIO()
        axes = figure.add_axes((0.13, 0.14, 0.85, 0.82), xlabel=self.x_label, ylabel=self.y_label)
        for series, colour in self.coloured():
            style, many = "o" if series.dots else "-", series.dots and len(series.x) >= 200
            axes.plot(series.x, series.y, style, color=colour, ms=1 if many else 4, rasterized=many)
        if self.from_zero:
            axes.axhline(0, color="0.6", linewidth=0.8)
        if self.equal_axes:
            axes.set_aspect("equal", "datalim")
        if self.log_x:
            axes.set_xscale("log", subs=(2, 5))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("{x:g}")
            axes.tick_params(axis="x", which="minor", length=3.5, pad=3.5)
        elif all((series.x % 1 == 0).all() for series in self.series):
            axes.locator_params("x", integer=True)
        axes.grid(color="0.92")
        figure.savefig(text, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
        return "<svg" + text.getvalue().partition("<svg")[2]
