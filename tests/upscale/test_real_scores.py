"""The shipped thermal model's headline scores, as its card gives them."""

import numpy as np
import pytest

import mmsr
from mmsr.data.resize import shrink
from mmsr.pictures import read_colour
from mmsr.train.metrics import psnr

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("scale", "expected_db"), [(8, 31.29), (4, 37.21)])
def test_pbvs_with_its_guides(real_data, scale, expected_db):
    model, inner, scores = mmsr.load_model(scale=scale), np.s_[scale:-scale, scale:-scale], []
    for path in sorted((real_data / "pairs/pbvs/test/thermal").iterdir()):
        truth = mmsr.read_thermal(path).values.astype(float)
        guide = read_colour(next(path.parents[1].glob(f"visible/{path.stem}.*")))
        estimate = model(shrink(truth, scale), guide).clip(0, 255)
        scores.append(psnr(truth[inner], estimate[inner], 255))
    assert np.mean(scores) == pytest.approx(expected_db, abs=0.03)
