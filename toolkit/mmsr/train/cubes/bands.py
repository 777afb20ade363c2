"""Patches with a chosen number of bands, for networks that take any number."""

import numpy as np
import torch
from torch import Tensor

from mmsr.train.patches.batches import to_device


def some_bands(cubes: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    """`count` bands of each N×bands×H×W patch, at random; all of them if it has no more."""
    if count >= cubes.shape[1]:
        return cubes
    chosen = np.argsort(rng.random(cubes.shape[:2]), axis=1)[:, :count]
    patches = torch.arange(len(cubes), device=cubes.device)[:, None]
    return cubes[patches, to_device(chosen, cubes.device, torch.int64)]


def colour_blends(pictures: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    """N×3×H×W photographs as cubes of `count` bands, each a dimmed blend of their colours."""
    bands = (len(pictures), count)
    weights = rng.dirichlet([0.3] * 3, bands) * rng.uniform(0.2, 0.7, (*bands, 1))
    return torch.einsum("nbc,nchw->nbhw", to_device(weights, pictures.device), pictures)
