"""Close-ups and error maps of thermal estimates."""

from collections.abc import Mapping

import numpy as np

from mmsr.bench.benchmark import Crop, Panel, heaviest_window
from mmsr.data.resize import enlarge
from mmsr.report.before_after import hatched
from mmsr.report.page import false_colour
from mmsr.train.thermal.example import ThermalExample


def thermal_crop(example: ThermalExample, estimates: Mapping[str, np.ndarray]) -> Crop:
    """The place in which interpolation loses most. Its error sets the scale of every error map."""
    lost = _error(example, enlarge(example.low, example.scale))
    window = heaviest_window(lost)
    low, high = np.percentile(example.truth[window], [0.5, 99.5])
    worst = float(np.percentile(lost[window], 99.5))

    def panel(caption: str, thermal: np.ndarray) -> Panel:
        return Panel(caption, false_colour(thermal[window], (low, high)))

    panels = (
        Panel("Guide", np.ascontiguousarray(example.guide.transpose(1, 2, 0)[window])),
        panel("Input", example.low.repeat(example.scale, 0).repeat(example.scale, 1)),
        *(panel(f"{name}, {example.psnr(each):.2f} dB", each) for name, each in estimates.items()),
        panel("Truth", example.truth),
    )
    kelvin, valid = example.kelvin_per_count, example.valid[window]
    white = f"{worst * kelvin:.3g} K" if kelvin else f"{worst:.3g}"
    errors = tuple(
        Panel(
            f"Absolute error, 0 to {white}",
            hatched(false_colour(_error(example, each)[window], (0, worst), "gray"), valid),
        )
        for each in estimates.values()
    )
    return Crop(f"{example.dataset}: {example.name}", panels, errors)


def _error(example: ThermalExample, estimate: np.ndarray) -> np.ndarray:
    return np.abs(estimate - example.truth) * example.valid
