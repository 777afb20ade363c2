"""Training inputs as real sensors and real rigs give them."""

from functools import lru_cache

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from mmsr.models.bicubic import resize
from mmsr.train.batches import sent


def sense(truth: Tensor, scale: int, share: float, rng: np.random.Generator) -> Tensor:
    """N×C×H×W pictures at low resolution: bicubic, or for `share` of them as a sensor sees.

    A sensor averages over each pixel behind a soft lens, and adds noise, column stripes and a few
    dead pixels. Their sizes are relative to the patch's own contrast.
    """
    size = truth.shape[-1]
    low = resize(truth, size // scale, size // scale)
    for index in np.flatnonzero(rng.random(len(low)) < share).tolist():
        optics = sent(_optics(size, scale, int(rng.integers(2, 11)) / 20), truth.device)
        with torch.autocast(truth.device.type, enabled=False):
            seen = optics @ truth[index] @ optics.T
        noise, stripes = np.exp(rng.uniform(np.log(0.004), np.log(0.08), 2))
        faults = noise * rng.standard_normal(seen.shape)
        faults += (
            (rng.random() < 0.7) * stripes * rng.standard_normal((len(seen), 1, seen.shape[2]))
        )
        dead = rng.random(seen.shape) < 0.004 * (rng.random() < 0.3)
        faults += dead * rng.normal(0, 3, seen.shape)
        low[index] = seen + sent(faults, seen.device) * seen.std()
    return low


@lru_cache(maxsize=32)
def _optics(size: int, scale: int, blur_px: float) -> np.ndarray:
    soft = gaussian_filter1d(np.eye(size), blur_px * scale, axis=0)
    return soft.reshape(-1, scale, size).mean(axis=1)


def mislead(guide: Tensor, share: float, rng: np.random.Generator) -> Tensor:
    """N×3×H×W guides in any exposure and tint. For `share` of them the guide is missing, dark,
    shifted or of another place, or has paint that the thermal picture does not show."""
    gains = rng.uniform(0.7, 1.3, (len(guide), 1, 1, 1)) * rng.uniform(
        0.9, 1.1, (len(guide), 3, 1, 1)
    )
    guide, size = (guide * sent(gains, guide.device)).clamp_(max=1), guide.shape[-1]
    for index in np.flatnonzero(rng.random(len(guide)) < share).tolist():
        own, fault = guide[index], rng.random()
        if fault < 0.3:
            own.zero_()
        elif fault < 0.38:
            own.mul_(rng.uniform(1, 20)).add_(torch.randn_like(own[:1]) * rng.uniform(0, 2))
            own.round_().clamp_(min=0).div_(255)
        elif fault < 0.68:
            step = rng.uniform(3, 8) * np.exp(2j * np.pi * rng.random())
            own.copy_(own.roll((round(step.imag), round(step.real)), (1, 2)))
        elif fault < 0.85:
            own.copy_(guide[index - 1].mT.clone())
        else:
            for top, left, height, width in rng.integers(0, [size] * 2 + [size // 2] * 2, (4, 4)):
                own[:, top : top + height, left : left + width] *= rng.uniform(0.2, 1.6)
            own.clamp_(max=1)
    return guide
