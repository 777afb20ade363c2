"""Files that earlier releases stored still open, with the same values.

`examples/` was written by 0.1.0 and `examples-0.2/` by 0.2.0, from simulated data. Never write
them again.
"""

import json
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mmsr.bench.results import Results
from mmsr.bench.run import run_bench
from mmsr.data.resize import enlarge
from mmsr.train.recipe import Budget
from mmsr.train.run import train_model

EXAMPLES = Path(__file__).parent / "examples"
RECORDED = json.loads((EXAMPLES / "recorded.json").read_bytes())
OUTPUTS = dict(np.load(EXAMPLES / "outputs.npz"))
SECOND = EXAMPLES.with_name("examples-0.2")
contents = SimpleNamespace(**runpy.run_path(str(EXAMPLES.parent / "contents.py")))


@pytest.mark.parametrize("kind", ["session", "pairs", "cubes"])
def test_data_holds_the_recorded_values(kind):
    assert contents.READERS[kind](EXAMPLES) == RECORDED[kind]


def test_the_rig_has_the_recorded_lenses_poses_and_units():
    expected = {name: pytest.approx(values, abs=1e-6) for name, values in RECORDED["rig"].items()}
    assert contents.rig(EXAMPLES) == expected


@pytest.mark.parametrize("scale", [4, 8])
@pytest.mark.parametrize(("name", "bands"), [("mmsr-thermal", 1), ("mmsr-spectral", 2)])
def test_weights_give_the_recorded_output(name, bands, scale):
    expected = OUTPUTS[f"{name}-x{scale}"]
    bicubic = enlarge(contents.inputs(bands, scale)[0].numpy(), scale)
    assert np.abs(expected - bicubic).max() > 0.05
    found = contents.output(EXAMPLES / f"{name}-x{scale}.safetensors")
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_papers_network_gives_the_recorded_output():
    found = contents.output(EXAMPLES / "table/fl-mfrn/weights.safetensors")
    np.testing.assert_allclose(found, OUTPUTS["fl-mfrn-x8"], atol=1e-4)


def resume(run, recipe, folder):
    """A copy of a stopped run once it is finished, and the shares of its budget as it went on."""
    shutil.copytree(run, folder)
    shares = []
    trained = train_model(
        recipe,
        [EXAMPLES / "pairs.h5"],
        folder,
        scale=4,
        budget=Budget(steps=8),
        device="cpu",
        progress=lambda stage, done, total: stage.startswith("Training") and shares.append(done),
    )
    return trained, shares


def test_a_stopped_run_resumes_from_its_checkpoint(tmp_path):
    # The changelog's upgrade step.
    text = (EXAMPLES / "mmsr-thermal.yaml").read_text().replace("{patch", "{loss: rms, patch")
    (recipe := tmp_path / "mmsr-thermal.yaml").write_text(f"architecture: mmsr-thermal\n{text}")
    trained, shares = resume(EXAMPLES / "stopped-run", recipe, tmp_path / "run")
    assert shares[0] == 0.5
    curve = [[point.step, point.gain_db] for point in trained.history.curve]
    np.testing.assert_allclose(curve, RECORDED["curve"], atol=0.01)
    np.testing.assert_allclose(contents.output(trained.weights), OUTPUTS["resumed"], atol=2e-3)


def test_results_open_whole():
    text = (EXAMPLES / "table/results.json").read_bytes()
    stored, results = json.loads(text), Results.model_validate_json(text)
    assert results.model_dump(mode="json", exclude_unset=True) == stored


def test_a_tables_training_is_reused_and_gives_the_recorded_error(tmp_path):
    shutil.copytree(EXAMPLES / "table", tmp_path / "earlier")
    run = run_bench(
        "1",
        [EXAMPLES / "pairs.h5"],
        tmp_path / "table",
        methods=["bicubic", EXAMPLES / "fl-mfrn.yaml"],
        budget=Budget(steps=8),
        device="cpu",
        trained=tmp_path / "earlier",
    )
    stored = json.loads((EXAMPLES / "table/results.json").read_bytes())["rows"]
    for row, old in zip(run.results.rows, stored, strict=True):
        assert row.rmse_k == pytest.approx(old["rmse_k"], rel=1e-3)
        assert row.train_seconds == old["train_seconds"]


def test_registered_pairs_and_a_guided_cube_hold_the_recorded_values():
    recorded = json.loads((SECOND / "recorded.json").read_bytes())
    assert contents.pairs(SECOND / "registered") == recorded["pairs"]
    assert contents.guided_cubes(SECOND) == recorded["cubes"]


@pytest.mark.parametrize("scale", [2, 4, 8])
def test_the_second_thermal_networks_weights_give_the_recorded_output(scale):
    name = f"mmsr-thermal-2-x{scale}"
    expected = np.load(SECOND / "outputs.npz")[name]
    assert np.abs(expected - enlarge(contents.inputs(1, scale)[0].numpy(), scale)).max() > 0.05
    np.testing.assert_allclose(contents.output(SECOND / f"{name}.safetensors"), expected, atol=1e-4)


def test_a_stopped_run_of_the_second_thermal_network_resumes(tmp_path):
    trained, shares = resume(SECOND / "stopped-run", SECOND / "mmsr-thermal.yaml", tmp_path / "run")
    assert (shares[0], trained.history.steps) == (0.5, 8)
