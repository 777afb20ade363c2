import json
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

from mmsr.cli import main
from mmsr.data.cubes import CubesFile
from mmsr.data.import_cubes import CubeSettings, import_cubes
from mmsr.data.readers import open_cube
from mmsr.data.readers.survey import Survey
from mmsr.errors import InputError, OutputError
from mmsr.formats.source import ReadOptions


@pytest.fixture
def imported(tmp_path):
    """Imports a source, and returns its cubes by name and the name that it is known by."""

    def run(source, **settings):
        import_cubes(source, tmp_path / "out.h5", CubeSettings(**settings), overwrite=True)
        with CubesFile(tmp_path / "out.h5") as file:
            return {cube.name: cube for cube in file}, file.provenance.get("known_as")

    return run


def roles(cubes):
    return {name: (cube.split, cube.labelled) for name, cube in cubes.items()}


def test_cave_is_scaled_by_each_scenes_own_depth(make_tree, imported):
    grey, rgba = np.full((6, 8), 13107, np.uint16), np.full((6, 8, 4), (51, 51, 51, 255), np.uint8)
    for scene, picture in (("balloons", grey), ("beads", grey), ("watercolors", rgba)):
        folder = f"{scene}_ms/{scene}_ms/{scene}"
        make_tree(*(f"{folder}_ms_{band:02}.png" for band in range(1, 32)), picture=picture)
        source = make_tree(f"{folder}_RGB.bmp")
    cubes, known_as = imported(source)
    assert known_as == "cave"
    assert roles(cubes) == {
        "balloons": ("train", True),
        "beads": ("train", False),
        "watercolors": ("test", True),
    }
    for cube in cubes.values():
        assert_array_equal(cube.values / cube.full_scale, np.full((31, 6, 8), 0.2))
        assert cube.wavelengths_nm[[0, -1]].tolist() == [400, 700]


def test_harvard(make_mat, values, imported):
    mask = np.arange(35).reshape(5, 7) != 8
    for name in ("img1", "img2", "imga1"):
        path = make_mat(f"CZ_hsdb/{name}.mat", ref=values.transpose(1, 2, 0) / 1e5, lbl=mask * 1.0)
    cubes, known_as = imported(path.parent)
    assert (known_as, cubes["img1"].full_scale) == ("harvard", 0.05)
    assert list(roles(cubes).values()) == [("train", True), ("train", False), ("test", True)]
    assert_array_equal(cubes["img1"].values, values / 1e5)
    assert_array_equal(cubes["img1"].valid, mask)
    assert cubes["img1"].wavelengths_nm[[0, -1]].tolist() == [420, 720]


def test_ntire(make_mat, values, imported):
    for number in (100, 101, 419, 421):
        path = make_mat(f"Spectral/ARAD_HS_{number:04}.mat", cube=values.transpose(1, 2, 0) / 1e4)
    cubes, known_as = imported(path.parent)
    assert (known_as, cubes["ARAD_HS_0100"].full_scale) == ("ntire", 1)
    assert list(roles(cubes).values()) == [("train", True), *[("train", False)] * 2, ("test", True)]


def test_names_alone_do_not_make_a_known_set(make_mat, values, imported):
    assert imported(make_mat("img1.mat", mine=values), kind="cube")[1] is None


def test_band_pictures_are_in_numeric_order(make_tree, values, imported):
    for number, band in enumerate(values, 1):
        source = make_tree(f"test/leaf/b{number}.png", picture=band)
    with pytest.raises(InputError, match=r"31 layers may be frames.*--as cube"):
        imported(source)
    leaf = imported(source, kind="cube")[0]["leaf"]
    assert_array_equal(leaf.values, values)
    assert (leaf.split, leaf.full_scale) == ("test", 1085)
    (source / "test/leaf/b9.png").unlink()
    with pytest.raises(InputError, match=r"b10\.png: follows b8\.png"):
        imported(source, kind="cube")


def test_band_pictures_can_name_their_wavelengths(make_tree, imported):
    cubes, _ = imported(make_tree("leaf/x_1000nm.tif", "leaf/x_450.5nm.tif"))
    assert cubes["leaf"].wavelengths_nm.tolist() == [450.5, 1000]


@pytest.mark.parametrize(
    ("extra", "given", "expected"),
    [
        ("", None, 1085),
        ("reflectance scale factor = 10000", None, 10000),
        ("reflectance scale factor = 10000", 4095, 4095),
    ],
)
def test_full_scale_is_not_the_types_limit(make_envi, values, imported, extra, given, expected):
    cubes, _ = imported(make_envi(values, extra), kind="cube", full_scale=given)
    assert cubes["a"].full_scale == expected


