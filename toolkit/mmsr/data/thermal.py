"""Thermal pictures as people store them."""

import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mmsr import pictures
from mmsr.errors import InputError
from mmsr.formats.radiometric import UndecodableError, read_radiometric
from mmsr.formats.table import read_temperatures

SUFFIXES = (*pictures.SUFFIXES, ".npy", ".csv")
"""What `read_thermal` reads."""
REFUSED = {
    **dict.fromkeys((".seq", ".csq", ".fff"), "a FLIR recording"),
    **dict.fromkeys((".mp4", ".avi", ".mov", ".mkv", ".wmv", ".webm", ".mpg", ".m4v"), "a video"),
    **dict.fromkeys((".bag", ".db3", ".mcap"), "a ROS bag"),
}
"""What it refuses by name. A folder run lists these files, and does not pass over them."""
KELVIN_PER_DEGREE = {"K": 1.0, "C": 1.0, "F": 5 / 9}
MAX_TINT, MAX_CHROMA_NOISE = 40, 100
"""Of 255 levels, by how much the channels of a grey picture may spread: as a whole, and at single
pixels if it has coloured noise throughout, as analogue video does."""


@dataclass(frozen=True)
class ThermalPicture:
    """H×W `values` in the file's own type and unit. A missing value is NaN.

    Attributes:
        tinted: the values are luma, so have no temperature scale.
        unit: `K`, `C` or `F`, if the file says that its values are temperatures.
        kelvin_per_count: the kelvin that a difference of 1 stands for, if the file says.
    """

    values: np.ndarray
    tinted: bool = False
    unit: str | None = None
    kelvin_per_count: float | None = None


def read_thermal(path: Path, *, upright: bool = False) -> ThermalPicture:
    """Read counts, grey or temperatures from a picture, a `.npy` array or a CSV file.

    A FLIR radiometric JPEG gives kelvin, and an RGBA picture like MFNet's its alpha channel.
    `upright=True` applies an EXIF rotation; the default keeps the sensor's grid.

    Raises:
        InputError: the file is damaged, too large, in false colour or of a refused kind.
        MissingDependencyError: it is a FLIR JPEG, and the `flir` extra is not installed.
    """
    refuse_by_name(path)
    suffix = path.suffix.lower()
    if suffix == ".csv":
        return _temperatures(*read_temperatures(path))
    if suffix == ".npy":
        return ThermalPicture(_read_array(path))
    if suffix in (".jpg", ".jpeg") and (kelvin := read_radiometric(path, upright)) is not None:
        return _temperatures(kelvin, "K")
    gain = _tiff_gain(path) if suffix in (".tif", ".tiff") else None
    picture = pictures.read_picture(path, upright=upright and not pictures.has_alpha(path))
    if picture.ndim == 2:
        return ThermalPicture(picture, kelvin_per_count=gain)
    if picture.shape[2] == 4 and _is_a_picture(picture[..., 3]):
        return ThermalPicture(np.ascontiguousarray(picture[..., 3]))
    return _grey(path, np.ascontiguousarray(picture[..., :3]))


def refuse_by_name(path: Path) -> None:
    """Raise `UndecodableError` for a recording, a video or a bag."""
    if path.suffix.lower() in REFUSED:
        raise UndecodableError(refusal(path))


def refusal(path: Path) -> str:
    """Why a file with a suffix in `REFUSED` is not read, and what to export instead."""
    return (
        f"{path}: is {REFUSED[path.suffix.lower()]}, which is not read. Export its frames as "
        "16-bit TIFF or PNG, or as CSV files of temperatures."
    )


def valid_pixels(values: np.ndarray, max_count: int | None = None) -> np.ndarray:
    """False where a picture is saturated or missing. An 8-bit one has no such mark."""
    if values.dtype != np.uint16:
        return np.isfinite(values) if max_count is None else values < max_count
    return (values > 0) & (values < (saturation_count(values) if max_count is None else max_count))


def saturation_count(counts: np.ndarray) -> int:
    """The count at which a uint16 picture saturates: 14 bits' if it ends there, else 16 bits'."""
    return 16383 if counts.max() == 16383 else 65535


def list_thermal(folder: Path) -> list[Path]:
    """The files directly in a folder that `read_thermal` reads or refuses by name."""
    return pictures.list_pictures(folder, (*SUFFIXES, *REFUSED))


def _temperatures(values: np.ndarray, unit: str | None) -> ThermalPicture:
    return ThermalPicture(values, unit=unit, kelvin_per_count=KELVIN_PER_DEGREE.get(unit or ""))


def _read_array(path: Path) -> np.ndarray:
    from mmsr.formats.npy import open_npy
    from mmsr.formats.source import ReadOptions

    array = open_npy(path, ReadOptions())
    sides = [side for side in array.shape if side > 1]
    if len(sides) > 2:
        raise InputError(
            f"{path}: holds an array of {array.shape}, and a thermal picture is H×W. "
            "Save one frame a file, or pass --as cube."
        )
    pictures.check_size(path, array.shape[0] * array.shape[1], array.shape[2])
    values = array.read()
    return values[0] if len(values) == 1 else values.reshape(len(values), -1)


def _tiff_gain(path: Path) -> float | None:
    """The unit that FLIR's drone cameras put in XMP. Refuses a stack, of which OpenCV reads one."""
    import tifffile

    from mmsr.formats.source import reading

    try:
        with reading(path), tifffile.TiffFile(path) as file:
            series = file.series[0]
            frames = series.size // series.keyframe.size
            xmp = str(series.keyframe.tags.valueof("XMP"))
    except InputError:
        return None  # `read_picture` says what is wrong with it
    if frames > 1:
        raise InputError(
            f"{path}: holds {frames} pictures. Save one frame a file, or pass --as cube."
        )
    gain = re.search(r"""TlinearGain(?:>|=["'])(0\.\d+)""", xmp)
    return (float(gain[1]) or None) if gain else None


def _is_a_picture(alpha: np.ndarray) -> bool:
    """Transparency is even, or mostly clear and opaque."""
    between = (alpha > 0) & (alpha < alpha.max())
    return bool(between.mean() > 0.25)


def _grey(path: Path, colour: np.ndarray) -> ThermalPicture:
    red, green, blue = cv2.split(colour)
    spread = cv2.max(cv2.absdiff(red, green), cv2.absdiff(green, blue))
    if not (spread > 0).any():
        return ThermalPicture(red)
    full_scale = np.iinfo(colour.dtype).max if colour.dtype.kind == "u" else float(colour.max())
    tint = np.percentile(spread, 95) * 255 / full_scale
    # Red-hot palettes and alarms colour only a few pixels, and those are the ones that matter.
    allowed = min(MAX_TINT + 10 * tint, MAX_CHROMA_NOISE)
    if tint > MAX_TINT or float(spread.max()) * 255 / full_scale > allowed:
        raise InputError(
            f"{path}: is in false colour, wholly or in part, and colours are not temperatures. "
            "Export the camera's counts, or a grey (white-hot) picture with no coloured marks."
        )
    return ThermalPicture(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), tinted=True)
