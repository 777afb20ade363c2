"""PNG, JPEG and the like, which are written from memory."""

from pathlib import Path

from mmsr.formats.enlarged import Enlarged
from mmsr.outputs.atomic import write_bytes
from mmsr.pictures import encode_picture

PICTURE_TYPES = {
    **dict.fromkeys((".png", ".pgm"), ("uint8", "uint16")),
    **dict.fromkeys((".bmp", ".jpg", ".jpeg"), ("uint8",)),
}


def write_picture(path: Path, enlarged: Enlarged) -> None:
    """A grey picture of one of the `PICTURE_TYPES`."""
    write_bytes(path, encode_picture(enlarged.whole()[0], path.suffix.lower()))
