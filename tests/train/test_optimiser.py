import pytest
import torch

from mmsr.train.loop.optimiser import Muon, make_optimiser
from mmsr.train.recipe import Budget, Training


@pytest.mark.parametrize("shape", [(16, 8, 3, 3), (64, 16, 1, 1)])
def test_muon_steps_along_the_gradients_orthogonal_factor(shape):
    torch.manual_seed(0)
    weight = torch.nn.Parameter(torch.zeros(shape).to(memory_format=torch.channels_last))
    gradient = torch.randn_like(weight) * torch.logspace(0, 1, shape[0])[:, None, None, None]
    weight.grad = gradient.clone()
    Muon([weight], lr=1.0, weight_decay=0).step()
    left, _, right = torch.linalg.svd(gradient.flatten(1), full_matrices=False)
    assert torch.cosine_similarity(-weight.flatten(), (left @ right).flatten(), dim=0) > 0.97
    assert weight.square().mean().sqrt().item() == pytest.approx(0.2, rel=0.25)


def test_adamw_shrinks_a_weight_that_has_no_gradient_by_its_rate_times_its_decay():
    layer = torch.nn.Linear(1, 1, bias=False)
    layer.weight.data.fill_(2)
    layer.weight.grad = torch.zeros(1, 1)
    own = {"optimiser": "adamw", "learning_rate": 0.1, "weight_decay": 0.5}
    optimiser = make_optimiser(layer, Training(budget=Budget(steps=1), batch=1, patch=8, **own))
    optimiser.param_groups[0]["lr"] = 0.1
    optimiser.step()
    assert layer.weight.item() == pytest.approx(2 * (1 - 0.1 * 0.5))
