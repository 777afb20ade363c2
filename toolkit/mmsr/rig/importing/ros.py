"""The `camera_info` files of ROS's `camera_calibration`."""

from typing import Any

import numpy as np

from mmsr.rig.camera import LensModel
from mmsr.rig.importing.source import Found, Source, numbers, unsupported

_LENSES: dict[str, LensModel] = {
    "plumb_bob": "brown",
    "rational_polynomial": "brown",
    "equidistant": "fisheye",
}


def read_camera(content: dict[Any, Any], source: Source) -> Found:
    """The raw picture's lens. The rectification and projection describe another picture."""
    source.pick([str(content.get("camera_name", "camera"))])

    def read(key: str, *shape: int) -> np.ndarray:
        entry = content.get(key)
        data = entry.get("data") if isinstance(entry, dict) else entry
        return numbers(data, key, source.file, *shape)

    model = content.get("distortion_model")
    if model is not None and str(model) not in _LENSES:
        raise unsupported(source.file, model)
    sides = ("image_width", "image_height")
    return Found(
        read("camera_matrix", 3, 3),
        read("distortion_coefficients", -1),
        _LENSES.get(str(model)),
        tuple(float(read(side)) for side in sides) if sides[0] in content else None,
    )
