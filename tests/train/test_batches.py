import errno
import io
import pickle
from multiprocessing.reduction import ForkingPickler

import h5py
import numpy as np
import pytest
import torch

from mmsr.data.cubes import Cube, write_cubes
from mmsr.data.import_pairs import import_pairs
from mmsr.data.pairs import Pair, PairsFile, write_pairs
from mmsr.errors import OutputError
from mmsr.train.cubes.data import load_cube_data
from mmsr.train.cubes.example import CubeExample, StoredCube
from mmsr.train.patches import batches
from mmsr.train.patches.batches import Batches
from mmsr.train.patches.places import draw_patches
from mmsr.train.patches.windows import Windows
from mmsr.train.thermal.data import load_thermal_data

CPU = torch.device("cpu")
KINDS = "plain", "masked", "odd", "compressed"


def compress(path, key):
    with h5py.File(path, "r+") as file:
        file.create_dataset(key, data=file.pop(key)[()], compression="gzip")


@pytest.fixture
def pairs(tmp_path):
    """One of each of `KINDS`, and each one's layers as scoring has them."""
    rng, path = np.random.default_rng(0), tmp_path / "pairs.h5"
    with write_pairs(path) as writer:
        for n, kind in enumerate((*KINDS, "val", "test")):
            thermal = rng.integers(7000, 8000, (50 + n, 61)).astype(">u2" if n else "u2")
            size = np.multiply(thermal.shape, 3 if kind == "odd" else 1)
            guide = rng.integers(256, size=(*size, 3), dtype=np.uint8)
            split = "train" if kind in KINDS else kind
            known = {"split": split, "thermal_valid": np.ones(thermal.shape, bool)}
            known["thermal_valid"][:20, :20] = kind != "masked"
            writer.add(Pair(str(n), thermal, guide, np.ones(size, bool), kind, **known))
    compress(path, "pairs/3/visible")
    train = load_thermal_data([path], 4).train
    standard = [(each.truth - each.low.mean()) / each.low.std() for each in train]
    layers = [(s[None], e.valid[None], e.guide) for s, e in zip(standard, train, strict=True)]
    return train.stored, layers


@pytest.fixture
def cubes(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "cubes.h5"
    with write_cubes(path) as writer:
        for n, kind in enumerate((*KINDS, "val", "test")):
            values = rng.integers(1000, size=(5, 50 + n, 61)).astype("f4" if n % 2 else ">u2")
            if kind == "masked":
                values[2, :20, :20] = np.nan
            known = {"band_valid": np.arange(5) != 1} if kind == "odd" else {}
            split = "train" if kind in KINDS else kind
            writer.add(Cube(str(n), values, 1000, kind, split, **known))
    compress(path, "cubes/3/cube")
    stored = load_cube_data([path], 4).train
    examples = [CubeExample.of(cube, 4) for cube in stored]
    return stored, [(each.truth, each.valid[None]) for each in examples]


@pytest.mark.parametrize("data", ["pairs", "cubes"])
def test_patches_from_disk_and_memory_are_those_of_the_examples(request, monkeypatch, data):
    pictures, layers = request.getfixturevalue(data)
    assert [picture.plain for picture in pictures] == [True, False, False, False]
    held = Batches(pictures, CPU).draw(24, 50, np.random.default_rng(0))
    monkeypatch.setattr(batches, "MEMORY_SHARE", 0)
    on_disk = Batches(pictures, CPU)
    monkeypatch.setattr("mmsr.train.thermal.data.StoredPair.example", None)
    monkeypatch.setattr(StoredCube, "read", None)
    assert all(map(torch.equal, held, on_disk.draw(24, 50, np.random.default_rng(0))))
    for n, patch in enumerate(draw_patches(on_disk.shapes, 24, 50, np.random.default_rng(0))):
        for drawn, whole in zip(held, layers[patch.picture], strict=True):
            assert np.allclose(drawn[n].numpy(), patch.orient(whole[:, *patch.window]), atol=1e-6)
    assert not held[1].all()


@pytest.mark.parametrize("pickler", [pickle, ForkingPickler])
def test_a_worker_shares_what_was_prepared_and_any_other_copy_prepares_it(
    pairs, monkeypatch, pickler
):
    pictures, layers = pairs
    sent = pickler.dumps(Windows(pictures))
    if pickler is ForkingPickler:
        monkeypatch.setattr("mmsr.train.thermal.data.StoredPair.example", None)
    guide = pickle.loads(sent).cut(2, slice(3, 9), slice(5, 7))[2]
    assert np.array_equal(guide, layers[2][2][:, 3:9, 5:7])


def test_a_full_temporary_folder_is_named(pairs, monkeypatch):
    class Full(io.BytesIO):
        def writelines(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.TemporaryFile", Full)
    with pytest.raises(OutputError, match=r"No space left.*TMPDIR"):
        Windows(pairs[0])


def test_real_16_bit_pairs_reach_the_loss_with_every_level(real_data, tmp_path):
    import_pairs(real_data / "pairs/mm5", tmp_path / "mm5.h5")
    pair = load_thermal_data([tmp_path / "mm5.h5"], 4).train.stored[0]
    with PairsFile(tmp_path / "mm5.h5") as file:
        recorded = file[pair.name].thermal[: pair.shape[0], : pair.shape[1]]
    mean, deviation = pair.statistics
    restored = pair.scaled(pair.layers())[0][0].astype(float) * deviation + mean
    assert recorded.min() > 255 and np.abs(restored - recorded).max() < 0.01
