import json
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
import torch

from mmsr.bench.exchange import export_inputs, score_predictions
from mmsr.bench.kinds.thermal import ThermalBenchmark
from mmsr.bench.report import FILES
from mmsr.bench.run import run_bench
from mmsr.data.pairs import UNGUIDED, Pair, PairsFile, write_pairs
from mmsr.data.resize import enlarge
from mmsr.data.thermal import read_thermal
from mmsr.errors import InputError, OutputError
from mmsr.train.datasets import PairsDataset
from mmsr.train.recipe import load_recipe
from mmsr.train.run import train_model
from mmsr.train.thermal.degradation import degrade
from mmsr.train.thermal.task import ThermalTask

from ..train.samples import write_blocks, write_recipe


def block_maxima(images):
    """An input that no degradation makes, and that follows flips and rotations."""
    return torch.max_pool2d(torch.as_tensor(images), 8)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with PairsFile(write_blocks(folder / "plain.h5")) as plain, write_pairs(folder / "d.h5") as own:
        for pair, split in zip(plain, ["train"] * 4 + ["val", "test"], strict=True):
            low = block_maxima(pair.thermal[None].astype("f4"))[0].numpy()
            blank = {"visible": 0 * pair.visible, "attributes": {UNGUIDED: True}}
            own.add(replace(pair, low=low, split=split, **blank))
    return folder / "d.h5"


@pytest.mark.parametrize("held", [0, 1])
@pytest.mark.parametrize(
    ("degradation", "shrunk"),
    [("stored", block_maxima), ("area", lambda truth: torch.nn.AvgPool2d(8)(truth))],
)
def test_the_network_trains_on_exactly_these_inputs(data, monkeypatch, held, degradation, shrunk):
    monkeypatch.setattr("mmsr.train.patches.batches.MEMORY_SHARE", held)
    changes = {"patch": 32, "batch": 64, "zooms": (0.8,), "sensor_share": 1}
    training = load_recipe("fl-mfrn").training("quick").model_copy(update=changes)
    [objective] = ThermalTask([data], 8, degradation=degradation).objectives(training)
    batch, seen = objective.draw(np.random.default_rng(0), torch.device("cpu")), []
    objective.loss(lambda low, guide: seen.append(low) or batch[0], *batch)
    assert torch.equal(seen[0], shrunk(batch[0]))


def resampled_task(path, flags, dtype="u1", scale=8):
    """A task of noise images, whose stored inputs OpenCV makes with two `flags` in turn."""
    rng = np.random.default_rng(0)
    with write_pairs(path) as file:
        for n, split in enumerate(["train", "train", "val", "test"]):
            truth = rng.uniform(0, 256, (64, 96)).astype(dtype) + (0 if dtype == "u1" else 300)
            low = cv2.resize(truth, None, fx=1 / scale, fy=1 / scale, interpolation=flags[n % 2])
            places = np.indices(truth.shape, "u1")[[0, 1, 1]].transpose(1, 2, 0)
            valid = np.ones(truth.shape, bool)
            file.add(Pair(f"p{n}", truth, places, valid, scene=f"s{n}", split=split, low=low))
    return ThermalBenchmark([path], scale, degradation="stored")


def drawn(task):
    """A batch's ground truths and inputs, their offsets from the input's grid, and the notes."""
    changes = {"patch": 32, "batch": 400}
    training = load_recipe("fl-mfrn").training("quick").model_copy(update=changes)
    [objective] = task.objectives(training)
    truth, _, places, low = objective.draw(np.random.default_rng(0), torch.device("cpu"))
    corners = (places[:, :2].amin((2, 3)) * 255).round().int() % task.scale
    notes = " ".join(remark.caveat for remark in task.remarks(training))
    return truth[:, 0].numpy(), low[:, 0].numpy(), set(map(tuple, corners.tolist())), notes


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("flag", [cv2.INTER_LINEAR, cv2.INTER_CUBIC])
def test_interpolated_inputs_are_made_again_at_every_offset(tmp_path, flag, dtype):
    truths, lows, offsets, notes = drawn(resampled_task(tmp_path / "d.h5", [flag] * 2, dtype, 4))
    assert len(offsets) == 16 and "every offset" in notes
    for truth, low in zip(truths, lows, strict=True):
        np.testing.assert_allclose(low, cv2.resize(truth, (8, 8), interpolation=flag), atol=1e-5)


