"""How much say each band has in the edges that mmsr-spectral finds for all bands.

That network pools its bands, and is otherwise homogeneous in each. So scaling a band down on the
way in, and up on the way out, lowers its share of the pool and changes nothing else.
"""

import torch
from torch import Tensor

_FULL_SUPPORT = 0.7
"""Of the best band's correlation with the others, the share that earns a full say."""
_LOUDEST = 2
"""No band's detail counts as more than this many times that of the typical band."""
_LEAST = 1e-6


def band_detail(cube: Tensor) -> Tensor:
    """From bands×h×w, bands×n differences between neighbours. Those of a NaN are 0."""
    down, across = cube[:, 1:] - cube[:, :-1], cube[:, :, 1:] - cube[:, :, :-1]
    detail = torch.cat([down.flatten(1), across.flatten(1)], 1)
    return torch.where(detail.isnan(), 0, detail)


def band_weights(detail: Tensor, step: int = 1) -> Tensor:
    """From `band_detail`, a weight up to 1 for each band, which is compared with every `step`th.

    A band loses weight if its detail is not shared by a quarter of the bands, as noise and stripes
    are not, or is far stronger than theirs, as that of a band in another unit is.
    """
    detail = detail / detail.abs().max().clamp(min=1e-30)
    strength = detail.square().sum(1).sqrt().clamp(min=1e-20)
    unit = detail / strength[:, None]
    shared = (unit @ unit[::step].T).abs().sort(1, descending=True).values
    support = shared[:, (shared.shape[1] + 2) // 4].clamp(min=1e-3)
    trust = (support / (_FULL_SUPPORT * support.max())).clamp(max=1) ** 4
    counted = strength
    for _ in range(2):  # The loudest bands inflate the first estimate of what is typical.
        typical = ((trust * counted.log()).sum() / trust.sum()).exp()
        counted = counted.minimum(_LOUDEST * typical)
    return (trust * counted / strength).clamp(min=_LEAST)
