"""JPEGs whose picture is only a preview of the temperatures that they carry."""

from pathlib import Path

import numpy as np

from mmsr.errors import InputError, MissingDependencyError


class UndecodableError(InputError):
    """A kind of thermal file that is not read. A folder run lists it and goes on."""


def read_radiometric(path: Path, upright: bool) -> np.ndarray | None:
    """H×W float32 kelvin from a FLIR JPEG, by the emissivity and distance that it stores.

    None for any other file that is not known to be radiometric.

    Raises:
        UndecodableError: it is DJI's, or its thermal data is damaged.
        MissingDependencyError: the `flir` extra is not installed.
    """
    from PIL import ExifTags, Image, ImageOps, JpegImagePlugin

    try:
        with JpegImagePlugin.JpegImageFile(path) as jpeg:
            segments = [content for _, content in jpeg.applist]
            exif = jpeg.getexif()
    except (OSError, SyntaxError, ValueError):
        return None
    if any(segment.startswith(b"FLIR\0") for segment in segments):
        picture = Image.fromarray(_flir_kelvin(path))
        if upright:
            picture.getexif()[ExifTags.Base.Orientation] = exif.get(ExifTags.Base.Orientation, 1)
            ImageOps.exif_transpose(picture, in_place=True)
        return np.array(picture)
    maker = str(exif.get(ExifTags.Base.Make, ""))
    if maker.startswith("DJI") or any(b"drone-dji" in segment for segment in segments):
        raise UndecodableError(
            f"{path}: is a DJI JPEG, whose picture is only a preview, and whose radiometric data "
            "is not read. Export its temperatures with DJI's Thermal SDK, and save them as float "
            "TIFF, .npy or CSV."
        )
    return None


def _flir_kelvin(path: Path) -> np.ndarray:
    try:
        import flyr
    except ImportError as error:
        raise MissingDependencyError(
            f"{path}: is a FLIR radiometric JPEG, whose temperatures need the `flir` extra. "
            "Install it with: pip install flyr"
        ) from error
    try:
        with np.errstate(all="ignore"):
            return np.asarray(flyr.unpack(str(path)).kelvin, np.float32)
    except Exception as error:  # flyr raises all kinds on bad bytes
        raise UndecodableError(
            f"{path}: is a FLIR JPEG whose radiometric data cannot be decoded. Copy it again, or "
            "export its temperatures as CSV or float TIFF."
        ) from error
