"""Finding the cube and its wavelengths among a file's named arrays, as in MATLAB and HDF5."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mmsr.errors import InputError
from mmsr.formats.source import (
    CubeSource,
    Place,
    ReadOptions,
    axes_with_bands_on,
    check_claim,
    reading,
)
from mmsr.formats.wavelengths import to_nanometres

_WAVELENGTHS = re.compile(r"wavelengths?(_nm)?|bands|lambda|wl|wvl|list_cw_(vnir|swir)")


@dataclass(frozen=True)
class Variable:
    """An array that is not yet loaded. `read` gives a window of it, or all of it for `()`."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Place], np.ndarray]
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def load(self) -> np.ndarray:
        """All its values."""
        return self.read(())


def choose_cube(
    path: Path, format: str, variables: Mapping[str, Variable], options: ReadOptions
) -> CubeSource:
    """The one array of three axes, or `key`. Its bands are last, or where its wavelengths fit."""
    key = _named(path, variables, options.key) if options.key else _only_cube(path, variables)
    mask = variables[_named(path, variables, options.mask_key)] if options.mask_key else None
    cube = variables[key]
    for each in filter(None, (cube, mask)):
        check_claim(path, each.shape, each.dtype.itemsize)
    if len(cube.shape) == 2:
        flat = cube.read
        cube = Variable((*cube.shape, 1), cube.dtype, lambda place: flat(place[:2])[..., None])
    vectors = [
        each
        for name, each in variables.items()
        if _WAVELENGTHS.fullmatch(short_name(name))
        and max(each.shape) == math.prod(each.shape) in cube.shape
    ]
    if len(variables[key].shape) == 2:
        axis, vectors = 2, [each for each in vectors if max(each.shape) == 1]
    elif (axis := options.band_axis) is None:  # type: ignore[assignment]
        bands = max(vectors[0].shape) if vectors else cube.shape[2]
        if cube.shape.count(bands) > 1:
            raise InputError(
                f"{path}: `{key}` is {_sides(cube)}, so its bands could lie on more than one axis. "
                "Pass --band-axis 2 for H×W×bands, or --band-axis 0 for bands×H×W."
            )
        axis = cube.shape.index(bands)
    with reading(path):
        return CubeSource(
            (path,),
            format,
            cube.read,
            cube.shape,
            cube.dtype,
            axes_with_bands_on(axis),
            wavelengths_nm=to_nanometres(vectors[0].load()) if vectors else None,
            valid=mask.load() != 0 if mask else None,
            key=key,
        )


def short_name(name: str) -> str:
    """A variable's name in lower case, without its groups."""
    return name.rpartition("/")[2].lower()


def _named(path: Path, variables: Mapping[str, Variable], key: str) -> str:
    """`key` is a whole name, or its end."""
    arrays = {name: each for name, each in variables.items() if len(each.shape) in (2, 3)}
    ending = [name for name in arrays if f"/{name}".endswith(f"/{key.lstrip('/')}")]
    if key not in arrays and len(ending) != 1:
        raise InputError(
            f"{path}: has no array `{key}` of two or three axes. Name one of {_listed(arrays)}."
        )
    return key if key in arrays else ending[0]


def _only_cube(path: Path, variables: Mapping[str, Variable]) -> str:
    cubes = {key: each for key, each in variables.items() if len(each.shape) == 3}
    if len(cubes) > 1:
        raise InputError(f"{path}: holds several cubes: {_listed(cubes)}. Choose one with --key.")
    if not cubes:
        raise InputError(
            f"{path}: holds no array of three axes (it has {_listed(variables)}). Save the cube as "
            "H×W×bands. If one of these is a picture of a single band, name it with --key."
        )
    return next(iter(cubes))


def _listed(variables: Mapping[str, Variable]) -> str:
    return ", ".join(f"{key} ({_sides(each)})" for key, each in variables.items()) or "no arrays"


def _sides(variable: Variable) -> str:
    return "×".join(map(str, variable.shape))
