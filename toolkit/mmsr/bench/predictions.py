"""Reading the outputs of another program."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmsr.data.readers import open_cube
from mmsr.data.thermal import read_thermal
from mmsr.errors import InputError
from mmsr.pictures import SUFFIXES


def find_predictions(folder: Path, stems: Sequence[str]) -> dict[str, Path]:
    """The one picture or `.npy` file of each stem. Raises `InputError` unless all are there."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder. Give the one that holds the outputs.")
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.stem in stems and path.suffix.lower() in (*SUFFIXES, ".npy"):
            if path.stem in found:
                raise InputError(f"{path}: has the stem of {found[path.stem].name}. Remove one.")
            found[path.stem] = path
    if missing := [stem for stem in stems if stem not in found]:
        raise InputError(
            f"{folder}: lacks {len(missing)} of the {len(stems)} test pictures "
            f"({', '.join(missing[:5])}{', …' if len(missing) > 5 else ''}). Write one output "
            "for each input of `mmsr data export --inputs`, under the same stem."
        )
    return found


def read_prediction(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """Finite float64 values of this shape. Raises `InputError`."""
    if path.suffix.lower() == ".npy":
        values = _read_array(path)
    else:
        values = open_cube(path).read() if len(shape) == 3 else read_thermal(path).values
    if values.squeeze().shape != tuple(side for side in shape if side != 1):
        raise InputError(
            f"{path}: has the shape {values.shape}, not {shape}. Enlarge the input by the "
            "table's scale, or name the table that it was made for with --table."
        )
    if not np.isfinite(values).all():
        raise InputError(f"{path}: holds NaN or infinity. Give an estimate for every pixel.")
    return values.reshape(shape).astype(np.float64)


def _read_array(path: Path) -> np.ndarray:
    try:
        values = np.lib.format.open_memmap(path, "r")
        if values.dtype.kind in "fiu":
            return values
    except (OSError, ValueError):
        pass
    raise InputError(f"{path}: is not an array of real numbers. Write it with `numpy.save`.")
