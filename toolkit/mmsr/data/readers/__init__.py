"""One reader for each kind of file that holds a cube. Each gives a `CubeSource`."""

from pathlib import Path

from mmsr.data.readers.band_axis import axis_in_doubt
from mmsr.errors import InputError
from mmsr.formats.envi import envi_files, open_envi
from mmsr.formats.matlab import open_matlab
from mmsr.formats.npy import open_npy
from mmsr.formats.source import CubeSource, ReadOptions
from mmsr.formats.tiff import open_tiff

READERS = {
    ".hdr": open_envi,
    ".mat": open_matlab,
    ".npy": open_npy,
    ".tif": open_tiff,
    ".tiff": open_tiff,
}


def open_cube(path: Path, options: ReadOptions | None = None) -> CubeSource:
    """Describe the cube in a file. For ENVI, `path` is the header or the data file.

    Raises:
        InputError: the file is missing, damaged, ambiguous or of an unknown kind.
    """
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    options = options or ReadOptions()
    cube = READERS.get(path.suffix.lower(), open_envi)(path, options)
    described = cube.format == "envi" or cube.wavelengths_nm is not None or cube.georeference
    if options.band_axis is None and not described and axis_in_doubt(cube):
        bands, height, width = cube.shape
        raise InputError(
            f"{path}: would be read as {bands} bands of {width}×{height} pixels, but its bands may "
            "lie on another axis. Pass --band-axis 2 for H×W×bands, or --band-axis 0 for bands×H×W."
        )
    return cube


def cube_paths(path: Path) -> tuple[Path, ...]:
    """The files that `open_cube` would read."""
    return envi_files(path) if READERS.get(path.suffix.lower(), open_envi) is open_envi else (path,)
