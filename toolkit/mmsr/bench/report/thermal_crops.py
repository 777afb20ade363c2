"""Close-ups and error maps of thermal estimates."""

from collections.abc import Mapping

import numpy as np

from mmsr.bench.benchmark import Crop, Panel, View, heaviest_window
from mmsr.data.resize import enlarge
from mmsr.report.before_after import hatched
from mmsr.report.page import false_colour
from mmsr.train.thermal.example import ThermalExample


class ThermalCloseUp:
    """The place in which interpolation loses most. Its error sets the scale of every error map."""

    def __init__(self, example: ThermalExample) -> None:
        lost = np.abs(enlarge(example.low, example.scale) - example.truth) * example.valid
        self._example, self._window = example, heaviest_window(lost)
        self._worst = float(np.percentile(lost[self._window], 99.5))

    def view(self, estimate: np.ndarray) -> View:
        """With the PSNR of the whole."""
        return View(estimate[self._window].copy(), np.array(self._example.psnr(estimate)))

    def crop(self, views: Mapping[str, View]) -> Crop:
        example, window, worst = self._example, self._window, self._worst
        truth, valid, kelvin = (
            example.truth[window],
            example.valid[window],
            example.kelvin_per_count,
        )
        low, high = np.percentile(truth, [0.5, 99.5])
        shown = {
            "Input": example.low.repeat(example.scale, 0).repeat(example.scale, 1)[window],
            **{f"{name}, {view.whole:.2f} dB": view.window for name, view in views.items()},
            "Truth": truth,
        }
        guide = Panel("Guide", np.ascontiguousarray(example.guide.transpose(1, 2, 0)[window]))
        panels = (
            Panel(caption, false_colour(each, (low, high))) for caption, each in shown.items()
        )
        white = f"{worst * kelvin:.3g} K" if kelvin else f"{worst:.3g}"
        maps = (np.abs(view.window - truth) * valid for view in views.values())
        greys = (hatched(false_colour(each, (0, worst), "gray"), valid) for each in maps)
        errors = tuple(Panel(f"Absolute error, 0 to {white}", grey) for grey in greys)
        return Crop(f"{example.dataset}: {example.name}", (guide, *panels), errors)
