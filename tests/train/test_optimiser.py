import numpy as np
import pytest
import torch

from mmsr.models.bicubic import resize
from mmsr.train.optimiser import Muon
from mmsr.train.realism import mislead, sense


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


def test_a_sensor_keeps_the_picture_in_place_and_adds_stripes():
    ramp = torch.linspace(-1, 1, 64).expand(200, 1, 64, 64).mT
    clean = resize(ramp, 16, 16)
    assert torch.equal(sense(ramp, 4, 0, np.random.default_rng(0)), clean)
    faults = (sense(ramp, 4, 1, np.random.default_rng(0)) - clean)[..., 2:-2, :]
    assert faults.mean(dim=(0, 1, 3)).abs().max() < 0.005
    assert faults.mean(dim=2).std() > 1.3 * faults.mean(dim=3).std()


def test_the_stated_share_of_guides_misleads():
    guides = torch.rand(400, 3, 16, 16, generator=torch.Generator().manual_seed(0)) * 0.6
    changed = mislead(guides, 0.3, np.random.default_rng(0))
    ratios = (changed / guides).flatten(2)
    intact = (ratios.std(dim=2) < 1e-4).all(dim=1) & (ratios.mean(dim=(1, 2)) > 0.5)
    assert intact.float().mean().item() == pytest.approx(0.7, abs=0.06)
