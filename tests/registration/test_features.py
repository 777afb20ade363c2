import cv2
import numpy as np
import pytest

from mmsr.registration.features import orientation_features
from mmsr.registration.matching import correlations
from mmsr.registration.pyramid import Level


@pytest.mark.parametrize("shape", [(40, 57), (8, 4)])
def test_features_are_what_opencvs_filters_give(shape):
    picture = np.random.default_rng(0).random(shape, np.float32)
    gx, gy = cv2.Scharr(picture, -1, 1, 0), cv2.Scharr(picture, -1, 0, 1)
    length = np.hypot(gx, gy) + 1e-12
    contrast = cv2.GaussianBlur(length, (5, 5), 0.8) + cv2.blur(length, (11, 11)) + length.mean()
    for found, doubled in zip(
        orientation_features(picture), (gx * gx - gy * gy, 2 * gx * gy), strict=True
    ):
        plane = 2 * cv2.GaussianBlur(doubled / length, (5, 5), 0.8) / contrast
        np.testing.assert_allclose(found, plane - cv2.blur(plane, (11, 11)), atol=1e-4)


@pytest.mark.parametrize("cell", [2, 4, 16])
def test_each_cell_correlates_at_the_true_shift_alone(cell):
    guide = np.random.default_rng(0).normal(size=(2, 20 * cell, 24 * cell)).astype(np.float32)
    level = Level(cell, np.roll(guide, (1, -2), (1, 2)), guide, np.ones(guide.shape[1:], bool))
    scores = correlations(level, 3, (1.5,))[0][..., 7:-7, 7:-7]
    assert scores[3 - 1, 3 + 2] == pytest.approx(1, abs=0.02)
    assert np.sort(scores, axis=None)[-scores[0, 0].size - 1] < 0.4
