"""The CF conventions, and the layouts of PRISMA and NEON."""

import h5py
import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal

from mmsr.data.readers import open_cube

VALUES = np.arange(240, dtype=np.int16).reshape(5, 6, 8)
AXES = {
    "wavelength": (400 + 50.0 * np.arange(5), "nm"),
    "lat": (50 + np.arange(6) / 2, "degrees_north"),
    "lon": (10 + np.arange(8) / 2, "degrees_east"),
}


def netcdf(path, values=VALUES, order=(0, 1, 2), axes=AXES, **attributes):
    with h5py.File(path, "w") as file:
        file["r"] = values.transpose(order)
        file["r"].attrs.update(attributes)
        for index, (name, (places, unit)) in enumerate(axes.items()):
            file[name] = places
            file[name].attrs["units"] = np.bytes_(unit)
            file[name].make_scale(name)
            file["r"].dims[order.index(index)].attach_scale(file[name])
    return path


def physical(source):
    stored, bands = source.read(), source.metadata.bands
    gain, offset = (bands[0].gain, bands[0].offset) if bands else (1 / (source.full_scale or 1), 0)
    return np.where(source.missing(stored), np.nan, stored * gain + offset)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"scale_factor": 10.0}, [-50, -9990, 20, 3000]),
        ({"Scale_Factor": 10.0}, [-0.5, -99.9, 0.2, 30]),
        ({"_Unsigned": "true", "_FillValue": np.int16(-5)}, [np.nan, 64537, 2, 300]),
        ({"_FillValue": np.int16(-5), "missing_value": np.int16(-999)}, [np.nan, np.nan, 2, 300]),
        ({"missing_value": np.int16([2, -999])}, [-5, np.nan, np.nan, 300]),
        ({"valid_range": np.int16([0, 250])}, [np.nan, np.nan, 2, np.nan]),
        ({"valid_min": np.int16(-5)}, [-5, np.nan, 2, 300]),
        ({"valid_max": 100.0, "scale_factor": 0.5}, [-2.5, -499.5, 1, np.nan]),
    ],
)
def test_packed_and_missing_values(tmp_path, attributes, expected):
    values = VALUES.copy()
    values[0, 0, :4] = -5, -999, 2, 300
    north_up = AXES | {"lat": (AXES["lat"][0][::-1], "degrees_north")}
    source = open_cube(netcdf(tmp_path / "a.nc", values, axes=north_up, **attributes))
    assert_allclose(physical(source)[0, 0, :4], expected)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0), (0, 2, 1)])
def test_ascending_latitude_is_turned_north_up_as_gdal_does(tmp_path, order):
    source = open_cube(netcdf(tmp_path / "a.nc", order=order))
    with rasterio.open(f'NETCDF:"{netcdf(tmp_path / "b.nc")}":r') as file:
        assert_array_equal(source.read(), file.read())
        assert source.georeference.transform == file.transform
    assert_array_equal(source.read(slice(1, 3)), VALUES[:, [4, 3]])
    assert source.georeference.crs.to_epsg() == 4326


def test_a_map_projection_is_kept(tmp_path):
    grid = {"y": (4e6 + 30 * np.arange(6), "m"), "x": (5e5 + 30 * np.arange(8), "m")}
    axes = {"wavelength": AXES["wavelength"], **grid}
    with h5py.File(
        netcdf(tmp_path / "a.nc", axes=axes, grid_mapping=np.bytes_("crs")), "a"
    ) as file:
        file["crs"] = 0
        file["crs"].attrs["crs_wkt"] = np.bytes_(rasterio.CRS.from_epsg(32633).to_wkt())
    place = open_cube(tmp_path / "a.nc").georeference
    assert (place.crs.to_epsg(), place.transform[:6]) == (32633, (30, 0, 499985, 0, -30, 4000165))


def test_uneven_coordinates_get_a_note(tmp_path):
    axes = AXES | {"lat": (np.arange(6.0) ** 2, "degrees_north")}
    source = open_cube(netcdf(tmp_path / "a.nc", axes=axes))
    assert source.georeference is None
    assert "coordinates" in source.notes[0]


def test_prismas_empty_bands_are_bad_and_its_scale_is_read(tmp_path):
    with h5py.File(tmp_path / "a.he5", "w") as file:
        file["swath/VNIR_Cube"] = VALUES.astype(np.uint16).transpose(1, 0, 2)
        file.attrs.update(List_Cw_Vnir=[0, 600.0, 550, 500, 0], L2ScaleVnirMin=0.1)
        file.attrs.update(L2ScaleVnirMax=0.9)
    source = open_cube(tmp_path / "a.he5")
    assert source.band_valid.tolist() == [False, True, True, True, False]
    assert source.wavelengths_nm[1:4].tolist() == [500, 550, 600]
    assert_allclose(physical(source), 0.1 + VALUES[::-1] * 0.8 / 65535)
