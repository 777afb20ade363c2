"""Picture files as arrays, at their own bit depth and with colour as RGB."""

import zlib
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from mmsr.errors import InputError

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

# A damaged picture is reported once, by the error below, and not by OpenCV's log as well.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class DamagedPictureError(InputError):
    """A file that is cut short, or is no picture."""


def list_pictures(folder: Path) -> list[Path]:
    """The pictures directly in a folder, by name, without hidden files such as `._x.png`."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()
    )


def read_picture(path: Path, *, upright: bool = False) -> np.ndarray:
    """The stored values: H×W, or H×W×3 (RGB), or H×W×4 (RGBA).

    `upright=True` applies an EXIF rotation, and drops an alpha channel.
    """
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR if upright else cv2.IMREAD_UNCHANGED
    picture = _decode(path, flags)
    if picture.ndim == 3:
        return cv2.cvtColor(
            picture, cv2.COLOR_BGRA2RGBA if picture.shape[2] == 4 else cv2.COLOR_BGR2RGB
        )
    return picture


def read_colour(path: Path, *, upright: bool = True) -> np.ndarray:
    """H×W×3 uint8 RGB. `upright=False` ignores an EXIF rotation and keeps the sensor's grid."""
    flags = cv2.IMREAD_COLOR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    return cv2.cvtColor(_decode(path, flags), cv2.COLOR_BGR2RGB)


def encode_picture(picture: np.ndarray, suffix: str, *, quality: int = 95) -> bytes:
    """The bytes of a file holding an H×W or RGB picture. `quality` applies to JPEG."""
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return cv2.imencode(suffix, picture, options)[1].tobytes()


def _decode(path: Path, flags: int) -> np.ndarray:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    picture = None
    if not content.startswith(_PNG_SIGNATURE) or _png_is_whole(memoryview(content)):
        with suppress(cv2.error):
            picture = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if picture is None:
        raise DamagedPictureError(f"{path}: is damaged or is no picture. Replace or remove it.")
    return picture


def _png_is_whole(content: memoryview) -> bool:
    """Checked here because libpng prints its own complaint, which OpenCV cannot silence."""
    start = len(_PNG_SIGNATURE)
    while (end := start + 12 + int.from_bytes(content[start : start + 4])) <= len(content):
        chunk, checksum = content[start + 4 : end - 4], int.from_bytes(content[end - 4 : end])
        critical = bytes(chunk[:4]).isupper()
        if critical and zlib.crc32(chunk) != checksum:
            return False
        if chunk[:4] == b"IEND":
            return True
        start = end
    return False
