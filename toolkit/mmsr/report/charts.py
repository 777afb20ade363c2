"""Line and scatter charts, drawn by matplotlib as SVG for a page or as a figure for print."""

import io
import math
import textwrap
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
    "font.size": 10.5,
}
PRINT_STYLE: Any = {"pdf.fonttype": 42, "text.parse_math": False, "font.size": 8}
"""Publishers refuse the Type 3 fonts that matplotlib embeds by default."""
_MARKERS, _DASHES = "osD^vPX<>p*", ("-", "--", "-.", ":")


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
        figure, text = self._draw(5.6, _STYLE["font.size"]), io.StringIO()
        figure.savefig(text, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
        return "<svg" + text.getvalue().partition("<svg")[2]

    @rc_context(PRINT_STYLE)
    def for_print(self) -> Figure:
        """A figure as wide as one column of an article. Save it under `PRINT_STYLE`."""
        return self._draw(3.3, PRINT_STYLE["font.size"])

    def _draw(self, width_in: float, points: float) -> Figure:
        """Draw the chart with its legend below the axes. The figure grows to fit the legend."""
        em = points / 72
        letters = int(width_in / em / 0.6)
        labels = [textwrap.fill(each.label, letters - 8) for each in self.series if each.label]
        across = max(1, letters // (max(map(len, labels), default=0) + 7))
        lines = math.ceil(len(labels) / across) + sum(label.count("\n") for label in labels)
        below, plot = (4.1 + 1.5 * lines) * em, 0.5 * width_in
        figure = Figure((width_in, height := below + plot + 1.4 * em))
        axes, handles = figure.add_subplot(xlabel=self.x_label, ylabel=self.y_label), []
        for series, colour in self.coloured():
            at, many = _COLOURS.index(colour), series.dots and len(series.x) >= 200
            style = _MARKERS[at % len(_MARKERS)] if series.dots else _DASHES[at // 4]
            size = 1 if many else 4 if len(series.x) > 1 else 0.7 * points
            drawn = axes.plot(series.x, series.y, style, color=colour, ms=size, rasterized=many)
            handles += drawn if series.label else []
        if labels:
            spacing: Any = {"borderpad": 0, "labelspacing": 0.3, "columnspacing": 1}
            legend = figure.legend(
                handles,
                ["-"] * len(labels),
                loc="lower center",
                ncols=across,
                frameon=False,
                **spacing,
            )
            for handle, text, label in zip(legend.get_lines(), legend.texts, labels, strict=True):
                text.set_text(label)  # `legend` would hide a label that starts with "_".
                handle.set_markersize(0.6 * points)
        if self.from_zero:
            axes.axhline(0, color="0.6", linewidth=0.8)
        if self.equal_axes:
            axes.set_aspect("equal", "datalim")
        if self.log_x:
            # Labels between the powers of ten fit only on a short axis.
            decades = np.ptp(np.log10(np.concatenate([series.x for series in self.series])))
            axes.set_xscale("log", subs=(2, 5) if decades < 2 else ())
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("{x:g}")
            axes.tick_params(axis="x", which="minor", length=3.5, pad=3.5)
        elif all((series.x % 1 == 0).all() for series in self.series):
            axes.locator_params("x", integer=True)
        axes.grid(color="0.92")
        ticks = axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))
        left = (2.6 + 0.64 * max(map(len, ticks))) * em
        right = 1 - 1.2 * em / width_in
        figure.subplots_adjust(left / width_in, below / height, right, (below + plot) / height)
        return figure
