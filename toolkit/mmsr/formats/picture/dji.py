"""DJI's radiometric JPEG. Only DJI's closed SDK knows how its counts become temperatures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmsr.formats.exif import upright
from mmsr.formats.thermal import ThermalPicture, UndecodableError


def read_dji(
    path: Path,
    segments: Sequence[tuple[str, bytes]],
    orientation: int,
    size: tuple[int, int],
    maker: str,
) -> ThermalPicture | None:
    """The sensor's 16-bit counts, or None if the JPEG is not DJI's.

    They fill the APP3 segments, or the XT S's APP4. The preview's `size` is theirs, or twice that.

    Raises:
        UndecodableError: it is DJI's, and holds no counts.
    """
    if not maker.startswith("DJI") and not any(b"drone-dji" in data for _, data in segments):
        return None
    for marker in ("APP3", "APP4"):
        content = b"".join(data for name, data in segments if name == marker)
        for width, height in (size, (size[0] // 2, size[1] // 2)):
            if content and len(content) == 2 * width * height:
                counts = np.frombuffer(content, "<u2").reshape(height, width).astype(np.uint16)
                return ThermalPicture(upright(counts, orientation), uncalibrated="counts")
    raise UndecodableError(
        f"{path}: is a DJI JPEG with no whole radiometric data, so its picture is a preview or a "
        "photo. Give the thermal camera's own file, or what DJI's Thermal SDK exports from it."
    )
