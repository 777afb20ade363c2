"""A thermal unit with an offset holds through every command, and an impossible one is refused."""

import json
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
import rasterio
from click.testing import CliRunner

import mmsr
from mmsr.cli import main
from mmsr.rig import Rig
from mmsr.simulate.recording import Simulation

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

COUNTS = np.linspace(1200, 1400, 32 * 32).reshape(32, 32).round().astype(np.uint16)
"""20 to 40 °C, as an Optris camera sends them."""
OPTRIS = "--kelvin-per-count 0.1 --kelvin-offset 173.15"
UPSCALE = "--model bicubic --scale 2 --json"


@pytest.fixture(autouse=True)
def pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, picture in (("thermal", COUNTS), ("visible", np.full((32, 32, 3), 99, np.uint8))):
        Path("in", name).mkdir(parents=True)
        cv2.imwrite(f"in/{name}/a.png", picture)


def run(line, status=0):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == status, result.output or result.exception
    return result.output if status else result.stdout


def stored_units(path):
    with h5py.File(path) as file:
        attributes = next(iter(file["pairs"].values())).attrs
        return attributes["kelvin_per_count"], attributes["kelvin_offset"]


def measured(line):
    [output] = json.loads(run(line))["outputs"]
    return output["unit"], pytest.approx(output["extremes"]["measured"], abs=1e-3)


def test_an_offset_lasts_through_import_export_and_upscaling():
    run(f"data import in -o a.h5 {OPTRIS}")
    run("data export a.h5 -o exported")
    run("data import exported -o b.h5")
    run(f"upscale b.h5 -o c.h5 {UPSCALE}")
    assert stored_units("c.h5") == (0.1, 173.15)
    assert measured(f"upscale b.h5 -o sharp {UPSCALE}") == ("K", [293.15, 313.15])
    run("data import in -o bare.h5")
    run(f"upscale bare.h5 -o d.h5 {UPSCALE} {OPTRIS}")
    assert stored_units("d.h5") == (0.1, 173.15)


def test_a_dataset_that_was_stored_without_its_offset_is_upscaled_as_counts():
    run(f"data import in -o a.h5 {OPTRIS}")
    with h5py.File("a.h5", "r+") as file:
        del file["pairs/a"].attrs["kelvin_offset"]
    assert measured(f"upscale a.h5 -o counts {UPSCALE}") == ("", [1200, 1400])
    assert measured(f"upscale a.h5 -o kelvin {UPSCALE} {OPTRIS}") == ("K", [293.15, 313.15])


def test_an_upscaled_tiff_carries_the_stated_unit():
    cv2.imwrite("st_b10.tif", COUNTS * 35)
    landsat = "--kelvin-per-count 0.00341802 --kelvin-offset 149"
    kelvin = 0.00341802 * np.array([42000, 49000]) + 149
    assert measured(f"upscale st_b10.tif -o x.tif {UPSCALE} {landsat}") == ("K", kelvin.tolist())
    with rasterio.open("x.tif") as file:
        assert (file.scales, file.offsets, file.units) == ((0.00341802,), (149,), ("K",))
    scale = mmsr.read_thermal("x.tif").temperature_scale
    assert scale.kelvin([42000, 49000]) == pytest.approx(kelvin)
    assert "is not used" in run(f"upscale x.tif -o y.tif {UPSCALE} {OPTRIS}")


def test_a_files_own_offset_is_imported():
    Path("in/thermal/a.png").unlink()
    with rasterio.open("in/thermal/a.tif", "w", "GTiff", 32, 32, 1, dtype="uint16") as file:
        file.write(COUNTS, 1)
        file.scales, file.offsets, file.units = [0.1], [-100], ["°C"]
    run("data import in -o a.h5")
    assert stored_units("a.h5") == pytest.approx((0.1, 173.15))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("data import in -o out.h5 --kelvin-per-count 0.1", "would be 130 K"),
        ("data import in -o out.h5 --kelvin-per-count 4", "would be 5200 K"),
        ("data import in -o out.h5 --kelvin-offset 100", "needs --kelvin-per-count"),
        ("data import in -o out.h5 --unit C --kelvin-offset 100", "both set the unit"),
        ("upscale in/thermal/a.png -o out.tif --kelvin-per-count 0.1", "would be 130 K"),
    ],
)
def test_an_impossible_unit_is_refused(line, cause):
    assert cause in run(line, 2)
    assert not list(Path().glob("out.*"))


def test_celsius_is_not_taken_for_kelvin():
    Path("in/thermal/a.png").unlink()
    cv2.imwrite("in/thermal/a.tif", (COUNTS - np.float32(1000)) / 10)
    assert "would be 30 K" in run("data import in -o out.h5 --unit K", 2)
    run("data import in -o out.h5 --unit C")


def test_a_sessions_unit_is_checked_and_reaches_its_pairs():
    def state(**unit):
        thermal = rig.cameras["thermal"].model_copy(update=unit)
        rig.model_copy(update={"cameras": rig.cameras | {"thermal": thermal}}).save("s/rig.yaml")

    Simulation(0, seconds=0.1, scale=0.25).record("s")
    rig, align = Rig.load("s/rig.yaml"), "align s --method homography --max-error 1000"
    state(kelvin_per_count=0.01)
    assert "kelvin_offset in s/rig.yaml" in run(align, 2)
    state(kelvin_per_count=0.01, kelvin_offset=220)
    run(align)
    assert stored_units("s/aligned/pairs.h5") == (0.01, 220)
