"""One reader for each kind of file that holds a cube. Each gives a `CubeSource`."""

from pathlib import Path

from mmsr.data.readers.envi import envi_files, open_envi
from mmsr.data.readers.matlab import open_matlab
from mmsr.data.readers.npy import open_npy
from mmsr.data.readers.source import CubeSource, ReadOptions
from mmsr.data.readers.tiff import open_tiff
from mmsr.errors import InputError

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
    return READERS.get(path.suffix.lower(), open_envi)(path, options or ReadOptions())


def cube_paths(path: Path) -> tuple[Path, ...]:
    """The files that `open_cube` would read."""
    return envi_files(path) if READERS.get(path.suffix.lower(), open_envi) is open_envi else (path,)
