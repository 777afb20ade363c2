"""`mmsr.read_thermal`: a thermal image for a program, with its missing pixels marked."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmsr.formats.inputs import stored_thermal
from mmsr.formats.source import with_fill_masked
from mmsr.formats.thermal import ThermalPicture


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
    picture = stored_thermal(Path(path), upright)
    values, valid = picture.values, picture.valid
    source = with_fill_masked(picture.as_cube(Path(path)))
    if source.no_data is not None:
        picture = replace(picture, no_data=source.no_data, notes=source.notes)
        valid = ~source.missing(source.read()[0]) & (True if valid is None else valid)
    if valid is None or valid.all():
        return picture
    values = np.where(valid, values, np.nan) if values.dtype.kind == "f" else values
    return replace(picture, values=values, valid=valid)
