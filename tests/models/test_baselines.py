"""The guided filter, SwinFuSR and the zoo."""

import sys

import numpy as np
import pytest
import torch
from scipy.ndimage import uniform_filter

from mmsr.errors import MissingDependencyError
from mmsr.models.bicubic import Bicubic
from mmsr.models.inference import tuned
from mmsr.models.registry import count_parameters
from mmsr.models.thermal.guided_filter import GuidedFilter
from mmsr.models.thermal.swinfusr import SwinFuSr
from mmsr.models.zoo import ZOO
from mmsr.train.recipe import load_recipe

AUTHORS_DETAIL = [-1.1985, -3.0637, -2.6896, -2.2687, -5.7324, -4.9178, -1.8934, -4.1675, -4.0592]
"""What the code of SwinFuSR's authors adds to bicubic, with the weights and inputs of the test."""


def build(method, profile="quick"):
    recipe = load_recipe(method)
    return recipe.blueprint(recipe.training(profile), "thermal", 1).build(8, method)


def test_the_guided_filter_averages_each_windows_ridge_regression():
    torch.manual_seed(0)
    low, grey = torch.randn(1, 1, 4, 4), torch.rand(1, 1, 8, 8)
    image, light = (np.pad(each[0, 0], 1, "edge") for each in (Bicubic(2)(low), grey))
    fits = np.empty((2, 8, 8))
    for y, x in np.ndindex(8, 8):
        window = np.s_[y : y + 3, x : x + 3]
        rows = [*((value, 1) for value in light[window].flat), (np.sqrt(9 * 0.01), 0)]
        fits[:, y, x] = np.linalg.lstsq(rows, [*image[window].flat, 0])[0]
    slope, offset = uniform_filter(fits, (1, 3, 3), mode="nearest")
    high = GuidedFilter(2, radius=0.5, epsilon=0.01)(low, grey.expand(-1, 3, -1, -1))
    np.testing.assert_allclose(high[0, 0], slope * grey[0, 0].numpy() + offset, atol=1e-4)


@torch.no_grad()
def test_swinfusr_gives_what_its_authors_code_gives(monkeypatch):
    monkeypatch.setattr("mmsr.models.thermal.swinfusr._CACHED", 4)
    network = SwinFuSr(8, 8, 2, [2], [2], [2], drop_path=0)
    for index, parameter in enumerate(network.parameters()):
        angles = torch.arange(parameter.numel()) ** 2 % 101 + index
        parameter.copy_(0.5 * angles.sin().view(parameter.shape))
    low = torch.arange(6.0).sin().view(1, 1, 2, 3)
    guide = torch.arange(3 * 16 * 24.0).cos().abs().view(1, 3, 16, 24)
    for each in (tuned(network), network.train()):
        detail = (each(low, guide) - Bicubic(8)(low))[0, 0, ::7, ::11]
        assert detail.flatten().tolist() == pytest.approx(AUTHORS_DETAIL, abs=2e-4)


def test_swinfusr_has_the_parameters_that_its_authors_use_and_starts_as_bicubic():
    assert count_parameters(build("swinfusr", "paper")) == 1_713_121 - 8430
    low = 1000 + torch.randn(1, 1, 1, 3)
    with torch.autocast("cpu", torch.bfloat16):
        assert build("swinfusr")(low, torch.rand(1, 3, 8, 24)).equal(Bicubic(8)(low))


@pytest.mark.parametrize("method", ZOO)
def test_without_the_extra_the_zoo_gives_the_install_command(method, monkeypatch):
    monkeypatch.setitem(sys.modules, f"spandrel.architectures.{ZOO[method].name}", None)
    with pytest.raises(MissingDependencyError, match="`zoo`: pip install spandrel"):
        build(method)


@pytest.mark.parametrize("method", ZOO)
def test_the_zoo_starts_as_bicubic_and_its_faster_form_keeps_the_output(method):
    pytest.importorskip("spandrel")
    network, low = build(method), torch.randn(1, 1, 3, 5)
    assert network(low, None).equal(Bicubic(8)(low))
    for parameter in network.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    torch.testing.assert_close(tuned(network)(low, None), network(low, None), atol=1e-4, rtol=1e-4)
