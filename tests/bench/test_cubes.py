import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image

from mmsr.bench.exchange import export_inputs, score_predictions
from mmsr.bench.methods import select_methods
from mmsr.bench.report import FILES
from mmsr.bench.report.cube_crops import colour_matrix
from mmsr.bench.run import run_bench
from mmsr.bench.table import CubeOptions, load_table
from mmsr.cli import main
from mmsr.data.cubes import Cube, write_cubes
from mmsr.train.recipe import Budget

from ..train.test_cubes import write_smooth

OURS = ["bicubic", "hsisr", "hsisr-rgb", "hsisr-rgb-ssl"]
ONE_STEP = Budget(steps=1)


def bench(table, data, folder, methods=("bicubic",), **options):
    return run_bench(table, data, folder, methods=methods, budget=ONE_STEP, **options)


def as_another_scene_at_low_resolution(cube):
    name, values = f"low-{cube.name}", 1 - cube.values.transpose(0, 2, 1)
    return replace(cube, name=name, scene=name, values=values, low_resolution=True, split=None)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cubes")
    write_smooth(folder / "lab.h5")
    write_smooth(folder / "swir.h5", wavelengths_nm=np.linspace(900, 1700, 8))
    write_smooth(folder / "photos.h5", bands=3)
    write_smooth(folder / "low.h5", as_another_scene_at_low_resolution)
    return folder


def several(home):
    data = [home / name for name in ("lab.h5", "swir.h5", "low.h5")]
    return bench("2", data, home / "out", OURS, cubes=CubeOptions((home / "photos.h5",)))


@pytest.fixture(scope="module")
def finished(home):
    return several(home)


@pytest.mark.slow
def test_each_dataset_trains_by_itself_and_infrared_loses_one_row(home, finished):
    rows, protocol = finished.results.rows, finished.results.protocol
    assert [(row.dataset, row.method) for row in rows] == [
        *(("lab", name) for name in OURS),
        *(("swir", name) for name in OURS[:3]),
    ]
    assert all((home / "out" / name / "hsisr").is_dir() for name in ("lab", "swir"))
    assert not protocol.partial and protocol.data.names == ("lab", "low", "swir")
    assert any(n.startswith("hsisr-rgb-ssl is left out") and "900 to" in n for n in protocol.notes)
    assert several(home).reused


@pytest.mark.slow
def test_rows_say_what_they_learned_from_and_are_compared(home, finished):
    _, plain, rgb, full = finished.results.rows[:4]
    assert (rgb.difference.against, full.difference.against) == ("hsisr", "hsisr-rgb")
    assert full.difference.mean == pytest.approx(full.mpsnr - rgb.mpsnr)
    assert plain.further_data == "" and rgb.further_data.startswith("RGB photos")
    assert "CIE 1931" in full.further_data and "simulated RGB" not in full.marks
    for name in FILES:
        text = (home / "out" / name).read_text()
        assert "hsisr is narrowed" in text and "CIE 1931" in text and str(home) not in text, name


@pytest.mark.slow
def test_the_report_shows_colours_errors_bands_and_spectra(finished):
    first, *_, last = finished.crops()
    assert (len(first.panels), len(first.errors)) == (2 + 4, 4)
    assert first.panels[-1].caption == "Ground truth, in colour"
    assert last.panels[-1].caption == "Ground truth, in false colour"
    by_band, *spectra = first.charts
    mpsnr = -20 * np.log10(by_band.series[0].y).mean()
    assert mpsnr == pytest.approx(finished.results.rows[0].scores[0].score)
    assert [[series.label for series in each.series] for each in spectra] == [
        [*OURS, "Ground truth"]
    ] * 2
    assert finished.report.read_text().count("Error by band, over the whole cube.") == 4


@pytest.mark.slow
def test_a_method_has_one_colour_in_every_chart(finished):
    section = finished.section()
    charts = [section.curves, *section.speeds, *(c for *_, own in section.crops for c in own)]
    used = {(s.key or s.label, colour) for chart in charts for s, colour in chart.coloured()}
    assert sorted(name for name, _ in used) == sorted([*OURS, "Ground truth"])
    assert len({colour for _, colour in used}) == len(used)


def test_renderings_keep_grey_and_the_order_of_colours():
    nm = np.arange(400.0, 701, 10)
    matrix, _ = colour_matrix(nm, len(nm))
    assert matrix.sum(axis=1) == pytest.approx(1)
    assert matrix[:, np.searchsorted(nm, [620, 530, 450])].argmax(axis=0).tolist() == [0, 1, 2]


@pytest.mark.parametrize(("table", "rows"), [("hsi-1", 10), ("2", 8), ("3", 8), ("4", 7)])
def test_the_tables_hold_the_papers_rows(table, rows):
    spec = load_table(table)
    names = select_methods(spec, (), "paper", None).rows
    assert sum(not name.startswith("mmsr-") for name in names) == rows
    assert spec.semi_supervised == (table != "4")


