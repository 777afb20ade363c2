import numpy as np
import pytest
import torch

from mmsr.data.resize import enlarge
from mmsr.models.bicubic import Bicubic
from mmsr.models.registry import count_parameters
from mmsr.models.runtime.upscaler import Upscaler
from mmsr.models.thermal.flmfrn import FlMfrn
from mmsr.models.thermal.upsampler import Upsampler

CPU = torch.device("cpu")


def shaken(network):
    """With every parameter in play, those that start at zero included."""
    torch.manual_seed(0)
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return network.eval()


@pytest.mark.parametrize("guided", [True, False])
def test_parameter_count_gives_the_papers_size(guided):
    assert count_parameters(FlMfrn(guided=guided)) == 1_610_356


@pytest.mark.parametrize("doublings", [1, 2, 3])
def test_folded_upsampler_has_the_values_and_gradients_of_its_layers(doublings):
    upsampler = shaken(Upsampler(6, doublings))
    features, thermal = torch.randn(2, 6, 3, 5, requires_grad=True), torch.randn(2, 1, 3, 5)
    outcomes = []
    for run in (upsampler, upsampler.layer_by_layer):
        high = run(features, thermal)
        gradients = torch.autograd.grad(high.square().mean(), [features, *upsampler.parameters()])
        outcomes.append((high, *gradients))
    torch.testing.assert_close(*outcomes, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("scale", [2, 4, 8])
def test_untrained_network_interpolates_a_ramp_in_full_precision(scale):
    low = (1000 + torch.arange(8.0)).expand(1, 1, 4, 8)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        high = FlMfrn(scale, width=8, blocks=1)(low, torch.rand(1, 3, 4 * scale, 8 * scale))
    ramp = 1000 + (torch.arange(8.0 * scale) + 0.5) / scale - 0.5
    assert (high - ramp)[..., scale:-scale].abs().max() < 1e-3


@pytest.mark.parametrize("guided", [True, False])
def test_only_the_guided_variant_looks_at_the_guide(guided):
    network, low = shaken(FlMfrn(width=8, blocks=1, guided=guided)), torch.randn(1, 1, 4, 4)
    first, second = (network(low, torch.rand(1, 3, 32, 32)) for _ in range(2))
    assert torch.equal(first, second) != guided


def test_counts_and_celsius_give_the_same_picture():
    network, rng = shaken(FlMfrn(width=8, blocks=1)), np.random.default_rng(0)
    counts, guide = rng.normal(7400, 30, (4, 5)), rng.integers(0, 255, (3, 32, 40), np.uint8)
    restore = Upscaler(network, guide.shape[2] // counts.shape[1], CPU).restore
    celsius = restore(counts * 0.04 - 273.15, guide)
    assert restore(counts, guide) * 0.04 - 273.15 == pytest.approx(celsius)
    assert restore(np.full((4, 5), 20.0), guide) == pytest.approx(20)


def test_bicubic_network_is_the_resize_kernel():
    low = np.random.default_rng(0).normal(7400, 30, (5, 7))
    high = Upscaler(Bicubic(4), 4, CPU).restore(low)
    assert high == pytest.approx(enlarge(low, 4), abs=1e-3)
