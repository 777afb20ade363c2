"""MATLAB files. Version 7.3 is HDF5 with the axes reversed; older ones are loaded whole."""

import math
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path

import h5py
import numpy as np

from mmsr.errors import InputError
from mmsr.formats.enlarged import Enlarged
from mmsr.formats.source import (
    CubeSource,
    Place,
    ReadOptions,
    axes_with_bands_on,
    check_claim,
    reading,
)
from mmsr.formats.wavelengths import to_nanometres
from mmsr.outputs.atomic import atomic_path

_WAVELENGTH_KEYS = ("wavelengths", "wavelength", "wavelengths_nm", "bands", "lambda", "wl", "wvl")
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_TYPES = {"double": "f8", "single": "f4", "logical": "u1"} | {name: name for name in _INTEGERS}

Variables = Mapping[str, tuple[tuple[int, ...], np.dtype]]
"""Each numeric array's shape, as MATLAB shows it, and type."""
_MAX_VERSION_5_BYTES = 2**28
_HEADER = b"MATLAB 7.3 MAT-file, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\x00\x02IM"
_CLASSES = {"float64": "double", "float32": "single"}


def list_variables(path: Path) -> Variables:
    """The numeric arrays in a file, found without loading them."""
    with reading(path):
        if h5py.is_hdf5(path):
            with h5py.File(path, "r", locking=False) as file:
                return {
                    key: (item.shape[::-1], item.dtype)
                    for key, item in file.items()
                    if isinstance(item, h5py.Dataset)
                    and np.bytes_(item.attrs.get("MATLAB_class", "double")).decode() in _TYPES
                }
        from scipy.io import whosmat

        return {
            key: (shape, np.dtype(_TYPES[kind]))
            for key, shape, kind in whosmat(path)
            if kind in _TYPES
        }


def open_matlab(path: Path, options: ReadOptions) -> CubeSource:
    """The one array of three axes, or `key`. Its bands are last, or where its wavelengths fit."""
    variables = list_variables(path)
    key = options.key or _only_cube(path, variables)
    for wanted in filter(None, (key, options.mask_key)):
        if wanted not in variables or len(variables[wanted][0]) not in (2, 3):
            raise InputError(
                f"{path}: has no array `{wanted}` of two or three axes. "
                f"Name one of {_listed(variables)}."
            )
    load = cache(partial(_load, path, variables))
    wavelengths = next(
        (
            to_nanometres(load(name))
            for name, (sides, _) in variables.items()
            if name.lower() in _WAVELENGTH_KEYS and sum(side > 1 for side in sides) <= 1
        ),
        None,
    )
    shape, dtype = variables[key]
    check_claim(path, shape, dtype.itemsize)
    if len(shape) == 2:
        shape, axes = (*shape, 1), "HWB"
    elif options.band_axis is not None:
        axes = axes_with_bands_on(options.band_axis)
    else:
        axes = axes_with_bands_on(_band_axis(path, key, shape, wavelengths))
    if wavelengths is not None and len(wavelengths) not in shape:
        wavelengths = None  # They belong to another of the file's arrays.

    def in_memory(place: Place) -> np.ndarray:
        return load(key).reshape(shape)[place]

    stored: Callable[[Place], np.ndarray] = in_memory
    if hdf5 := h5py.is_hdf5(path):
        stored, shape, axes = partial(_window, path, key), shape[::-1], axes[::-1]
    return CubeSource(
        (path,),
        "mat73" if hdf5 else "mat5",
        stored,
        shape,
        dtype,
        axes,
        wavelengths_nm=wavelengths,
        valid=load(options.mask_key) != 0 if options.mask_key else None,
        key=key,
    )


def _only_cube(path: Path, variables: Variables) -> str:
    cubes = {key: entry for key, entry in variables.items() if len(entry[0]) == 3}
    if len(cubes) > 1:
        raise InputError(f"{path}: holds several cubes: {_listed(cubes)}. Choose one with --key.")
    if not cubes:
        raise InputError(
            f"{path}: holds no array of three axes (it has {_listed(variables)}). "
            "Save the cube as H×W×bands, or name a single band with --key."
        )
    return next(iter(cubes))


def _band_axis(path: Path, key: str, shape: tuple[int, ...], wavelengths: np.ndarray | None) -> int:
    bands = len(wavelengths) if wavelengths is not None and len(wavelengths) in shape else shape[2]
    if shape.count(bands) > 1:
        raise InputError(
            f"{path}: `{key}` is {'×'.join(map(str, shape))}, so its bands could lie on more than "
            "one axis. Pass --band-axis 2 for H×W×bands, or --band-axis 0 for bands×H×W."
        )
    return shape.index(bands)


def _listed(variables: Variables) -> str:
    described = [f"{key} ({'×'.join(map(str, shape))})" for key, (shape, _) in variables.items()]
    return ", ".join(described) or "no numeric arrays"


def _load(path: Path, variables: Variables, key: str) -> np.ndarray:
    shape, dtype = variables[key]
    check_claim(path, shape, dtype.itemsize)
    with reading(path):
        if h5py.is_hdf5(path):
            with h5py.File(path, "r", locking=False) as file:
                return file[key][()].T
        from scipy.io import loadmat

        values = loadmat(path, variable_names=[key])[key]
    if np.iscomplexobj(values):
        raise InputError(f"{path}: `{key}` holds complex values. Save it as real numbers.")
    return values


def _window(path: Path, key: str, place: Place) -> np.ndarray:
    with h5py.File(path, "r", locking=False) as file:
        array = file[key]
        return array[place] if array.ndim == 3 else array[place[1:]][None]


def write_matlab(path: Path, enlarged: Enlarged) -> None:
    """The cube keeps a MATLAB source's name and axes, beside `wavelengths` (nm) and `valid`."""
    source, scale = enlarged.source, enlarged.scale
    axes = {"mat5": source.axes, "mat73": source.axes[::-1]}.get(source.format, "HWB")
    key, beside = source.key or "cube", {}
    if source.wavelengths_nm is not None:
        beside["wavelengths"] = source.wavelengths_nm[None]
    if source.valid is not None:
        beside["valid"] = source.valid.repeat(scale, 0).repeat(scale, 1).astype(np.uint8)
    size = math.prod(enlarged.shape) * enlarged.dtype.itemsize
    with atomic_path(path) as scratch:
        if source.format != "mat73" and size <= _MAX_VERSION_5_BYTES:
            from scipy.io import savemat

            cube = enlarged.whole().transpose(["BHW".index(axis) for axis in axes])
            savemat(scratch, {**beside, key: cube}, appendmat=False)
            return
        with h5py.File(scratch, "w", userblock_size=512, locking=False) as file:
            for name, values in beside.items():
                file[name] = values.T
            shape, dtype = enlarged.shape_in(axes[::-1]), enlarged.dtype.newbyteorder("<")
            stored = file.create_dataset(key, shape, dtype, fill_time="never")
            stored[-1, -1, -1] = 0  # The first write gives the array its place in the file.
            offset = stored.id.get_offset()
            for item in file.values():
                item.attrs["MATLAB_class"] = np.bytes_(
                    _CLASSES.get(item.dtype.name, item.dtype.name)
                )
        with scratch.open("r+b") as start:
            start.write(_HEADER)
        enlarged.stream(scratch, offset, axes[::-1])
