"""Learning to enlarge thermal pictures with a visible guide."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mmsr.data.patches import patches_per_epoch
from mmsr.data.resize import enlarge
from mmsr.errors import InputError
from mmsr.models.bicubic import resize
from mmsr.models.thermal import NORMALISATION, super_resolve
from mmsr.progress import Progress, silent
from mmsr.train.batches import Batches
from mmsr.train.losses import pixel_loss
from mmsr.train.realism import mislead, sense
from mmsr.train.recipe import Training
from mmsr.train.task import Objective
from mmsr.train.thermal_data import load_thermal_data


class ThermalTask:
    """The `Task` of pairs datasets."""

    kind, bands, normalisation = "thermal", 1, NORMALISATION

    def __init__(self, paths: Sequence[Path], scale: int, progress: Progress = silent) -> None:
        self.scale = scale
        self.source = ", ".join(map(str, paths))
        self.data = load_thermal_data(paths, scale, progress)
        self.summary = self.data.summary
        self.warnings: Sequence[str] = self.data.warnings
        self._shapes = [pair.shape for pair in self.data.train.stored]
        self._batches = cache(partial(Batches, self.data.train.stored))

    def objectives(self, training: Training) -> Sequence[Objective]:
        self.require("train", "val")
        return [partial(self._loss, training)]

    def further_data(self, training: Training) -> str:
        return ""

    def steps_per_epoch(self, training: Training) -> float:
        return patches_per_epoch(self._shapes, self._patch_size(training)) / training.batch

    def validate(self, network: nn.Module, device: torch.device) -> float:
        scores = [
            example.psnr(super_resolve(network, example.low, example.guide, device))
            for example in self.data.val
        ]
        return float(np.mean(scores)) - self._bicubic_psnr

    def require(self, *splits: str) -> None:
        """Raise `InputError` unless each of these splits holds a usable pair."""
        for split in splits:
            if not getattr(self.data, split):
                cause = f" {self.warnings[0]}" if self.warnings else ""
                raise InputError(
                    f"{self.source}: has no usable `{split}` pairs.{cause} "
                    "Add data with --data, or divide it anew with `mmsr data split`."
                )

    @cached_property
    def _bicubic_psnr(self) -> float:
        return float(np.mean([each.psnr(enlarge(each.low, self.scale)) for each in self.data.val]))

    def _patch_size(self, training: Training) -> int:
        return training.patch_size(self.scale, min(map(min, self._shapes)))

    def _loss(
        self, training: Training, network: nn.Module, rng: np.random.Generator, device: torch.device
    ) -> Tensor:
        """Eq. 6 over valid pixels. Patches are standardised as their whole pictures will be."""
        size = self._patch_size(training)
        batches = self._batches(device)
        cut = batches.cut(size, training.zooms, rng)
        truth, valid, guide = batches.draw(cut, training.batch, rng)
        guide = guide / 255
        if cut > size:
            truth, guide = resize(truth, size, size), resize(guide, size, size)
            valid = resize(valid, size, size) > 0.99
        low = sense(truth, self.scale, training.sensor_share, rng)
        if training.bad_guide_share:
            guide = mislead(guide, training.bad_guide_share, rng)
        return pixel_loss(network(low, guide) - truth, valid, training)
