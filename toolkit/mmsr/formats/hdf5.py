"""A cube among the variables of an HDF5 or NetCDF-4 file."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mmsr.errors import InputError
from mmsr.formats.format import Format
from mmsr.formats.source import Band, CubeSource, Metadata, Place, ReadOptions, reading
from mmsr.formats.thermal import degrees_of
from mmsr.formats.variables import Variable, choose_cube, short_name

SUFFIXES = (".h5", ".hdf5", ".he5", ".nc", ".nc4")


def open_hdf5(path: Path, options: ReadOptions) -> CubeSource:
    """With the fill value and scale factor that it states, and its wavelengths ascending."""
    with reading(path):
        with path.open("rb") as start:
            if start.read(3) == b"CDF":
                raise InputError(
                    f"{path}: is NetCDF-3, which is not read. Convert it with "
                    f"`nccopy -k nc4 {path.name} new.nc`."
                )
        variables = list_variables(path)
        cube = choose_cube(path, "hdf5", variables, options)
        flags = [v for name, v in variables.items() if short_name(name) == "good_wavelengths"]
        stated = {key.lower(): value for key, value in variables[str(cube.key)].attributes.items()}
        numbers = {
            key: float(np.ravel(value)[0])
            for key, value in stated.items()
            if np.size(value) == 1 and np.asarray(value).dtype.kind in "uif"
        }
        fills = [numbers.get(key) for key in ("_fillvalue", "missing_value", "data_ignore_value")]
        # NetCDF's factor multiplies the stored values, and NEON's divides them.
        gain, offset = numbers.get("scale_factor", 1), numbers.get("add_offset", 0)
        unit = [*np.ravel(stated.get("units", "")), ""][0]
        unit = unit.decode("utf-8", "replace") if isinstance(unit, bytes) else str(unit)
        packed = offset or (degrees_of(unit) and gain < 1)  # Temperatures have no full scale.
        bands = (Band(gain=gain, offset=offset),) * cube.shape[0] if packed else ()
        factor = 0 if packed else gain
        cube = replace(
            cube,
            metadata=Metadata(unit, {}, bands),
            no_data=next((fill for fill in fills if fill is not None), None),
            full_scale=max(factor, 1 / factor) if factor > 0 and factor != 1 else None,
            band_valid=flags[0].load() != 0 if flags and flags[0].shape == cube.shape[:1] else None,
        )
    if cube.wavelengths_nm is not None and np.all(np.diff(cube.wavelengths_nm) < 0):
        return _bands_reversed(cube)
    return cube


def list_variables(path: Path) -> dict[str, Variable]:
    """The numeric arrays at any depth, and the vectors among the root's attributes."""
    found = {}

    def add(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "uifb" and item.shape:
            attributes = {key: item.attrs[key] for key in item.attrs if not key.endswith("_LIST")}
            # NetCDF stores a dimension that has no values as an array of zeros.
            if "not a netCDF variable" not in str(attributes.get("NAME")):
                read = partial(_window, path, name)
                found[name] = Variable(item.shape, item.dtype, read, attributes)

    with h5py.File(path, "r", locking=False) as file:
        file.visititems(add)
        vectors: Mapping[str, Any] = {
            name: value
            for name, value in file.attrs.items()
            if np.ndim(value) == 1 and np.asarray(value).dtype.kind in "uif"
        }
    return {n: Variable(v.shape, v.dtype, v.__getitem__) for n, v in vectors.items()} | found


def _window(path: Path, name: str, place: Place) -> np.ndarray:
    with h5py.File(path, "r", locking=False) as file:
        return file[name][place]


def _bands_reversed(cube: CubeSource) -> CubeSource:
    axis, count = cube.axes.index("B"), cube.shape[0]

    def stored(place: Place) -> np.ndarray:
        mirrored = slice(count - place[axis].stop, count - place[axis].start)
        return np.flip(cube.stored((*place[:axis], mirrored, *place[axis + 1 :])), axis)

    wavelengths, good = (
        None if each is None else each[::-1] for each in (cube.wavelengths_nm, cube.band_valid)
    )
    return replace(cube, stored=stored, wavelengths_nm=wavelengths, band_valid=good)


FORMATS = (Format(SUFFIXES, open_hdf5),)
