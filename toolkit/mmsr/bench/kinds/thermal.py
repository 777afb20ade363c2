"""The thermal paper's benchmark."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from mmsr.bench.benchmark import Case, CloseUp, Remark, Window, evenly_spread
from mmsr.bench.kinds import guides
from mmsr.bench.report.thermal_crops import ThermalCloseUp
from mmsr.data.resize import DESCRIPTIONS
from mmsr.models.runtime.upscaler import Upscaler
from mmsr.train.recipe import Training
from mmsr.train.thermal.degradation import override_notes
from mmsr.train.thermal.example import ThermalExample
from mmsr.train.thermal.task import ThermalTask

TIMED_INPUT = (64, 80)
_SCORING = (
    "{} Each test picture is scored on its valid "
    "pixels, without a border as wide as the scale, and the scores are averaged. The peak is "
    "255 for 8-bit data, whose estimates are clipped but not rounded, and otherwise the true "
    "picture's range{}. Time is the median for one 80×64 input in float32."
)
_SHIFTS = {f"shift-{pixels}": pixels for pixels in (1, 2, 4)}


class ThermalBenchmark(ThermalTask):
    """The `Benchmark` of pairs datasets."""

    disturbances: Mapping[str, str] = {
        **{name: f"the guide moved {pixels} px to the right" for name, pixels in _SHIFTS.items()},
        "dark": f"the guide at {guides.DARK_GAIN:.0%} brightness, with noise",
        "other-scene": "another scene's guide (or its own rotated by 180°, if there is no other)",
    }
    known_as = ""

    @cached_property
    def scoring(self) -> str:
        ranged = any(depths != {"8-bit"} for depths in self._depths.values())
        return _SCORING.format(
            DESCRIPTIONS[self.degradation], " after a 3×3 median filter" if ranged else ""
        )

    @cached_property
    def datasets(self) -> Sequence[str]:
        return sorted({self._dataset(example) for example in self.data.test})

    @property
    def guided(self) -> bool:
        return self.data.guided

    def refusal(self, training: Training) -> str:
        return ""

    def remarks(self, training: Training) -> Sequence[Remark]:
        notes = override_notes(training, self.degradation)
        if self.data.interpolation:
            notes.append(
                f"The stored inputs are {self.data.interpolation} samples of the ground truth, "
                "so training samples it in the same way at every offset."
            )
        return [Remark(note) for note in notes]

    def cases(self) -> Iterator[Case]:
        for each in self.data.test:
            dataset, guide = self._dataset(each), each.guide.transpose(1, 2, 0)
            scoring = each.truth.shape, each.scores, each.compared
            yield Case(dataset, each.name, each.scene, each.low, guide, *scoring)

    def estimates(self, upscaler: Upscaler, disturbance: str = "") -> Iterator[np.ndarray]:
        for index, example in enumerate(self.data.test):
            guide = example.guide
            if disturbance in _SHIFTS:
                guide = guides.shifted(guide, _SHIFTS[disturbance])
            elif disturbance == "dark":
                guide = guides.darkened(guide, np.random.default_rng(index))
            elif disturbance == "other-scene":
                guide = guides.swapped(guide, self._foreign_guide(index, example))
            yield upscaler.restore(example.low, guide)

    def timing_inputs(self, device: torch.device) -> tuple[Tensor, Tensor | None]:
        height, width = TIMED_INPUT
        low = torch.randn(1, 1, height, width, device=device)
        return low, torch.rand(1, 3, height * self.scale, width * self.scale, device=device)

    @cached_property
    def close_ups(self) -> Mapping[int, CloseUp]:
        return {n: self.close_up(n) for n in evenly_spread(len(self.data.test))}

    def close_up(self, index: int, window: Window | None = None) -> CloseUp:
        return ThermalCloseUp(self.data.test[index], window, self.guided)

    @cached_property
    def _depths(self) -> dict[str, set[str]]:
        depths = defaultdict(set)
        for example in self.data.test:
            depths[example.dataset].add(_depth(example))
        return depths

    def _dataset(self, example: ThermalExample) -> str:
        """The row's dataset name. Bit depths have different PSNR peaks, so they are kept apart."""
        mixed = len(self._depths[example.dataset]) > 1
        return f"{example.dataset} ({_depth(example)})" if mixed else example.dataset

    def _foreign_guide(self, index: int, example: ThermalExample) -> np.ndarray:
        """Another scene's guide. The search starts far away, since neighbours often look alike."""
        count = len(self.data.test)
        tests = (self.data.test[(index + count // 2 + step) % count] for step in range(count))
        candidates = chain(tests, self.data.val, self.data.train)
        foreign = (each.guide for each in candidates if each.scene != example.scene)
        return next(foreign, example.guide[:, ::-1, ::-1])


def _depth(example: ThermalExample) -> str:
    kind = example.truth.dtype
    return "float" if kind.kind == "f" else f"{8 * kind.itemsize}-bit"
