import pytest
import torch

from mmsr.models.bicubic import Bicubic
from mmsr.models.registry import count_parameters
from mmsr.train.recipe import load_recipe

COUNTS = {
    "sspsr": (12_893_831, 15_254_151),
    "mcnet": (2_174_094, 2_960_526),
    "gdrrn": (218_880, 218_880),
    "3dfcnn": (39_405, 39_405),
    "hsisr": (9_377_155, 9_377_155 + 147_712),  # ×8 adds one doubling of the 64-wide encoder
}


def build(method, profile, scale, bands):
    recipe = load_recipe(method)
    torch.manual_seed(0)
    return recipe.blueprint(recipe.training(profile), "cubes", bands).build(scale, method)


@pytest.mark.parametrize("method", COUNTS)
def test_parameter_counts(method):
    counts = tuple(count_parameters(build(method, "paper", scale, 31)) for scale in (4, 8))
    assert counts == COUNTS[method]


@pytest.mark.parametrize("method", COUNTS)
@pytest.mark.parametrize(("scale", "bands"), [(4, 1), (8, 13), (4, 224)])
def test_any_band_count_works_and_quick_networks_start_as_bicubic(method, scale, bands):
    low = 1 + torch.rand(1, bands, 3, 4)  # GDRRN's authors clip the bicubic input at 0
    with torch.no_grad():
        torch.testing.assert_close(build(method, "quick", scale, bands)(low), Bicubic(scale)(low))


@pytest.mark.parametrize("method", COUNTS)
def test_it_overfits_one_batch(method):
    network = build(method, "quick", 4, 5)
    truth = (
        torch.rand(1, 1, 4, 4).repeat_interleave(4, 2).repeat_interleave(4, 3).expand(1, 5, -1, -1)
    )
    low = torch.nn.functional.avg_pool2d(truth, 4)
    optimiser, losses = torch.optim.Adam(network.parameters(), 0.003), []
    for _ in range(300 if method == "3dfcnn" else 80):
        optimiser.zero_grad()
        losses.append((network(low) - truth).square().mean())
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < 0.5 * losses[0]
