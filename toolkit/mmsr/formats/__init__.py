"""People's files: one module for each format, with its reader and its atomic writer."""

from pathlib import Path

import numpy as np

from mmsr.errors import OutputError
from mmsr.formats.enlarged import Enlarged
from mmsr.formats.envi import envi_outputs, write_envi
from mmsr.formats.matlab import write_matlab
from mmsr.formats.npy import write_npy
from mmsr.formats.picture import PICTURE_TYPES, write_picture
from mmsr.formats.table import write_csv
from mmsr.formats.tiff import write_tiff

WRITERS = {
    ".tif": write_tiff,
    ".tiff": write_tiff,
    ".hdr": write_envi,
    ".npy": write_npy,
    ".mat": write_matlab,
    ".csv": write_csv,
    **dict.fromkeys(PICTURE_TYPES, write_picture),
}


def output_files(path: Path, inputs: tuple[Path, ...]) -> tuple[Path, ...]:
    """The files that `write_enlarged` makes from a source that is read from `inputs`."""
    return envi_outputs(path, inputs) if path.suffix.lower() == ".hdr" else (path,)


def check_holds(path: Path, bands: int, dtype: np.dtype) -> None:
    """Raise `OutputError` unless the format that `path` names holds such values."""
    suffix = path.suffix.lower()
    if bands > 1 and (suffix in PICTURE_TYPES or suffix == ".csv"):
        raise OutputError(f"{path}: cannot hold {bands} bands. Name a .tif, .hdr, .npy or .mat.")
    if dtype.name not in PICTURE_TYPES.get(suffix, (dtype.name,)) or (
        suffix == ".hdr" and dtype.name in ("int8", "float16")
    ):
        raise OutputError(
            f"{path}: cannot hold {dtype} values, so temperatures or counts would be lost. "
            "Name a .tif file, or a folder."
        )


def write_enlarged(path: Path, enlarged: Enlarged) -> None:
    """Write the format that the suffix names. Raises `OutputError`."""
    check_holds(path, enlarged.shape[0], enlarged.dtype)
    WRITERS[path.suffix.lower()](path, enlarged)