@pytest.mark.parametrize("flag", [cv2.INTER_LINEAR, cv2.INTER_CUBIC])
def test_a_users_own_loop_gets_every_offset_too_and_whole_images_as_stored(tmp_path, flag):
    stored = resampled_task(tmp_path / "d.h5", [flag] * 2, scale=4).data.train
    dataset = partial(PairsDataset, tmp_path / "d.h5", scale=4, degradation="stored")
    offsets = set()
    for patch in dataset(patch=32, repeats=100):
        expected = cv2.resize(patch["truth"][0].numpy(), (8, 8), interpolation=flag)
        np.testing.assert_allclose(patch["low"][0], expected, atol=1e-3)
        offsets.add(tuple(((patch["guide"][:2].amin((1, 2)) * 255).round() % 4).tolist()))
    assert len(offsets) == 16
    for whole, example in zip(dataset(), stored, strict=True):
        assert np.array_equal(whole["low"][0], example.low)


@pytest.mark.parametrize(
    ("flags", "scale"),
    [
        ([cv2.INTER_AREA] * 2, 8),
        ([cv2.INTER_LINEAR, cv2.INTER_CUBIC], 8),
        ([cv2.INTER_CUBIC] * 2, 2),
    ],
)
def test_other_stored_inputs_keep_their_grid(tmp_path, flags, scale):
    *_, offsets, notes = drawn(resampled_task(tmp_path / "d.h5", flags, scale=scale))
    assert offsets == {(0, 0)} and "every offset" not in notes


def test_a_sensors_input_depends_on_its_image_alone():
    truth = np.random.default_rng(0).normal(7000, 50, (64, 64))
    means, state = truth.reshape(8, 8, 8, 8).mean((1, 3)), torch.manual_seed(1).get_state()
    np.testing.assert_allclose(degrade(truth, 8, "area"), means, atol=1e-3)
    first = degrade(truth, 8, "sensor")
    assert torch.equal(state, torch.get_rng_state())
    torch.manual_seed(2)
    np.testing.assert_array_equal(degrade(truth, 8, "sensor"), first)
    assert 0.01 < np.abs(first - means).mean() < 50


@pytest.mark.parametrize("degradation", ["stored", "sensor"])
def test_the_table_the_export_and_the_score_share_their_inputs(data, tmp_path, degradation):
    options = {"methods": ["bicubic"], "degradation": degradation}
    [row] = run_bench("1", data, tmp_path / "out", **options).results.rows
    assert row.degradation == degradation and not row.paper
    assert all(f"Degradation: {degradation}" in (tmp_path / "out" / f).read_text() for f in FILES)
    with pytest.raises(OutputError, match="differs in its table"):
        run_bench("1", data, tmp_path / "out", methods=["bicubic"])
    export_inputs("1", data, tmp_path / "inputs", degradation=degradation)
    (tmp_path / "mine").mkdir()
    np.save(tmp_path / "mine/f5", enlarge(read_thermal(tmp_path / "inputs/low/f5.tif").values, 8))
    assert score_predictions(tmp_path / "mine", data).rows[0].psnr == pytest.approx(row.psnr, 1e-4)
    with pytest.raises(InputError, match=f"{degradation}.*is at area"):
        score_predictions(tmp_path / "mine", data, degradation="area")


def test_a_run_states_its_inputs_and_the_keys_that_they_override(data, tmp_path):
    recipe = write_recipe(tmp_path / "net.yaml", steps=1, hot_spot_share=0.5)
    trained = train_model(recipe, data, tmp_path / "run", degradation="stored")
    assert trained.data.degradation == "stored" and "hot_spot_share" in trained.warnings[-1]
    [row] = run_bench("1", data, tmp_path / "out", methods=[trained.weights]).results.rows
    assert (row.trained_on, row.marks) == ("d (stored inputs)", ("given weights", "other inputs"))
    with pytest.raises(OutputError, match="differs in its data"):
        train_model(recipe, data, tmp_path / "run", degradation="area")
    with pytest.raises(InputError, match="is at ×8, not ×4"):
        train_model(recipe, data, tmp_path / "four", degradation="stored", scale=4)
    with pytest.raises(InputError, match="has no stored input"):
        train_model(recipe, data.with_name("plain.h5"), tmp_path / "none", degradation="stored")


def test_an_optional_row_that_needs_a_guide_is_left_out_with_a_note(data, tmp_path):
    rows = [{"method": "bicubic"}, {"method": "cgsr", "optional": True}]
    table = {"title": "T", "kind": "thermal", "scale": 8, "metrics": ["psnr"], "rows": rows}
    (tmp_path / "t.yaml").write_text(json.dumps(table))
    results = run_bench(tmp_path / "t.yaml", data, tmp_path / "out").results
    assert [row.method for row in results.rows] == ["bicubic"]
    assert "cgsr is left out: it needs a guide, and the data has none." in results.protocol.notes
