"""Making a thermal input from its ground truth, in the same way for training and for scoring."""

import zlib

import numpy as np
import torch
from torch import Tensor

from mmsr.data.resize import Degradation, shrink
from mmsr.models.thermal import input_statistics
from mmsr.train.recipe import Training
from mmsr.train.thermal.camera import INTERPOLATIONS, Cameras, interpolated

_CAMERA_KEYS = "sensor_share", "area_share", "aliased_share", "deblur_share", "soft_sensor_share"
_TRUTH_KEYS = "zooms", "photo_share", "soft_share", "hot_spot_share"


def cameras_of(degradation: Degradation, images: Tensor) -> Cameras:
    """The `area` or `sensor` camera for each of N images. Its target is always the ground truth."""
    every = torch.ones_like(images[:, :1, :1, :1], dtype=torch.bool)
    sensor = every if degradation == "sensor" else ~every
    return Cameras(sensor=sensor, area=~sensor, aliased=~every, deblur=every)


def degrade(truth: np.ndarray, scale: int, degradation: Degradation) -> np.ndarray:
    """The float64 input for a whole H×W image, which is the same at every call."""
    low = shrink(truth, scale)
    if degradation == "bicubic":
        return low
    mean, deviation = input_statistics(low)
    standard = torch.from_numpy((truth.astype(np.float64) - mean) / deviation).float()[None, None]
    # Validation calls this under autocast, which would simulate the camera in bfloat16.
    with torch.random.fork_rng(devices=[]), torch.autocast("cpu", enabled=False):
        torch.default_generator.manual_seed(zlib.crc32(truth.tobytes()))
        seen = cameras_of(degradation, standard).record(standard, scale)[0]
    return seen[0, 0].double().numpy() * deviation + mean


def matching_interpolations(truth: np.ndarray, low: np.ndarray, scale: int) -> frozenset[str]:
    """The interpolations that turn a ground truth into its stored input, up to rounding.

    There are none below ×4, where a patch's input would depend on pixels outside the patch.
    """
    if scale < 4:
        return frozenset()
    whole = np.issubdtype(truth.dtype, np.integer)
    limits = np.iinfo(truth.dtype) if whole else np.finfo(truth.dtype)
    rounding = 1 if whole else 4 * np.spacing(np.abs(truth).max())
    exact = torch.from_numpy(truth.astype(np.float64))[None, None]
    made = {name: interpolated(exact, scale, name)[0, 0].numpy() for name in INTERPOLATIONS}
    return frozenset(
        name
        for name, each in made.items()
        if np.abs(each.clip(limits.min, limits.max) - low).max() < rounding
    )


def overridden(training: Training, degradation: Degradation) -> dict[str, object]:
    """The profile's keys that conflict with a degradation, with the values that turn them off."""
    if degradation == "bicubic":
        return {}
    keys = _CAMERA_KEYS + (_TRUTH_KEYS if degradation == "stored" else ())
    neutral = {key: Training.model_fields[key].default for key in keys}
    return {key: value for key, value in neutral.items() if getattr(training, key) != value}


def override_notes(training: Training, degradation: Degradation) -> list[str]:
    """A note that names the `overridden` keys, if there are any."""
    keys = ", ".join(overridden(training, degradation))
    return [f"Training on {degradation} inputs does not use the recipe's {keys}."] if keys else []
