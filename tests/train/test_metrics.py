import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from mmsr.data.pairs import Pair
from mmsr.train.metrics import psnr, ssim
from mmsr.train.thermal.example import ThermalExample


def example(thermal, scale=4, guide_scale=1, **more):
    shape = tuple(side * guide_scale for side in thermal.shape)
    visible, valid = np.full((*shape, 3), 90, np.uint8), np.ones(shape, bool)
    return ThermalExample.from_pair(Pair("p", thermal, visible, valid, "s", **more), "d", scale)


def ramp(dtype, start=0):
    return (start + np.indices((40, 61)).sum(axis=0)).astype(dtype)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(11, 40), st.integers(11, 40), st.floats(0.1, 50), st.sampled_from([0, 7400]))
def test_agree_with_scikit_image(height, width, noise, level):
    rng = np.random.default_rng(height * width)
    truth = level + rng.uniform(0, 255, (height, width))
    estimate = truth + rng.normal(0, noise, truth.shape)
    expected = structural_similarity(
        truth, estimate, data_range=255, gaussian_weights=True, use_sample_covariance=False
    )
    assert ssim(truth, estimate, 255) == pytest.approx(expected, abs=1e-8)
    expected = peak_signal_noise_ratio(truth, estimate, data_range=255)
    assert psnr(truth, estimate, 255) == pytest.approx(expected)


def test_eight_bits_are_clipped_but_not_rounded():
    pair = example(ramp(np.uint8))
    assert pair.psnr(pair.truth + 0.255) == pytest.approx(60)
    assert pair.psnr(np.full((40, 60), 999.0)) == pair.psnr(np.full((40, 60), 255.0))


def test_sixteen_bits_use_their_own_range_and_give_kelvin():
    pair = example(ramp(np.uint16, 7400), attributes={"kelvin_per_count": 0.04})
    scores = pair.scores(pair.truth + 0.94)  # The medians of the 40×60 ramp span 94 counts.
    assert (scores["psnr"], scores["rmse_k"]) == pytest.approx((40, 0.94 * 0.04))


def test_the_border_and_invalid_pixels_do_not_count():
    valid = np.ones((40, 61), bool)
    valid[10:13, 20:25] = False
    pair = example(np.where(valid, ramp(np.uint16), 16383), thermal_valid=valid)
    estimate = np.where(pair.valid, pair.truth, -500.0)
    estimate[:4] = estimate[:, -4:] = -500
    assert pair.peak == 94
    assert pair.scores(estimate) == pytest.approx({"psnr": math.inf, "ssim": 1})


def test_missing_temperatures_are_invalid():
    thermal = ramp(np.float32)
    thermal[5, 5] = np.nan
    pair = example(thermal)
    assert np.isfinite(pair.low).all() and (~pair.valid).sum() == 1


def test_a_larger_guide_is_brought_to_the_thermal_grid():
    assert np.array_equal(example(ramp(np.uint8), guide_scale=2).guide, np.full((3, 40, 60), 90))


def test_pairs_with_nothing_to_score_are_left_out():
    assert example(np.full((40, 40), 7400, np.uint16)) is None
    assert example(ramp(np.uint8)[:18]) is None
    assert example(ramp(np.uint8), thermal_valid=np.zeros((40, 61), bool)) is None
