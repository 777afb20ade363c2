"""Opening a user's file, and telling whether it holds a thermal image or a cube."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mmsr.errors import InputError
from mmsr.formats import CUBE_READERS, THERMAL_READERS, images, table, tiff
from mmsr.formats.cube import jpeg2000
from mmsr.formats.cube.band_axis import axis_in_doubt
from mmsr.formats.cube.bands import open_bands
from mmsr.formats.cube.envi import envi_files, header_of, open_envi
from mmsr.formats.picture import read_picture
from mmsr.formats.picture.palettes import FalseColourError
from mmsr.formats.source import CubeSource, Kind, ReadOptions
from mmsr.formats.thermal import ThermalPicture, UndecodableError
from mmsr.formats.video import movie, opening
from mmsr.formats.video.frames import VIDEO_REMEDY

SUFFIXES = tuple(THERMAL_READERS)
"""What `read_thermal` reads."""
_SPREADSHEETS = (".xlsx", ".xls", ".ods")
_MAKERS_OWN = {
    ".is2": ("a Fluke thermal image", "Fluke's SmartView"),
    ".is3": ("a Fluke thermal recording", "Fluke's SmartView"),
    ".bmt": ("a Testo thermal image", "Testo's IRSoft"),
    ".hrv": ("a HIKMICRO thermal recording", "HIKMICRO Analyzer"),
    ".cptv": ("a CPTV thermal recording", "the Python package python-cptv"),
}
"""Proprietary formats: what each is, and the program that reads it."""
REFUSED = {
    **{suffix: kind for suffix, (kind, _) in _MAKERS_OWN.items()},
    **dict.fromkeys((".seq", ".csq"), "a FLIR recording"),
    **dict.fromkeys(movie.SUFFIXES, "a video"),
    ".mpg": "an MPEG program stream",
    **dict.fromkeys((".bag", ".db3", ".mcap"), "a ROS bag"),
    **dict.fromkeys(_SPREADSHEETS, "a spreadsheet"),
}
"""What `read_thermal` refuses by suffix. A folder run reports these files as failures."""


def open_input(files: tuple[Path, ...], kind: Kind | None, options: ReadOptions) -> CubeSource:
    """Open a thermal image or a cube from one file, an ENVI header and its data, or an image for
    each band. `kind` is the user's `--as`, if any. The result's `kind` says what it is.

    Raises:
        InputError: the file is damaged, in an unknown palette, or may be a stack of frames.
    """
    path, suffix = files[-1], files[0].suffix.lower()
    if len(files) > 1 and suffix != ".hdr":
        return open_bands(files)
    if suffix not in CUBE_READERS:
        return open_thermal(path, options.palette)
    cube = stored_cube(path, options)
    if kind == "cube":
        return cube
    bare = cube.format not in ("envi", "esri") and cube.wavelengths_nm is None and not cube.spectral
    flat = 1 in cube.shape
    if suffix in images.SUFFIXES:
        flat = cube.shape[0] == 1 or not holds_bands(path)
    if bare and flat and is_thermal_file(files[0]):
        is_map = cube.georeference and cube.shape[0] > 1 and kind is None
        return _colour_map(cube, options) if is_map else open_thermal(path, options.palette)
    if cube.shape[0] > 1 and kind == "thermal":
        raise InputError(
            f"{path}: has {cube.shape[0]} layers, but a thermal image has one. Pass --as video if "
            "they are frames. For a cube, pass --as cube and no thermal model."
        )
    is_map = cube.georeference and suffix in images.SUFFIXES  # NetCDF's layers are often times.
    if cube.shape[0] > 1 and bare and options.band_axis is None and not is_map:
        raise InputError(
            f"{path}: has three axes and no wavelengths, so it may be a stack of frames. Pass "
            "--as cube if it is a cube, or --as video if they are frames."
        )
    return cube


def holds_bands(image: Path) -> bool:
    """Whether a TIFF or a JPEG 2000 file is a cube, and not one grey or colour image."""
    return (jpeg2000 if image.suffix.lower() == jpeg2000.SUFFIX else tiff).holds_bands(image)


def unused_options(source: CubeSource, options: ReadOptions) -> Iterator[str]:
    """Notes on ignored options. They are not errors, as other inputs may need the options."""
    if (options.key or options.mask_key) and source.key is None:
        yield f"{source.path}: holds no variables, so --key and --mask-key are not used."
    if options.band_axis is not None and source.shape[0] == 1:
        yield f"{source.path}: has a single band, so --band-axis makes no difference."
    if options.palette and "palette" not in source.metadata.unit:
        yield f"{source.path}: is not read as false colour, so --input-palette is not used."


def input_files(path: Path) -> tuple[Path, ...]:
    """The files that an input is read from. Raises `InputError`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    return (path,) if is_thermal_file(path) else cube_paths(path)


