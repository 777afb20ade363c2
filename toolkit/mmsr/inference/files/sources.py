"""What a file holds: a thermal picture or a cube, as a `CubeSource`, or a guide for one."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmsr.data.readers import open_cube
from mmsr.data.thermal import is_thermal_file, open_thermal
from mmsr.errors import InputError
from mmsr.filters import fill_pixels
from mmsr.formats import CUBE_READERS, tiff
from mmsr.formats.cube.bands import group_bands, open_bands
from mmsr.formats.gdal import as_colour, warped_guide
from mmsr.formats.images import list_pictures, read_colour
from mmsr.formats.picture.palettes import FalseColourError
from mmsr.formats.source import CubeSource, ReadOptions
from mmsr.models.descriptor import Kind


def open_source(files: tuple[Path, ...], kind: Kind | None, options: ReadOptions) -> CubeSource:
    """`files` is one file, an ENVI header and its data, or a picture for each band.

    Raises:
        InputError: the file is damaged, in an unknown palette, or may be a stack of frames.
    """
    path, suffix = files[-1], files[0].suffix.lower()
    if len(files) > 1 and suffix != ".hdr":
        return replace(open_bands(files), notes=_left_out(files))
    if suffix not in CUBE_READERS:
        return open_thermal(path)
    cube = open_cube(path, options)
    if kind == "cube":
        return cube
    bare = cube.format not in ("envi", "esri") and cube.wavelengths_nm is None and not cube.spectral
    flat = not tiff.holds_bands(path) if suffix in tiff.SUFFIXES else 1 in cube.shape
    if bare and flat and is_thermal_file(files[0]):
        is_map = cube.georeference and cube.shape[0] > 1 and kind is None
        return _colour_map(cube) if is_map else open_thermal(path)
    if cube.shape[0] > 1 and kind == "thermal":
        raise InputError(
            f"{path}: has {cube.shape[0]} layers, and a thermal picture has one. Save each frame "
            "in a file of its own; for a cube, pass --as cube and no thermal model."
        )
    is_geotiff = cube.georeference and cube.format == "tiff"  # NetCDF's layers are often times.
    if cube.shape[0] > 1 and bare and options.band_axis is None and not is_geotiff:
        raise InputError(
            f"{path}: has three axes and no wavelengths, so it may be a stack of frames. Pass "
            "--as cube if it is a cube, or save each frame in a file of its own."
        )
    return cube


def open_guide(path: Path, source: CubeSource, scale: int | None) -> np.ndarray:
    """Upright uint8 RGB. If both are georeferenced, it is warped to show the source's ground."""
    warped = warped_guide(path, source.georeference, source.shape[1:], scale)
    if warped is None:
        return read_colour(path)
    filled = fill_pixels(np.moveaxis(warped, 2, 0), ~np.isnan(warped[..., 0]))
    return as_colour(np.moveaxis(filled, 0, 2))


def _left_out(bands: tuple[Path, ...]) -> tuple[str, ...]:
    """A note on the images beside a series of bands that belong to no series."""
    images = list_pictures(folder := bands[0].parent)
    used = {path for series in group_bands(images).values() if len(series) > 1 for path in series}
    names = ", ".join(path.name for path in images if path not in used)
    return (f"{folder}: not numbered like the bands, so not in the cube: {names}.",) * bool(names)


def _colour_map(cube: CubeSource) -> CubeSource:
    """A GeoTIFF in RGB is thermal if it is plain grey or in a palette, and else true colour."""
    with suppress(FalseColourError):
        picture = open_thermal(cube.path)
        red, green, blue = cube.read()[:3]
        if "palette" in picture.metadata.unit or ((red == green) & (green == blue)).all():
            return picture
    return cube
