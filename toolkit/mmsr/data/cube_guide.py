"""Reading the picture that guides a cube, in its own type and with all its channels."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mmsr.data.import_pairs.folders import view_name
from mmsr.errors import InputError
from mmsr.formats import CUBE_READERS, tiff
from mmsr.formats.enlarged import Enlarged
from mmsr.formats.gdal import warped_guide
from mmsr.formats.images import SUFFIXES, check_size, list_pictures, read_picture
from mmsr.formats.source import CubeSource, ReadOptions


def find_guides(place: Path, cubes: list[str]) -> dict[str, Path]:
    """Each cube's guide, by the cube's name, from a file or a folder. Raises `InputError`."""
    if place.is_file() and len(cubes) == 1:
        return {cubes[0]: place}
    if not place.is_dir():
        raise InputError(f"{place}: is no folder. Give one with a guide named like each cube.")
    files, found = list_pictures(place, (*SUFFIXES, *CUBE_READERS)), {}
    for cube in cubes:
        named = [file for file in files if view_name(file) == view_name(Path(f"{cube}.png"))]
        if len(named) != 1:
            raise InputError(f"{place}: holds {len(named)} guides named like {cube}. Give it one.")
        found[cube] = named[0]
    return found


def read_cube_guide(path: Path, cube: CubeSource) -> tuple[np.ndarray, bool]:
    """H×W×channels, with NaN where it has no data, and whether the georeferencing of both has put
    it on the cube's ground.

    Raises:
        InputError: the file is missing or damaged, or lies elsewhere on the map.
    """
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path of the guide.")
    if (warped := warped_guide(path, cube.georeference, cube.shape[1:])) is not None:
        return warped, True
    if (reader := CUBE_READERS.get(path.suffix.lower())) is None:
        return np.atleast_3d(read_picture(path, upright=True)), False
    source = reader(path, ReadOptions())
    values, placed = guide_values(source, cube)
    stated = source.spectral or (path.suffix.lower() in tiff.SUFFIXES and tiff.holds_bands(path))
    if stated or source.georeference or values.shape[2] == min(values.shape):
        return values, placed
    stored = values.transpose(["HWB".index(axis) for axis in source.axes])
    return np.moveaxis(stored, int(np.argmin(stored.shape)), 2), False


def guide_values(source: CubeSource, cube: CubeSource) -> tuple[np.ndarray, bool]:
    """What `read_cube_guide` returns, for the good bands of a file that is open."""
    check_size(source.path, *source.shape[1:])
    good = slice(None) if source.band_valid is None else source.band_valid
    if source.georeference and cube.georeference:
        with TemporaryDirectory() as folder:
            copy = Path(folder, "guide.tif")
            tiff.write_tiff(copy, Enlarged(source, 1, source.dtype, [(0, 0, source.read())]))
            warped = warped_guide(copy, cube.georeference, cube.shape[1:], name=source.path)
        if warped is not None:
            return warped[..., good], True
    values = source.read()[good]
    missing = source.missing(values)
    if values.dtype == np.uint8:  # Its no-data value is also a photo's white or black.
        missing &= missing.all(axis=0)
    if source.valid is not None:
        missing |= ~source.valid
    if missing.any():
        values = np.where(missing, np.float32(np.nan), values)
    return values.transpose(1, 2, 0), False
