"""What a file holds: a thermal picture or a cube. Either is opened as a `CubeSource`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmsr.data.readers import READERS, open_cube
from mmsr.data.thermal import read_thermal
from mmsr.errors import InputError
from mmsr.formats.bands import open_bands
from mmsr.formats.source import CubeSource, ReadOptions
from mmsr.formats.tiff import holds_bands
from mmsr.upscale.settings import Kind

TIFF = (".tif", ".tiff")


def picture_source(path: Path, values: np.ndarray, valid: np.ndarray | None = None) -> CubeSource:
    """An H×W picture as a cube of one band, whose format is `picture`."""
    cube = values[None]
    return CubeSource(
        (path,), "picture", cube.__getitem__, cube.shape, cube.dtype, "BHW", valid=valid
    )


def open_source(files: tuple[Path, ...], kind: Kind | None, options: ReadOptions) -> CubeSource:
    """`files` is one file, an ENVI header and its data, or a picture for each band.

    Raises:
        InputError: the file is damaged, in false colour, or may be a stack of frames.
    """
    path, suffix = files[-1], files[0].suffix.lower()
    if len(files) > 1 and suffix != ".hdr":
        return open_bands(files)
    if suffix not in READERS:
        return picture_source(path, read_thermal(path, upright=True).values)
    cube = open_cube(path, options)
    if kind == "cube":
        return cube
    bare = cube.format != "envi" and cube.wavelengths_nm is None
    flat = 1 in cube.shape if suffix == ".npy" else suffix in TIFF and not holds_bands(path)
    if bare and flat:
        picture = picture_source(path, read_thermal(path, upright=True).values)
        return replace(picture, no_data=cube.no_data, georeference=cube.georeference)
    if cube.shape[0] > 1 and kind == "thermal":
        raise InputError(
            f"{path}: has {cube.shape[0]} layers, and a thermal picture has one. Save each frame "
            "in a file of its own; for a cube, pass --as cube and no thermal model."
        )
    if cube.shape[0] > 1 and bare and options.band_axis is None and not cube.georeference:
        raise InputError(
            f"{path}: has three axes and no wavelengths, so it may be a stack of frames. Pass "
            "--as cube if it is a cube, or save each frame in a file of its own."
        )
    return cube
