"""Simulated thermal cameras, which make the training inputs and their targets.

As in `sensor`, random choices are made on the device, for each image.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from mmsr.models.bicubic import resize
from mmsr.train.recipe import Training
from mmsr.train.sensor import blurred, changed_where, chosen, detector_noise, log_uniform, uniform

INTERPOLATIONS = "bilinear", "bicubic"
_FAINT = 0.012
"""Noise below this, in standard deviations of the image, cannot be told from texture."""
_WITHIN_NOISE = 3
"""A faithful result sharpens a noisy image by at most this many times the noise that it removes."""
_JPEG_STEPS = (
    16, 11, 10, 16, 24, 40, 51, 61, 12, 12, 14, 19, 26, 58, 60, 55,
    14, 13, 16, 24, 40, 57, 69, 56, 14, 17, 22, 29, 51, 87, 80, 62,
    18, 22, 37, 56, 68, 109, 103, 77, 24, 35, 55, 64, 81, 104, 113, 92,
    49, 64, 78, 87, 103, 121, 120, 101, 72, 92, 95, 98, 112, 100, 103, 99,
)  # fmt: skip
"""The luminance table of the JPEG standard's annex K."""
_jpeg_steps: dict[torch.device, Tensor] = {}


@dataclass(frozen=True)
class Cameras:
    """The camera of each of N images, as N×1×1×1 bools. An image with none is shrunk bicubically.

    Attributes:
        sensor: lens blur, area averaging, noise, stripes and in-camera processing.
        area: area averaging only.
        aliased: point sampling at each pixel's centre, as in the PBVS challenges.
        deblur: the target has the lens blur and the in-camera processing undone as well.
    """

    sensor: Tensor
    area: Tensor
    aliased: Tensor
    deblur: Tensor

    @classmethod
    def drawn(cls, training: Training, soft: Tensor) -> Self:
        """Draw cameras in a recipe's proportions. `soft` marks the deliberately blurred images."""
        place, sensors = uniform(soft, 0, 1), training.sensor_share
        on_soft = sensors if training.soft_sensor_share is None else training.soft_sensor_share
        sensor = place < torch.where(soft, on_soft, sensors)
        area = ~sensor & (soft | (place < sensors + training.area_share))
        aliased = ~sensor & ~area & (place >= 1 - training.aliased_share)
        if training.deblur_share is None:
            return cls(sensor, area, aliased, torch.ones_like(soft))
        # A few sharp inputs are deblurred too, so that asking for it does not spoil a sharp camera.
        deblur = chosen(soft, training.deblur_share * torch.where(sensor, 1, 0.1)) & ~soft
        return cls(sensor, area, aliased, deblur)

    def record(self, truth: Tensor, scale: int) -> tuple[Tensor, Tensor]:
        """The low-resolution inputs and the training targets for standardised N×1×H×W images."""
        low = resize(truth, *(side // scale for side in truth.shape[2:]))
        low = torch.where(self.area, F.avg_pool2d(truth, scale), low)
        low = torch.where(self.aliased, _point_sampled(truth, scale), low)
        soft = changed_where(
            self.sensor,
            lambda each: blurred(each, scale * 1.15 * uniform(each, 0, 1) ** 1.4),
            truth,
        )
        seen, faithful = _through_sensor(truth, soft, scale)
        target = torch.where(self.sensor & ~self.deblur, faithful, truth)
        return torch.where(self.sensor, seen, low), target


def interpolated(truth: Tensor, scale: int, interpolation: str) -> Tensor:
    """N×1×H×W images sampled at each input pixel's centre, as `cv2.resize` does it."""
    size = [side // scale for side in truth.shape[2:]]
    return F.interpolate(truth, size, mode=interpolation)


def jpeg(levels: Tensor, quality: Tensor) -> Tensor:
    """N×1×h×w grey levels after JPEG's quantisation, at N×1×1×1 qualities from 50 to 100."""
    device, (height, width) = levels.device, levels.shape[2:]
    if device not in _jpeg_steps:
        _jpeg_steps[device] = torch.tensor(_JPEG_STEPS, device=device).view(8, 8)
    steps = (_jpeg_steps[device] * (2 - quality / 50)).round().clamp(min=1)[:, :, None]
    places = torch.arange(8, device=device)
    cosines = (torch.pi / 8 * places[:, None] * (places + 0.5)).cos()
    cosines = cosines / cosines.norm(dim=1, keepdim=True)
    padded = F.pad(levels, (0, -width % 8, 0, -height % 8), mode="replicate")[:, 0]
    blocks = padded.unfold(1, 8, 8).unfold(2, 8, 8)
    blocks = cosines.T @ ((cosines @ blocks @ cosines.T / steps).round() * steps) @ cosines
    return blocks.transpose(2, 3).reshape(padded.shape)[:, None, :height, :width]


def _through_sensor(truth: Tensor, soft: Tensor, scale: int) -> tuple[Tensor, Tensor]:
    """What a real camera stores, and the faithful target for it. That is the blurred image `soft`
    with the camera's denoising, zoom and sharpening left in, and only noise and stripes removed."""
    clean = F.avg_pool2d(soft, scale)
    denoises, zooms = chosen(clean, 0.2), chosen(clean, 0.1)
    level = torch.where(denoises, log_uniform(clean, 0.01, 0.2), log_uniform(clean, 0.004, 0.16))
    seen = clean + detector_noise(clean, level)
    seen = torch.where(denoises, _denoised(seen, level), seen)
    seen = torch.where(zooms, _resampled(seen, uniform(seen, 1, 2)), seen)
    # Noise that a camera has smoothed looks like the scene, so it stays.
    removed = ~(denoises | zooms) * level.square() / (level.square() + _FAINT**2)
    both = torch.cat([seen, seen.lerp(clean, removed)], 1)
    sharpening = uniform(seen, 0.2, 1.8) * chosen(seen, 0.15)
    seen, kept = (both + sharpening * (both - blurred(both, uniform(seen, 0.6, 2)))).split(1, 1)

    size, blur = truth.shape[2:], truth - soft
    moved = F.avg_pool2d(F.avg_pool2d(blur, scale).square(), 3, 1, 1).sqrt()
    share = (_WITHIN_NOISE * level * removed / (moved + 1e-6)).clamp(max=1)
    faithful = soft.addcmul(blur, F.interpolate(share, size, mode="bilinear"))
    return _stored(seen), faithful + resize(kept - clean, *size)


def _stored(seen: Tensor) -> Tensor:
    """Sometimes quantise an image to coarse grey levels, and sometimes compress it as a JPEG."""
    levels = uniform(seen, 20, 80)  # in one standard deviation
    seen = torch.where(chosen(seen, 0.4), (seen * levels).round() / levels, seen)
    compressed = jpeg(seen * levels, uniform(seen, 55, 97)).round() / levels
    return torch.where(chosen(seen, 0.3), compressed, seen)


def _point_sampled(truth: Tensor, scale: int) -> Tensor:
    """Linear or cubic interpolation at each pixel's centre, with no antialiasing, and sometimes a
    little of the pixel's mean, as a detector with a small fill factor has."""
    cubic = uniform(truth, -1, 2).clamp(0, 1)
    linear, sharp = (interpolated(truth, scale, each) for each in INTERPOLATIONS)
    fill = uniform(truth, -1.5, 0.6).relu()
    return linear.lerp(sharp, cubic).lerp(F.avg_pool2d(truth, scale), fill)


def _denoised(seen: Tensor, noise: Tensor) -> Tensor:
    """Apply a bilateral or a Lee filter. Both smooth flat areas, and leave the noise on edges."""
    sigma_px, threshold = uniform(seen, 0.5, 1.6), noise * log_uniform(seen, 1, 6)
    around = F.unfold(F.pad(seen, (2, 2, 2, 2), "replicate"), 5).unflatten(2, seen.shape[2:])
    squares = torch.arange(-2, 3, device=seen.device).square()
    near = ((squares[:, None] + squares).view(25, 1, 1) / (-2 * sigma_px**2)).exp()
    alike = near * (((around - seen) / threshold).square() / -2).exp()
    mean = _weighted_mean(around, near)
    variance = _weighted_mean((around - mean).square(), near)
    lee = mean.lerp(seen, variance / (variance + threshold**2))
    filtered = torch.where(chosen(seen, 0.5), _weighted_mean(around, alike), lee)
    filtered = torch.where(chosen(seen, 0.3), blurred(filtered, uniform(seen, 0.3, 0.8)), filtered)
    return seen.lerp(filtered, uniform(seen, 0.6, 1.3).clamp(max=1))


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True)


def _resampled(seen: Tensor, step_px: Tensor) -> Tensor:
    """Interpolated linearly from a coarser grid, as digital zoom and undistortion leave it."""
    matrices = []
    for side in seen.shape[2:]:
        places = torch.arange(side, device=seen.device)
        grid = ((places - uniform(seen, 0, 1)) * step_px).clamp(0, side - 1)
        distances = (places[:, None] - grid).abs()
        there, back = (1 - distances).relu(), (1 - distances / step_px).relu()
        matrices.append(back @ there.mT / back.sum(3, keepdim=True))
    return matrices[0] @ seen @ matrices[1].mT
