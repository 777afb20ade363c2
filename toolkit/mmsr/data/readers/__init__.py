"""Opening a cube in any of the formats."""

from pathlib import Path

from mmsr.data.container import is_dataset
from mmsr.errors import InputError
from mmsr.formats import CUBE_READERS
from mmsr.formats.cube.band_axis import axis_in_doubt
from mmsr.formats.cube.envi import envi_files, open_envi
from mmsr.formats.source import CubeSource, ReadOptions


def open_cube(path: str | Path, options: ReadOptions | None = None) -> CubeSource:
    """Describe the cube in a file. For ENVI, `path` is the header or the data file.

    Raises:
        InputError: the file is missing, damaged, ambiguous or of an unknown kind.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    if is_dataset(path):
        raise InputError(f"{path}: is a dataset already. Give the files that it was made from.")
    options = options or ReadOptions()
    cube = CUBE_READERS.get(path.suffix.lower(), open_envi)(path, options)
    stated = cube.format in ("envi", "esri") or cube.spectral or cube.wavelengths_nm is not None
    if options.band_axis is None and not (stated or cube.georeference) and axis_in_doubt(cube):
        bands, height, width = cube.shape
        raise InputError(
            f"{path}: would be read as {bands} bands of {width}×{height} pixels, but its bands may "
            "lie on another axis. Pass --band-axis 2 for H×W×bands, or --band-axis 0 for bands×H×W."
        )
    return cube


def cube_paths(path: Path) -> tuple[Path, ...]:
    """The files that `open_cube` would read."""
    reader = CUBE_READERS.get(path.suffix.lower(), open_envi)
    return envi_files(path) if reader is open_envi else (path,)
