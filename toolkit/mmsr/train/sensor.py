"""The degradation: low-resolution inputs as a wide family of real sensors gives them.

Every choice is made on the device, for each picture by itself, so that a CUDA graph can hold it.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from mmsr.models.bicubic import resize

Share = float | Tensor
"""A probability for all pictures, or N×1×1×1 of them."""
_JPEG_STEPS = (
    16, 11, 10, 16, 24, 40, 51, 61, 12, 12, 14, 19, 26, 58, 60, 55,
    14, 13, 16, 24, 40, 57, 69, 56, 14, 17, 22, 29, 51, 87, 80, 62,
    18, 22, 37, 56, 68, 109, 103, 77, 24, 35, 55, 64, 81, 104, 113, 92,
    49, 64, 78, 87, 103, 121, 120, 101, 72, 92, 95, 98, 112, 100, 103, 99,
)  # fmt: skip
"""The luminance table of the JPEG standard's annex K."""
_jpeg_steps: dict[torch.device, Tensor] = {}


def uniform(pictures: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """N×channels×1×1 values, drawn for each of N pictures."""
    return low + (high - low) * torch.rand(len(pictures), channels, 1, 1, device=pictures.device)


def log_uniform(pictures: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """Like `uniform`, with each doubling equally likely."""
    return uniform(pictures, math.log(low), math.log(high), channels).exp()


def chosen(pictures: Tensor, share: Share) -> Tensor:
    """N×1×1×1 bool, true for about `share` of the pictures."""
    return uniform(pictures, 0, 1) < share


def degrade_thermal(truth: Tensor, scale: int, share: Share) -> Tensor:
    """Standardised N×1×H×W pictures at low resolution: bicubic, or for `share` of them as a camera
    gives them, with a soft lens, noise and stripes, and then the camera's own processing:
    denoising, digital zoom, sharpening, coarse levels and JPEG."""
    clean = resize(truth, *(side // scale for side in truth.shape[2:]))
    if not isinstance(share, Tensor) and not share:
        return clean
    seen = _through_optics(truth, scale, 1.15 * uniform(truth, 0, 1) ** 1.4)
    seen = torch.where(chosen(seen, 0.1), clean, seen)
    denoises = chosen(seen, 0.35)
    noise = torch.where(denoises, log_uniform(seen, 0.01, 0.2), log_uniform(seen, 0.003, 0.16))
    seen = seen + _noise(seen, noise * (denoises | chosen(seen, 0.9)))
    seen = torch.where(denoises, _denoised(seen, noise), seen)
    seen = torch.where(chosen(seen, 0.15), _resampled(seen, uniform(seen, 1, 2)), seen)
    detail = seen - blurred(seen, uniform(seen, 0.6, 2))
    seen = seen + detail * uniform(seen, 0.2, 1.8) * chosen(seen, 0.25)
    levels = uniform(seen, 15, 80)  # grey levels in one deviation
    seen = torch.where(chosen(seen, 0.5), (seen * levels).round() / levels, seen)
    compressed = jpeg(seen * levels, uniform(seen, 50, 97)).round() / levels
    return torch.where(chosen(seen, share), torch.where(chosen(seen, 0.3), compressed, seen), clean)


def degrade_cube(truth: Tensor, scale: int, share: float) -> Tensor:
    """N×bands×H×W cubes at low resolution: bicubic, or for `share` of them averaged over each
    pixel behind a soft lens, with noise that differs from band to band."""
    clean = resize(truth, *(side // scale for side in truth.shape[2:]))
    if not share:
        return clean
    seen = _through_optics(truth, scale, 0.7 * uniform(truth, 0, 1) ** 2)
    level = log_uniform(seen, 0.002, 0.06) * log_uniform(seen, 0.3, 3, seen.shape[1])
    contrast = seen.var((2, 3), keepdim=True).mean(1, keepdim=True).sqrt()
    seen = seen + _noise(seen, level * contrast * chosen(seen, 0.7))
    return torch.where(chosen(seen, share), seen, clean)


def blurred(pictures: Tensor, sigma_px: Tensor) -> Tensor:
    """A Gaussian blur of each picture by its own N×1×1×1 width."""
    return _through_optics(pictures, 1, sigma_px)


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


def _through_optics(pictures: Tensor, scale: int, sigma_px: Tensor) -> Tensor:
    """A Gaussian blur, in output pixels and a little astigmatic, then the mean over each pixel."""
    matrices = []
    for side in pictures.shape[2:]:
        places = (torch.arange(side, device=pictures.device) + 0.5) / scale
        borders = torch.arange(side // scale + 1, device=pictures.device)[:, None]
        width = 2**0.5 * sigma_px * log_uniform(pictures, 0.87, 1.15) + 1e-3
        weights = ((borders - places) / width).erf().diff(dim=2)
        matrices.append(weights / weights.sum(3, keepdim=True))
    return matrices[0] @ pictures @ matrices[1].mT


def _denoised(seen: Tensor, noise: Tensor) -> Tensor:
    """Through a bilateral or a Lee filter. Both calm flat areas, and leave the noise on edges."""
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


def _noise(seen: Tensor, deviation: Tensor) -> Tensor:
    """White or grainy noise, with the stripes of a detector's columns and sometimes of its rows."""
    noise = torch.randn_like(seen)
    noise = torch.where(chosen(seen, 0.2), 1.5 * blurred(noise, uniform(seen, 0.3, 0.7)), noise)
    columns = torch.randn_like(seen[..., :1, :]) * uniform(seen, 0.1, 1.3) * chosen(seen, 0.5)
    rows = torch.randn_like(seen[..., :1]) * uniform(seen, 0.1, 1) * chosen(seen, 0.2)
    return deviation * (noise + columns + rows)
