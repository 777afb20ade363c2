import pytest
import torch

from mmsr.train.loop.optimiser import Muon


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