def stored_cube(path: Path, options: ReadOptions) -> CubeSource:
    """Open a cube with its format's reader. Raises `InputError` if its band axis is unclear."""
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


def open_thermal(path: Path, palette: str | None = None) -> CubeSource:
    """An upright thermal image, with its stored values, as a cube of one band."""
    return stored_thermal(path, True, palette).as_cube(path)


def is_thermal_file(path: Path) -> bool:
    """Whether `read_thermal` reads a file, or refuses it by name. ENVI's data may be `.dat` too."""
    suffix = path.suffix.lower()
    return suffix in (*SUFFIXES, *REFUSED) and not (suffix == ".dat" and header_of(path))


def list_thermal(folder: Path, beside: tuple[str, ...] = ()) -> list[Path]:
    """The thermal files directly in a folder, and those with a suffix of `beside`.

    Text files and spreadsheets are often notes or labels. Beside other thermal files, a text file
    counts if it holds a grid of numbers, even a damaged one, so that its fault is reported.
    A spreadsheet does not count.
    """
    files = images.list_pictures(folder, (*SUFFIXES, *REFUSED, *beside))
    notes = (*table.TEXT_SUFFIXES, *_SPREADSHEETS)
    stems = {path.stem for path in files if path.suffix.lower() not in notes}

    def counts(path: Path) -> bool:
        if path.suffix.lower() in table.TEXT_SUFFIXES and is_thermal_file(path):
            if path.stem in stems:  # An image's labels share its stem, and may be a small grid too.
                return table.holds_grid(path, 16)
            return table.holds_grid(path, 8) or table.resembles_image(path)
        return path.suffix.lower() not in notes

    return list(filter(counts, files)) if stems else files


def refuse_by_name(path: Path) -> None:
    """Raise `UndecodableError` for a recording, a video, a bag or a spreadsheet."""
    if path.suffix.lower() in REFUSED:
        raise UndecodableError(refusal(path))


def refusal(path: Path) -> str:
    """Why a file with a suffix in `REFUSED` is not read, and what to export instead."""
    if path.suffix.lower() in opening.SUFFIXES:
        return f"{path}: is {REFUSED[path.suffix.lower()]}, not one image. {VIDEO_REMEDY}"
    remedy = "Export its frames as 16-bit TIFF or PNG, or as CSV files of temperatures."
    if path.suffix.lower() in _SPREADSHEETS:
        remedy = "Save it as CSV."
    elif own := _MAKERS_OWN.get(path.suffix.lower()):
        remedy = f"Open it with {own[1]}, and save each frame's values as a CSV or text table."
    return f"{path}: is {REFUSED[path.suffix.lower()]}, which is not read. {remedy}"


def stored_thermal(path: Path, upright: bool, palette: str | None = None) -> ThermalPicture:
    """Read a thermal file with its format's reader, without masking fill values."""
    refuse_by_name(path)
    reader = THERMAL_READERS.get(suffix := path.suffix.lower(), read_picture)
    return reader(path, upright, palette) if suffix in images.SUFFIXES else reader(path, upright)


def _colour_map(cube: CubeSource, options: ReadOptions) -> CubeSource:
    """A GeoTIFF in RGB is thermal if it is plain grey or in a palette, and else true colour."""
    with suppress(FalseColourError):
        picture = open_thermal(cube.path, options.palette)
        red, green, blue = cube.read()[:3]
        if "palette" in picture.metadata.unit or ((red == green) & (green == blue)).all():
            return picture
    return cube
