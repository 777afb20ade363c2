"""Window means and maxima against SciPy's."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from mmsr.models.windows import dilated, edge_mean, inner_mean, window_mean


@pytest.mark.parametrize("side", [1, 3, 9])
@pytest.mark.parametrize("shape", [(1, 1, 2, 2), (2, 3, 7, 12)])
def test_each_agrees_with_scipy(shape, side):
    values = np.random.default_rng(side).normal(size=shape)
    pictures, size, tall = torch.from_numpy(values), (1, 1, side, side), (1, 1, side, 1)
    sums, counts = (ndimage.uniform_filter(x, tall, mode="constant") for x in (values, values**0))
    for ours, theirs in (
        (window_mean(pictures, side), ndimage.uniform_filter(values, size, mode="constant")),
        (edge_mean(pictures, side), ndimage.uniform_filter(values, size, mode="nearest")),
        (inner_mean(pictures, side, 1), sums / counts),
        (dilated(pictures, side), ndimage.maximum_filter(values, size, mode="nearest")),
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)
