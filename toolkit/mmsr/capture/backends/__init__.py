"""Real cameras. Each module has the two functions of `Backend`, and one name in `NAMES`."""

import importlib
from typing import Protocol, cast

from mmsr.capture.source import CameraOptions, Device, Source
from mmsr.errors import InputError

NAMES = ("realsense", "genicam", "usb")


class Backend(Protocol):
    """Both functions raise `MissingDependencyError`, with the install command, without their
    library."""

    def devices(self) -> list[Device]: ...

    def open_source(self, options: CameraOptions, *, infrared: bool = False) -> Source:
        """`infrared` adds a depth camera's `depth-ir` stream. Raises `CameraError`."""


def backend(name: str) -> Backend:
    """The module of a back end."""
    if name not in NAMES:
        raise InputError(f"backend: {name} is unknown. Choose from {', '.join(NAMES)}.")
    return cast(Backend, importlib.import_module(f"{__name__}.{name}"))
