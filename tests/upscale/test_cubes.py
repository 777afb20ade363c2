from pathlib import Path

import cv2
import numpy as np
import pytest
import scipy.io
import tifffile
from spectral.io import envi

import mmsr
from mmsr.data.readers import open_cube
from mmsr.formats.cube import matlab
from mmsr.formats.source import ReadOptions

TILED = "--model bicubic --tile 32"


@pytest.fixture
def values(cube):
    return np.rint(4000 * cube(3, 36, 41)[0]).astype(np.int16)


def bicubic(values, **options):
    return mmsr.upscale(values, model="bicubic", tile=32, **options)


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
def test_envi_keeps_its_header_and_its_place_on_the_map(run, values, interleave):
    values[0, 3:6, 7] = -999
    kept = {"fwhm": ["5", "6", "7"], "bbl": ["1", "0", "1"], "data ignore value": "-999"}
    kept |= {"wavelength": ["0.4", "0.5", "0.6"], "description": "A field, at noon"}
    place = {"map info": ["UTM", 1.5, 3, 500000, 4e6, 30, 20, 33, "North", "rotation=10"]}
    place["geo points"] = [1, 2.5, 52.1, 13.2]
    envi.save_image(
        "a.hdr",
        values.transpose(1, 2, 0),
        interleave=interleave,
        byteorder=1,
        metadata=kept | place,
    )
    run(f"a.img -o out {TILED}")
    image = envi.open("out/a.hdr")
    expected = bicubic(values, no_data=-999)
    expected[1] = values[1].repeat(4, 0).repeat(4, 1)
    assert np.abs(image.open_memmap(interleave="bsq") - expected).max() <= 1
    header = envi.read_envi_header("out/a.hdr")
    assert header == header | kept | {"interleave": interleave, "data type": "2"}
    info = image.metadata["map info"]
    assert list(map(float, info[1:7])) == [3, 9, 500000, 4e6, 7.5, 5]
    assert info[7:] == ["33", "North", "rotation=10"]
    assert list(map(float, image.metadata["geo points"])) == [1, 7, 52.1, 13.2]

    run(f"a.hdr -o b.tif {TILED}")
    run("b.tif -o c.hdr --model bicubic --scale 2")
    converted = open_cube(Path("c.hdr"))
    assert converted.wavelengths_nm.tolist() == [400, 500, 600]
    assert (converted.no_data, converted.band_valid.tolist()) == (-999, [True, False, True])


def test_a_bad_band_changes_no_other(run, values):
    for name, junk in (("a", 0), ("b", values[1] * 7)):
        values[1] = junk
        envi.save_image(f"{name}.hdr", values.transpose(1, 2, 0), metadata={"bbl": [1, 0, 1]})
        run(f"{name}.hdr -o out")
    first, second = (open_cube(Path(f"out/{name}.hdr")).read() for name in "ab")
    assert np.array_equal(first[::2], second[::2])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("axis", [0, 2])
def test_npy_keeps_its_axes_and_must_be_called_a_cube(run, values, order, axis):
    np.save("a.npy", np.array(np.moveaxis(values, 0, axis), order=order))
    assert ("--band-axis" if axis else "--as cube") in run("a.npy -o out", status=2).stderr
    run(f"a.npy -o out {TILED} " + ("--band-axis 2" if axis else "--as cube"))
    assert np.array_equal(np.moveaxis(np.load("out/a.npy"), axis, 0), bicubic(values))


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "a.mat"])
def test_a_cube_stored_the_other_way_round_asks_for_its_band_axis(run, cube, name):
    low = cube(31, 40, 40)[0].astype(np.float32)
    np.save("a.npy", low.transpose(1, 2, 0))
    tifffile.imwrite("a.tif", low.transpose(1, 2, 0), photometric="minisblack")
    scipy.io.savemat("a.mat", {"cube": low})
    assert "--band-axis" in run(f"{name} --as cube -o b.hdr", status=2).stderr
    run(f"{name} --as cube -o b.hdr {TILED} --band-axis {0 if name == 'a.mat' else -1}")
    assert np.array_equal(open_cube(Path("b.hdr")).read(), bicubic(low))


@pytest.mark.parametrize(("limit", "version"), [(2**28, 1), (0, 2)])
def test_matlab_keeps_its_variable_wavelengths_and_mask(run, values, monkeypatch, limit, version):
    monkeypatch.setattr(matlab, "_MAX_VERSION_5_BYTES", limit)
    mask = np.ones(values.shape[1:], np.uint8)
    values[:, 2, 3], mask[2, 3] = -5, 0
    scipy.io.savemat("a.mat", {"ref": values.transpose(1, 2, 0), "wl": [400, 500, 600], "m": mask})
    run(f"a.mat -o out --mask-key m {TILED}")
    assert scipy.io.matlab.matfile_version("out/a.mat")[0] == version
    high = open_cube(Path("out/a.mat"), ReadOptions(mask_key="valid"))
    assert (high.key, high.wavelengths_nm.tolist()) == ("ref", [400, 500, 600])
    assert np.array_equal(high.read(), bicubic(values, no_data=-5))
    assert np.array_equal(high.valid, high.read()[0] != -5)
    assert "cannot hold 3 bands" in run("a.mat -o a.png", status=2).stderr


def test_band_pictures_become_one_tiff(run, values):
    Path("toy").mkdir()
    for nm, band in zip((900, 950, 1000), values.astype(np.uint16), strict=True):
        cv2.imwrite(f"toy/band_{nm}nm.png", band)
    run(f"toy --as cube -o out {TILED}")
    high = open_cube(Path("out/toy.tif"))
    assert np.array_equal(high.read(), bicubic(values))
    assert high.wavelengths_nm.tolist() == [900, 950, 1000]
