"""Thermal pictures as people store them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmsr.formats import THERMAL_READERS, images, table
from mmsr.formats.cube.envi import header_of
from mmsr.formats.picture import read_picture
from mmsr.formats.source import CubeSource, with_fill_masked
from mmsr.formats.thermal import ThermalPicture, UndecodableError

SUFFIXES = tuple(THERMAL_READERS)
"""What `read_thermal` reads."""
_SPREADSHEETS = (".xlsx", ".xls", ".ods")
REFUSED = {
    **dict.fromkeys((".seq", ".csq", ".fff"), "a FLIR recording"),
    **dict.fromkeys((".mp4", ".avi", ".mov", ".mkv", ".wmv", ".webm", ".mpg", ".m4v"), "a video"),
    **dict.fromkeys((".bag", ".db3", ".mcap"), "a ROS bag"),
    **dict.fromkeys(_SPREADSHEETS, "a spreadsheet"),
}
"""What it refuses by name. A folder run lists these files, and does not pass over them."""


def read_thermal(path: str | Path, *, upright: bool = False) -> ThermalPicture:
    """Read counts, levels or temperatures from a picture, a `.npy` array or a table of text.

    A FLIR radiometric JPEG gives kelvin and its photo, a DJI one counts, false colour the levels
    of its palette, and an RGBA picture like MFNet's its alpha channel. What the file marks as
    missing, and an undeclared fill value such as -9999, is false in `valid`, and NaN if the values
    are floats.

    Args:
        upright: apply an EXIF rotation. The default keeps the sensor's grid.

    Raises:
        InputError: the file is damaged, too large, in an unknown palette or of a refused kind.
    """
    picture = _as_stored(Path(path), upright)
    values, valid = picture.values, picture.valid
    source = with_fill_masked(picture.as_cube(Path(path)))
    if source.no_data is not None:
        picture = replace(picture, no_data=source.no_data, notes=source.notes)
        valid = ~source.missing(source.read()[0]) & (True if valid is None else valid)
    if valid is None or valid.all():
        return picture
    values = np.where(valid, values, np.nan) if values.dtype.kind == "f" else values
    return replace(picture, values=values, valid=valid)


def open_thermal(path: Path) -> CubeSource:
    """An upright thermal picture, with its stored values, as a cube of one band."""
    return _as_stored(path, upright=True).as_cube(path)


def is_thermal_file(path: Path) -> bool:
    """Whether `read_thermal` reads a file, or refuses it by name. ENVI's data may be `.dat` too."""
    suffix = path.suffix.lower()
    return suffix in (*SUFFIXES, *REFUSED) and not (suffix == ".dat" and header_of(path))


def list_thermal(folder: Path, beside: tuple[str, ...] = ()) -> list[Path]:
    """The thermal files directly in a folder, and those with a suffix of `beside`.

    Text files and spreadsheets count only where there is nothing else: they are often notes.
    """
    files = images.list_pictures(folder, (*SUFFIXES, *REFUSED, *beside))
    notes = (*table.TEXT_SUFFIXES, *_SPREADSHEETS)
    return [path for path in files if path.suffix.lower() not in notes] or files


def refuse_by_name(path: Path) -> None:
    """Raise `UndecodableError` for a recording, a video, a bag or a spreadsheet."""
    if path.suffix.lower() in REFUSED:
        raise UndecodableError(refusal(path))


def refusal(path: Path) -> str:
    """Why a file with a suffix in `REFUSED` is not read, and what to export instead."""
    remedy = "Export its frames as 16-bit TIFF or PNG, or as CSV files of temperatures."
    if path.suffix.lower() in _SPREADSHEETS:
        remedy = "Save it as CSV."
    return f"{path}: is {REFUSED[path.suffix.lower()]}, which is not read. {remedy}"


def valid_pixels(values: np.ndarray, max_count: int | None = None) -> np.ndarray:
    """False where a picture is saturated or missing. An 8-bit one has no such mark."""
    if values.dtype != np.uint16:
        return np.isfinite(values) if max_count is None else values < max_count
    return (values > 0) & (values < (saturation_count(values) if max_count is None else max_count))


def saturation_count(counts: np.ndarray) -> int:
    """The count at which a uint16 picture saturates: 14 bits' if it ends there, else 16 bits'."""
    return 16383 if counts.max() == 16383 else 65535


def _as_stored(path: Path, upright: bool) -> ThermalPicture:
    refuse_by_name(path)
    return THERMAL_READERS.get(path.suffix.lower(), read_picture)(path, upright)