def test_a_folder_shares_its_maximum_and_prints_it(tmp_path, values):
    for name, cube in (("train", values), ("test", values // 2)):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "a.npy", cube)
    command = ["data", "import", str(tmp_path), "-o", str(tmp_path / "out.h5")]
    command += ["--wavelengths", "400:700:10"]
    assert "1085, from the dataset's maximum (2)" in CliRunner().invoke(main, command).stdout
    again = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)
    assert (again["written"], again["splits"]) == (False, {"train": 1, "test": 1})


def test_changed_envi_data_is_noticed(tmp_path, make_envi, values):
    import_cubes(make_envi(values), tmp_path / "out.h5", CubeSettings("cube"))
    with pytest.raises(OutputError, match="--overwrite"):
        import_cubes(make_envi(values + 1), tmp_path / "out.h5", CubeSettings("cube"))


@pytest.mark.parametrize("no_data", [-9999, 30000, -3.4028235e38, np.nan])
def test_the_no_data_value_leaves_no_trace(make_envi, values, imported, no_data):
    expected = values[:4].astype(np.float32)
    expected[0, 0, 0], expected[:, 1, 1], expected[3] = -0.5, 0, 5000
    stored = expected.copy()
    for place in (1, (2, 3, 4)):
        stored[place], expected[place] = no_data, 0
    header = make_envi(stored, f"data ignore value = {no_data}\nbbl = {{1, 1, 1, 0}}")
    cube = imported(header, kind="cube")[0]["a"]
    assert_array_equal(cube.values, expected)
    assert cube.band_valid.tolist() == [True, False, True, False]
    assert np.argwhere(~cube.valid).tolist() == [[3, 4]]
    assert cube.full_scale == 105


def test_a_cube_with_no_data_at_all_is_refused(make_envi, imported):
    with pytest.raises(InputError, match="no pixel with data"):
        imported(make_envi(np.full((2, 3, 4), np.nan, np.float32)), kind="cube")


@pytest.mark.parametrize("bands", [1, 224])
def test_any_number_of_bands(make_envi, imported, bands):
    cubes, _ = imported(make_envi(np.ones((bands, 3, 4), np.int16)), kind="cube")
    assert cubes["a"].values.shape == (bands, 3, 4)


def test_tiles_need_a_fraction_of_the_cubes_memory(make_envi):
    cube = np.ones((64, 256, 256), np.float32)
    cube[3], cube[5, 200, 7], cube[9, 100, 1] = np.nan, np.inf, 8
    survey = Survey(open_cube(make_envi(cube)))
    tracemalloc.start()
    total = sum(tile.sum() for _, tile in survey.tiles(2**19))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cube.nbytes / 4
    assert (total, survey.peak) == (63 * 256 * 256 + 6, 8)
    assert np.argwhere(~survey.valid).tolist() == [[200, 7]]
    assert np.flatnonzero(~survey.band_valid).tolist() == [3]


@pytest.mark.parametrize(
    ("folder", "halve", "side"),
    [("t91", None, 8), ("t91", True, 4), ("DIV2K_train_HR", None, 4), ("DIV2K_train_HR", False, 8)],
)
def test_photographs(make_tree, imported, folder, halve, side):
    make_tree(f"{folder}/0001.png", picture=np.full((8, 8), 90, np.uint8))
    source = make_tree(f"{folder}/0002.png", picture=np.full((8, 8, 3), (200, 100, 50), np.uint8))
    cubes, _ = imported(source / folder, halve=halve)
    assert_array_equal(cubes["0001"].values, np.full((3, side, side), 90))
    assert cubes["0002"].values[:, 0, 0].tolist() == [200, 100, 50]
    assert cubes["0002"].full_scale == 255


@pytest.mark.parametrize(
    ("name", "question", "answer", "shape", "first_nm"),
    [
        ("SRI.mat", "--key", {"read": ReadOptions("HSI"), "kind": "cube"}, (200, 36, 36), None),
        ("an_hsi_image_sub_for_demo.mat", None, {}, (72, 51, 88), 367.7),
        ("corn-kernel-hyperspectral.hdr", None, {}, (580, 31, 43), 366.551),
        ("corn-kernel-hyperspectral.raw", None, {}, (580, 31, 43), 366.551),
        ("cubus_gamsberg_subset", None, {}, (189, 25, 10), 426.82),
        ("cubus_gamsberg_subset.hdr", None, {}, (189, 25, 10), 426.82),
        ("enmap_potsdam_tile_96_96.tif", None, {}, (224, 32, 32), 418.24),
        ("envi_wl_implicit_um.bsq", None, {}, (2, 2, 5), 400),
        ("envi_wl_implicit_um.hdr", None, {}, (2, 2, 5), 400),
    ],
)
def test_real_files(real_data, imported, name, question, answer, shape, first_nm):
    path = real_data / "cubes/formats" / name
    if question:
        with pytest.raises(InputError, match=question):
            imported(path)
    (cube,) = imported(path, **answer)[0].values()
    assert cube.values.shape == shape
    if first_nm:
        assert cube.wavelengths_nm[0] == pytest.approx(first_nm)


def test_real_scales_and_masks(real_data, imported):
    (corn,) = imported(real_data / "cubes/formats/corn-kernel-hyperspectral.hdr")[0].values()
    (enmap,) = imported(real_data / "cubes/formats/enmap_potsdam_tile_96_96.tif")[0].values()
    assert (corn.full_scale, enmap.full_scale) == (2887, 10000)
    assert (np.count_nonzero(~enmap.band_valid), enmap.valid) == (6, None)


def test_real_cave_in_its_official_layout(real_data, imported):
    cubes, known_as = imported(real_data / "cubes/cave-whole")
    scales = {name: cube.full_scale for name, cube in cubes.items()}
    assert (known_as, scales) == ("cave", {"real_and_fake_apples": 65535, "watercolors": 255})
