import numpy as np
import pytest
import torch
from scipy.linalg import sqrtm

from mmsr.errors import InputError
from mmsr.models.bicubic import Bicubic, resize
from mmsr.models.blocks import shuffle_upsampler
from mmsr.models.inference import tuned
from mmsr.models.registry import Blueprint, count_parameters
from mmsr.models.thermal.cgsr import Cgsr
from mmsr.models.thermal.san import matrix_root

RGB_ONLY = 2 * 64 * 9 + 2 * (64 * 9 + 1) + 24
"""Two more channels into the head and out of the output convolution, and the mean shifts."""

SMALL = {
    "fl-mfrn": {"width": 16, "blocks": 1},
    "rcan": {"groups": 1, "blocks": 1},
    "san": {"groups": 1, "blocks": 1},
    "drln": {"short": 1, "long": 0},
}


def build(name, scale, **arguments):
    torch.manual_seed(0)
    return Blueprint(architecture=name, arguments=arguments).build(scale, "test")


@pytest.mark.parametrize(
    ("name", "authors_count"),
    [("rcan", 15_740_091), ("san", 16_008_224 - 38_044), ("drln", 34_725_579)],
)
def test_full_size_has_the_authors_parameters_and_starts_as_bicubic(name, authors_count):
    network, low = build(name, 8), 1000 + torch.randn(1, 1, 3, 5)
    assert count_parameters(network) == authors_count - RGB_ONLY
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(network(low, None), Bicubic(8)(low), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", SMALL)
def test_overfits_one_batch_with_every_parameter(name):
    network = build(name, 4, **SMALL[name])
    truth = torch.randn(1, 1, 6, 6).repeat_interleave(3, 2).repeat_interleave(3, 3)[..., :16, :16]
    low, guide = resize(truth, 4, 4), truth.sigmoid().expand(-1, 3, -1, -1)
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, betas=(0.9, 0.99), fused=True)
    for _ in range(120 if name == "fl-mfrn" else 50):
        optimiser.zero_grad()
        loss = (network(low, guide) - truth).square().mean()
        loss.backward()
        optimiser.step()
    assert loss < 0.1 * (Bicubic(4)(low) - truth).square().mean()
    assert all(parameter.grad is not None for parameter in network.parameters())


@pytest.mark.parametrize("size", [(1, 1), (5, 7)])
@pytest.mark.parametrize(
    ("name", "scale"), [("fl-mfrn", 2), ("fl-mfrn", 4), *((name, 8) for name in SMALL)]
)
def test_tuned_network_gives_the_plain_output_up_to_the_borders(name, scale, size):
    network = build(name, scale, **SMALL[name])
    for key, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor += (0.02 if tensor.ndim == 4 else 0.2) * torch.randn_like(tensor)
        if key.endswith("running_var"):
            tensor.uniform_(0.5, 2)
    keys, fast = list(network.state_dict()), tuned(tuned(network))
    assert network.training and list(network.state_dict()) == keys
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in fast.modules())
    if name == "fl-mfrn":
        network.upsampler.forward = network.upsampler.layer_by_layer
    low, guide = torch.randn(2, 1, *size), torch.rand(2, 3, size[0] * scale, size[1] * scale)
    torch.testing.assert_close(fast(low, guide), network.eval()(low, guide), atol=1e-4, rtol=1e-4)


def test_newton_schulz_steps_approach_the_matrix_square_root():
    covariance = np.cov(np.random.default_rng(0).normal(0, 3, (4, 50)))
    root = matrix_root(torch.tensor(covariance, dtype=torch.float32)[None])[0]
    assert root.numpy() == pytest.approx(sqrtm(covariance), abs=1e-2)


@pytest.mark.parametrize("scale", [1, 2, 8])
def test_shuffle_upsampler_keeps_any_width(scale):
    assert shuffle_upsampler(3, scale)(torch.ones(1, 3, 2, 5)).shape == (1, 3, 2 * scale, 5 * scale)


@pytest.mark.parametrize("name", SMALL)
def test_other_scales_are_refused(name):
    with pytest.raises(InputError, match="--scale among 2, 4, 8"):
        build(name, 3, **SMALL[name])


@pytest.mark.parametrize("inverted", [False, True])
def test_cgsr_sharpens_an_edge_that_the_guide_shares(inverted):
    truth = (torch.arange(64) >= 29).float().expand(1, 1, 32, 64)
    low, guide = resize(truth, 4, 8), (1 - truth if inverted else truth).expand(-1, 3, -1, -1)
    bicubic, cgsr = (
        (each(low, guide) - truth).square().mean() for each in (Bicubic(8), Cgsr(8, 0.5, 0.7))
    )
    assert cgsr < 0.9 * bicubic


def test_cgsr_ignores_a_guide_that_is_unrelated_or_dark():
    torch.manual_seed(0)
    low = torch.randn(1, 1, 4, 8)
    chequered = ((torch.arange(32)[:, None] + torch.arange(64)) % 2).float().expand(1, 3, -1, -1)
    for guide in (chequered, torch.zeros(1, 3, 32, 64)):
        torch.testing.assert_close(Cgsr()(low, guide), Bicubic(8)(low))