@pytest.mark.slow
def test_a_row_sets_its_own_training_and_missing_rgb_is_simulated(home, tmp_path):
    selection = select_methods(load_table("hsi-1"), (), "quick", None)
    assert [m.training.rgb_batches for m in selection.methods[1:]] == [0, 1, 2, 3, 4, 5, 6, 8, 10]
    methods, seconds = ["hsisr-rgb-0", "hsisr-rgb-2"], []
    run = bench("hsi-1", [home / "lab.h5"], tmp_path, methods, forecast=seconds.append)
    assert ["simulated RGB" in row.marks for row in run.results.rows] == [False, True]
    assert list(seconds[0]) == methods and not run.results.protocol.simulated


def write_like_cave(path, side):
    """One 8-bit test scene."""
    values = np.random.default_rng(0).integers(256, size=(2, side, side), dtype=np.uint8)
    with write_cubes(path, known_as="cave") as writer:
        writer.add(Cube("watercolors", values, 255, "watercolors", "test"))
    return [path]


def test_the_published_protocol_makes_both_slips_and_says_so(tmp_path):
    data = write_like_cave(tmp_path / "crops.h5", 32)
    [right] = bench("3", data, tmp_path / "a").results.rows
    [slipped] = bench("3", data, tmp_path / "b", cubes=CubeOptions(published=True)).results.rows
    assert slipped.mpsnr - right.mpsnr == pytest.approx(20 * np.log10(257))
    assert slipped.ergas == pytest.approx(2 * right.ergas)
    assert slipped.protocol != right.protocol
    assert all("two errors" in (tmp_path / "b" / name).read_text() for name in FILES)


def test_the_papers_figures_stand_beside_whole_scenes_only(tmp_path):
    crops, whole = (write_like_cave(tmp_path / f"{side}.h5", side) for side in (32, 512))
    rows = bench("2", crops + whole, tmp_path / "out").results.rows
    assert [row.paper for row in rows] == [{}, {"rmse": 0.0185, "mpsnr": 38.738, "ergas": 5.2719}]


@pytest.mark.slow
def test_another_programs_bicubic_reproduces_the_bicubic_row(home, finished, tmp_path):
    data = [home / "lab.h5", home / "swir.h5"]
    export_inputs("2", data, tmp_path / "in")
    for file in (tmp_path / "in/low").iterdir():
        bands = (Image.fromarray(np.pad(band, 2, "symmetric")) for band in tifffile.imread(file))
        cube = np.array([band.resize((48, 48), Image.Resampling.BICUBIC) for band in bands])
        if file.stem.startswith("lab"):
            np.save(tmp_path / file.stem, cube[:, 8:-8, 8:-8])
        else:
            tifffile.imwrite(tmp_path / file.name, cube[:, 8:-8, 8:-8])
    own = finished.results.rows[0]
    scores = [(row.mpsnr, row.sam) for row in score_predictions(tmp_path, data).rows]
    assert scores == [pytest.approx((own.mpsnr, own.sam), abs=1e-4)] * 2


def test_outputs_for_a_fully_labelled_table_are_scored_by_its_export(home, tmp_path):
    export = export_inputs("4", [home / "lab.h5"], tmp_path / "in").folder
    for file in (export / "low").iterdir():
        np.save(tmp_path / file.stem, tifffile.imread(file).repeat(4, 1).repeat(4, 2))
    [row] = score_predictions(tmp_path, [home / "lab.h5"], inputs=export).rows
    assert row.protocol == json.loads((export / "inputs.json").read_text())["protocol"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--table 2 --data low.h5", "only low-resolution cubes"),
        ("--table 2 --data swir.h5 --rgb photos.h5 --methods hsisr-rgb-ssl", "900 to 1700 nm"),
        ("--table 2 --data lab.h5 --methods bicubic,cgsr", "a model for thermal data"),
        ("--table 2 --data lab.h5 --rgb lab.h5 --methods bicubic,hsisr-rgb", "has 8 bands"),
        ("--table 2 --data photos.h5 --methods out/lab/hsisr/weights.safetensors", "takes 8 bands"),
        ("--table 1 --data lab.h5 --protocol published", "are for cubes"),
    ],
)
@pytest.mark.slow
def test_a_mistake_is_found_before_any_work(home, finished, monkeypatch, options, cause):
    monkeypatch.chdir(home)
    result = CliRunner().invoke(main, ["bench", *options.split()])
    assert result.exit_code == 2 and cause in result.stderr
    assert not (home / "runs").exists()


@pytest.mark.slow
def test_bicubic_on_cave_crops_gives_the_reference_figures(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(main, ["data", "import", str(real_data / "cubes/cave-crops"), "-o", "c.h5"])
    for table, expected in (("2", (34.9577, 5.0347, 2.9665)), ("3", (30.6490, 3.9138, 4.9977))):
        command = f"bench --table {table} --data c.h5 --methods bicubic --json"
        [row] = json.loads(CliRunner().invoke(main, command.split()).stdout)["rows"]
        assert (row["mpsnr"], row["ergas"], row["sam"]) == pytest.approx(expected, abs=5e-5)


def test_a_note_on_a_narrowed_network_names_its_own_row(home, tmp_path):
    run = bench("hsi-start", [home / "lab.h5"], tmp_path, ["hsisr", "hsisr-random"])
    notes = dict(n.split(" is narrowed") for n in run.results.protocol.notes if "narrowed" in n)
    assert {row: "random_start" in note for row, note in notes.items()} == {
        "hsisr": False,
        "hsisr-random": True,
    }
