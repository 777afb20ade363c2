import numpy as np
import pytest
import torch

from mmsr.data.import_pairs import import_pairs
from mmsr.data.pairs import PairsFile
from mmsr.train import batches
from mmsr.train.batches import Batches
from mmsr.train.thermal.data import load_thermal_data

from .samples import write_blocks

CPU = torch.device("cpu")


@pytest.mark.parametrize("hidden", [None, 0])
def test_streamed_patches_equal_held_ones(tmp_path, monkeypatch, hidden):
    pictures = load_thermal_data([write_blocks(tmp_path / "a.h5", hidden=hidden)], 8).train.stored
    held = Batches(pictures, CPU).draw(24, 50, np.random.default_rng(0))
    monkeypatch.setattr(batches, "MEMORY_SHARE", 0)
    streamed = Batches(pictures, CPU).draw(24, 50, np.random.default_rng(0))
    assert [tuple(layer.shape) for layer in held] == [(50, c, 24, 24) for c in (1, 1, 3)]
    assert all(map(torch.equal, held, streamed))
    assert held[1].all() == (hidden is None)


def test_real_16_bit_pairs_reach_the_loss_with_every_level(real_data, tmp_path):
    import_pairs(real_data / "pairs/mm5", tmp_path / "mm5.h5")
    pair = load_thermal_data([tmp_path / "mm5.h5"], 4).train.stored[0]
    with PairsFile(tmp_path / "mm5.h5") as file:
        recorded = file[pair.name].thermal[: pair.shape[0], : pair.shape[1]]
    mean, deviation = pair.statistics
    restored = pair.window(slice(None), slice(None))[0][0].astype(float) * deviation + mean
    assert recorded.min() > 255 and np.abs(restored - recorded).max() < 0.01
