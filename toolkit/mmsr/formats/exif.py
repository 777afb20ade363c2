"""A camera's own tags, EXIF and XMP: its orientation, and what an enlarged picture keeps."""

import re
import struct
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from mmsr.formats.enlarged import Enlarged

_KEPT = (Tag.Make, Tag.Model, Tag.DateTime, Tag.Artist, Tag.Copyright)
_STALE = (Tag.MakerNote, IFD.Interop, Tag.SubjectLocation)
_VALUE = r"""(>|=["'])([^<"']*)"""


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """H×W(×channels) values, turned as EXIF's `Orientation` asks."""
    turned = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
    down, across = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(turned[::down, ::across])


def camera_tags(enlarged: Enlarged) -> tuple[Image.Exif, bytes]:
    """The source's date, place, camera and lens, for the new pixels: EXIF, and an XMP packet."""
    tags, xmp = _read(enlarged.source.files[0])
    (_, height, width), scale = enlarged.shape, enlarged.scale
    shot = {key: value for key, value in tags.pop(IFD.Exif, {}).items() if key not in _STALE}
    across, down = Tag.FocalPlaneXResolution, Tag.FocalPlaneYResolution
    with suppress(KeyError, TypeError, ValueError):
        stated = shot.get(Tag.ExifImageWidth, 0), shot.get(Tag.ExifImageHeight, 0)
        # The tags describe the JPEG, which may be a preview of another size than the sensor's.
        gain = max(height, width) / max(stated) if all(stated) else scale
        order = (down, across) if tags.get(Tag.Orientation, 1) > 4 else (across, down)
        shot[across], shot[down] = (float(shot[key]) * gain for key in order)
    if Tag.ExifImageWidth in shot:
        shot |= {Tag.ExifImageWidth: width, Tag.ExifImageHeight: height}
    exif = Image.Exif()
    exif.endian = "<"
    exif.update({key: tags[key] for key in _KEPT if isinstance(tags.get(key), str)})
    for key, block in ((IFD.Exif, shot), (IFD.GPSInfo, tags.get(IFD.GPSInfo, {}))):
        if sound := {tag: value for tag, value in block.items() if _is_sound(key, tag, value)}:
            exif[key] = sound
    return exif, _rescaled_xmp(xmp, enlarged).encode()


def add_to_tiff(path: Path, exif: Image.Exif, xmp: bytes) -> None:
    """Link tags into a little-endian TIFF's first page, which GDAL cannot. Not into a BigTIFF."""
    if xmp:
        exif[Tag.XMLPacket] = xmp
    with path.open("r+b") as file:
        magic, first = struct.unpack("<4sI", file.read(8))
        if magic != b"II*\0" or not exif:
            return
        end = file.seek(0, 2)
        file.write(bytes(end % 2))
        added = file.tell()
        file.write(exif.tobytes(added)[len(b"Exif\0\0") + 8 :])
        entries = {}
        for directory in (added, first):
            file.seek(directory)
            for _ in range(int.from_bytes(file.read(2), "little")):
                entry = file.read(12)
                entries[int.from_bytes(entry[:2], "little")] = entry
        following, end = file.read(4), file.seek(0, 2)
        file.write(bytes(end % 2) + struct.pack("<H", len(entries)))
        file.write(b"".join(entries[tag] for tag in sorted(entries)) + following)
        file.seek(4)
        file.write(struct.pack("<I", end + end % 2))


def _read(path: Path) -> tuple[dict[int, Any], str]:
    """Nothing, if the file is no picture or its tags are damaged."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        if file.read(2) in (b"II", b"MM"):  # Pillow opens only some TIFFs as pictures.
            file.seek(0)
            exif = Image.Exif()
            exif.load_from_fp(file)
            xmp = exif.get(Tag.XMLPacket, b"")
        else:
            picture = Image.open(file, formats=("JPEG", "PNG", "WEBP"))
            exif, xmp = picture.getexif(), picture.info.get("xmp", b"")
        blocks = {int(key): exif.get_ifd(key) for key in (IFD.Exif, IFD.GPSInfo)}
        return {**exif, **blocks}, xmp if isinstance(xmp, str) else xmp.decode(errors="replace")
    return {}, ""


def _is_sound(block: int, tag: int, value: Any) -> bool:
    """Cameras store some tags in a type that the standard, and so Pillow's writer, forbids."""
    trial = Image.Exif()
    trial[block] = {tag: value}
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        return bool(trial.tobytes())
    return False


def _rescaled_xmp(xmp: str, enlarged: Enlarged) -> str:
    """DJI states its lens in pixels. `DewarpData` is a date, then fx, fy, cx, cy and distortion."""

    def scaled(found: re.Match[str]) -> str:
        date, mark, listed = found[3].rpartition(";")
        numbers = listed.split(",")
        with suppress(ValueError):
            numbers[:4] = (f"{float(number) * enlarged.scale:f}" for number in numbers[:4])
        return found[1] + found[2] + date + mark + ",".join(numbers)

    in_pixels = r"((?<!/)\b[\w-]+:(?:CalibratedFocalLength|CalibratedOpticalCenter[XY]|DewarpData))"
    xmp = re.sub(in_pixels + _VALUE, scaled, xmp.rstrip("\0"))
    xmp = re.sub(r"""(tiff:Orientation(?:>|=["']))\d""", r"\g<1>1", xmp)
    if enlarged.source.files[0].suffix.lower() not in (".tif", ".tiff"):  # It is of other values.
        xmp = re.sub(r"""(TlinearGain(?:>|=["']))[\d.]+""", r"\g<1>0", xmp)
    return xmp
