"""Learning to enlarge thermal images with a visible guide."""

import math
from collections.abc import Sequence
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mmsr.data.resize import Degradation, enlarge
from mmsr.errors import InputError
from mmsr.models.bicubic import resize
from mmsr.models.runtime.upscaler import Upscaler
from mmsr.models.thermal import NORMALISATION
from mmsr.progress import Progress, silent
from mmsr.train.losses import far_change, pixel_loss
from mmsr.train.patches.batches import Batches
from mmsr.train.patches.places import patches_per_epoch
from mmsr.train.recipe import Training
from mmsr.train.task import Objective
from mmsr.train.thermal.augment import (
    softened,
    thermal_from_photos,
    vary_guides,
    with_hot_spots,
    with_one_spot,
)
from mmsr.train.thermal.camera import Cameras, interpolated
from mmsr.train.thermal.data import load_thermal_data
from mmsr.train.thermal.degradation import cameras_of, overridden

_SOFT_WEIGHT = 3
"""The loss weight of blurred scenes, on which even a small error is worse than bicubic's."""


class ThermalTask:
    """The `Task` of pairs datasets."""

    kind, bands, normalisation = "thermal", 1, NORMALISATION

    def __init__(
        self,
        paths: Sequence[Path],
        scale: int,
        progress: Progress = silent,
        degradation: Degradation = "bicubic",
        test_name: str = "",
    ) -> None:
        self.scale, self.degradation = scale, degradation
        self.source = ", ".join(map(str, paths))
        self.data = load_thermal_data(paths, scale, progress, degradation, test_name)
        self.summary = self.data.summary
        self.warnings: Sequence[str] = self.data.warnings
        self._shapes = [pair.shape for pair in self.data.train.stored]
        self._batches = cache(partial(Batches, self.data.train.stored))

    def objectives(self, training: Training) -> Sequence[Objective]:
        self.require("train", "val")
        training = training.model_copy(update=overridden(training, self.degradation))
        draw = partial(self._draw, training, self.patch_size(training))
        return [Objective(draw, partial(self._loss, training))]

    def further_data(self, training: Training) -> str:
        return ""

    def steps_per_epoch(self, training: Training) -> float:
        return patches_per_epoch(self._shapes, self.patch_size(training)) / training.batch

    def validate(self, network: nn.Module, device: torch.device, split: str = "val") -> float:
        upscaler = Upscaler(network, self.scale, device)
        gains = [
            each.psnr(upscaler.restore(each.low, each.guide))
            - each.psnr(enlarge(each.low, self.scale))
            for each in getattr(self.data, split)
        ]
        return float(np.mean(gains))

    def require(self, *splits: str) -> None:
        """Raise `InputError` unless each of these splits holds a usable pair."""
        for split in splits:
            if not getattr(self.data, split):
                cause = f" {self.warnings[0]}" if self.warnings else ""
                raise InputError(
                    f"{self.source}: has no usable `{split}` pairs.{cause} "
                    "Add data with --data, or split it again with `mmsr data split`."
                )

    def patch_size(self, training: Training) -> int:
        return training.patch_size(self.scale, min(map(min, self._shapes)))

    def _draw(
        self, training: Training, size: int, rng: np.random.Generator, device: torch.device
    ) -> Sequence[Tensor]:
        """Draw a batch. Each patch is standardised by the statistics of its whole image.

        With stored inputs, the patches' inputs are a fourth tensor.
        """
        batches = self._batches(device)
        cut = batches.cut(size, training.zooms, rng)
        weights = self._equal_datasets if training.balanced else 1
        interpolation, step = self.data.interpolation, self.data.train.stored[0].patch_step
        truth, valid, guide, *low = batches.draw(cut, training.batch, rng, weights, step)
        guide = guide / 255
        if cut > size:
            truth, guide = resize(truth, size, size), resize(guide, size, size)
            valid = resize(valid, size, size) > 0.99
        if interpolation:
            return truth, valid, guide, interpolated(truth, self.scale, interpolation)
        return truth, valid, guide, *(each[..., ::step, ::step].contiguous() for each in low)

    @cached_property
    def _equal_datasets(self) -> np.ndarray:
        """A weight for each training image, with which each dataset is drawn equally often."""
        _, own = np.unique([pair.dataset for pair in self.data.train.stored], return_inverse=True)
        return 1 / np.bincount(own, np.prod(self._shapes, axis=1))[own]

    def _loss(
        self,
        training: Training,
        network: nn.Module,
        truth: Tensor,
        valid: Tensor,
        guide: Tensor,
        stored: Tensor | None = None,
    ) -> Tensor:
        """Eq. 6 over valid pixels."""
        if training.photo_share:
            truth, guide = thermal_from_photos(truth, guide, training.photo_share)
        soft = torch.zeros_like(truth[..., :1, :1], dtype=torch.bool)
        if training.soft_share:
            truth, soft = softened(truth, self.scale, training.soft_share)
            valid = valid * torch.where(soft, _SOFT_WEIGHT, 1)
        cameras = Cameras.drawn(training, soft) if training.varies_cameras else None
        if self.degradation in ("area", "sensor"):
            cameras = cameras_of(self.degradation, truth)
        if stored is not None:
            low = stored
        elif cameras and training.hot_spot_share:
            truth, low, weight = with_hot_spots(truth, self.scale, training.hot_spot_share, cameras)
            valid = valid * weight
        elif cameras:
            low, truth = cameras.record(truth, self.scale)
        else:
            low = resize(truth, *(side // self.scale for side in truth.shape[2:]))
        if training.bad_guide_share:
            guide = vary_guides(guide, training.bad_guide_share)
        told = [cameras.deblur] if cameras and training.deblur_share is not None else []
        if not training.far_weight:
            return pixel_loss(network(low, guide, *told), truth, valid, training)
        # An eighth of the patches go through the network again, with a hot spot added.
        spotted, far = with_one_spot(low[: math.ceil(len(low) / 8)])
        others = [torch.cat([each, each[: len(far)]]) for each in (guide, *told)]
        plain, swayed = network(torch.cat([low, spotted]), *others).split([len(low), len(far)])
        sway = far_change(swayed - plain[: len(far)], far)
        return pixel_loss(plain, truth, valid, training) + training.far_weight * sway
