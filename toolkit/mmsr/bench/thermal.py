"""The thermal paper's benchmark."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from mmsr.bench.benchmark import Crop, Panel, Scored
from mmsr.data.resize import enlarge
from mmsr.models.thermal import super_resolve
from mmsr.report.page import false_colour
from mmsr.train.thermal_example import ThermalExample
from mmsr.train.thermal_task import ThermalTask

CROPS, CROP_SIZE = 3, 128
TIMED_INPUT = (64, 80)


class ThermalBenchmark(ThermalTask):
    """The `Benchmark` of pairs datasets."""

    scoring = (
        "Inputs are shrunk with MATLAB's bicubic kernel. Each test picture is scored on its valid "
        "pixels, without a border as wide as the scale, and the scores are averaged. The peak is "
        "255 for 8-bit data, whose estimates are clipped but not rounded, and otherwise the true "
        "picture's range. Time is the median for one 80×64 input in float32."
    )

    def test(self, network: nn.Module, device: torch.device) -> Iterator[Scored]:
        depths = defaultdict(set)
        for example in self.data.test:
            depths[example.dataset].add(_depth(example))
        for example in self.data.test:
            dataset = example.dataset
            if len(depths[dataset]) > 1:  # Their peaks differ, so their scores do not average.
                dataset += f" ({_depth(example)})"
            estimate = super_resolve(network, example.low, example.guide, device)
            yield Scored(dataset, example.scores(estimate))

    def timing_inputs(self, device: torch.device) -> tuple[Tensor, ...]:
        height, width = TIMED_INPUT
        low = torch.randn(1, 1, height, width, device=device)
        return low, torch.rand(1, 3, height * self.scale, width * self.scale, device=device)

    def crops(self, networks: Mapping[str, nn.Module], device: torch.device) -> tuple[Crop, ...]:
        evenly_spread = np.unique(np.linspace(0, len(self.data.test) - 1, CROPS).astype(int))
        return tuple(_crop(self.data.test[index], networks, device) for index in evenly_spread)


def _depth(example: ThermalExample) -> str:
    kind = example.truth.dtype
    return "float" if kind.kind == "f" else f"{8 * kind.itemsize}-bit"


def _crop(example: ThermalExample, networks: Mapping[str, nn.Module], device: torch.device) -> Crop:
    window = _hardest_window(example)
    low, high = np.percentile(example.truth[window], [0.5, 99.5])

    def panel(caption: str, thermal: np.ndarray) -> Panel:
        return Panel(caption, false_colour(thermal[window], (low, high)))

    panels = [
        Panel("Guide", np.ascontiguousarray(example.guide.transpose(1, 2, 0)[window])),
        panel("Input", example.low.repeat(example.scale, 0).repeat(example.scale, 1)),
    ]
    for method, network in networks.items():
        estimate = super_resolve(network, example.low, example.guide, device)
        panels.append(panel(f"{method}, {example.psnr(estimate):.2f} dB", estimate))
    return Crop(f"{example.dataset}: {example.name}", (*panels, panel("Truth", example.truth)))


def _hardest_window(example: ThermalExample) -> tuple[slice, slice]:
    """The square in which interpolation loses most."""
    size = min(CROP_SIZE, *example.truth.shape)
    lost = np.abs(enlarge(example.low, example.scale) - example.truth) * example.valid
    table = cv2.integral(lost)
    sums = table[size:, size:] - table[:-size, size:] - table[size:, :-size] + table[:-size, :-size]
    top, left = np.unravel_index(sums.argmax(), sums.shape)
    return slice(top, top + size), slice(left, left + size)
