import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from mmsr.data.resize import enlarge, resize, resize_matrix, shrink


def test_doubling_has_the_weights_of_keys_kernel():
    assert resize_matrix(8, 16)[7, 2:6] * 128 == pytest.approx([-9, 111, 29, -3])


def test_borders_are_mirrored():
    # The first sample's taps at -2, -1, 0, 1 fall on the pixels 1, 0, 0, 1.
    assert resize_matrix(8, 16)[0, :3] * 128 == pytest.approx([29 + 111, -3 - 9, 0])


@pytest.mark.parametrize("size", [(12, 16), (24, 32), (41, 50), (192, 256)])
def test_agrees_with_pillow_away_from_the_borders(size):
    picture = np.random.default_rng(0).random((96, 128), np.float32)
    expected = np.asarray(Image.fromarray(picture).resize(size[::-1], Image.Resampling.BICUBIC))
    assert resize(picture, *size)[4:-4, 4:-4] == pytest.approx(expected[4:-4, 4:-4], abs=1e-5)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 50), st.integers(1, 50))
def test_any_size_keeps_a_level_and_commutes_with_a_flip(before, after):
    matrix = resize_matrix(before, after)
    assert matrix.sum(axis=1) == pytest.approx(1)
    assert matrix[::-1, ::-1] == pytest.approx(matrix, abs=1e-12)


def test_shrinking_crops_to_a_multiple_first():
    cube = np.random.default_rng(0).integers(0, 65535, (3, 35, 47), np.uint16)
    assert np.array_equal(shrink(cube, 8), resize(cube[:, :32, :40], 4, 5))


def test_values_are_neither_rounded_nor_clipped():
    step = np.repeat(np.array([[0, 0, 255, 255]], np.uint8), 4, axis=0)
    assert enlarge(step, 2)[0, 2] == pytest.approx(-9 / 128 * 255)
