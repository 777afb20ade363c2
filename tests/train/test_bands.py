import numpy as np
import pytest
import torch

from mmsr.train.cubes.bands import colour_blends, some_bands
from mmsr.train.losses import spectral_angles


def test_each_patch_keeps_distinct_bands_of_its_own():
    cubes = torch.arange(400.0).view(40, 10, 1, 1)
    chosen = some_bands(cubes, 4, np.random.default_rng(0))[..., 0, 0].long()
    assert (chosen // 10 == torch.arange(40)[:, None]).all()
    assert all(len(set(own)) == 4 for own in chosen.tolist())
    assert set((chosen % 10).flatten().tolist()) == set(range(10))
    assert some_bands(cubes, 12, np.random.default_rng(0)) is cubes


def test_blends_are_positive_mixtures_of_the_three_colours():
    primaries = torch.eye(3).view(1, 3, 1, 3)
    pictures = torch.cat([primaries, primaries @ torch.tensor([[0.2], [0.5], [0.9]])], 3)
    bands = colour_blends(pictures, 7, np.random.default_rng(0))[0, :, 0]
    assert (bands >= 0).all() and torch.linalg.matrix_rank(bands) == 3
    torch.testing.assert_close(bands[:, 3], bands[:, :3] @ torch.tensor([0.2, 0.5, 0.9]))


@pytest.mark.parametrize("angle", [0.01, 0.7, 2.5])
def test_the_spectral_angle_is_the_closed_form(angle):
    spectra = torch.tensor([[0.5, 0], [np.cos(angle), np.sin(angle)]]).view(2, 1, 2, 1, 1)
    assert spectral_angles(*spectra).item() == pytest.approx(angle, rel=1e-3)


def test_black_and_exact_spectra_have_small_gradients():
    truth = torch.tensor([[0, 0.3], [0, 0.4]]).view(1, 2, 1, 2)
    estimate = (truth + 1e-9).requires_grad_()
    spectral_angles(estimate, truth).sum().backward()
    assert estimate.grad.abs().max() < 20
