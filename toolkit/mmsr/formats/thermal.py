"""A thermal picture from somebody's file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mmsr.errors import InputError
from mmsr.formats.georeference import Georeference
from mmsr.formats.source import Metadata

KELVIN_PER_DEGREE = {"K": 1.0, "C": 1.0, "F": 5 / 9}


class UndecodableError(InputError):
    """A kind of thermal file that is not read. A folder run lists it and goes on."""


@dataclass(frozen=True)
class EmbeddedPhoto:
    """The photo that a camera took with a thermal picture, and roughly where that lies in it.

    Attributes:
        real_to_ir: FLIR's Real2IR: how many times wider the photo's view is than the thermal one.
        offset_xy: from the photo's centre to the thermal view's, in the photo's pixels.
    """

    decode: Callable[[], np.ndarray] = field(repr=False)
    real_to_ir: float | None = None
    offset_xy: tuple[int, int] = (0, 0)

    @cached_property
    def rgb(self) -> np.ndarray:
        """h×w×3 uint8, turned as the thermal picture is. Raises `InputError` if it is damaged."""
        return self.decode()


@dataclass(frozen=True)
class ThermalPicture:
    """H×W `values` in the file's own type and unit.

    Attributes:
        tinted: the values are made from colours, as luma or as the levels of a palette.
        unit: `K`, `C` or `F`, if the file says that its values are temperatures.
        kelvin_per_count: the kelvin that a difference of 1 stands for, if the file says.
        uncalibrated: what the values are, such as `counts`, if they have no temperature scale.
        valid: H×W bool, false where the file marks a pixel as missing. None if it marks none.
        no_data: the value that it marks them by.
    """

    values: np.ndarray
    tinted: bool = False
    unit: str | None = None
    kelvin_per_count: float | None = None
    uncalibrated: str | None = None
    valid: np.ndarray | None = None
    no_data: float | None = None
    photo: EmbeddedPhoto | None = None
    georeference: Georeference | None = None
    metadata: Metadata = field(default_factory=Metadata)
