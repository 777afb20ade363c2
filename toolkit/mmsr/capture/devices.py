"""Which cameras are attached, over every back end."""

from dataclasses import dataclass

from mmsr.capture.backends import NAMES, backend
from mmsr.capture.source import Device
from mmsr.errors import MissingDependencyError


@dataclass(frozen=True)
class Attached:
    """`missing` maps each back end that could not look to a message with its install command."""

    devices: list[Device]
    missing: dict[str, str]


def list_devices() -> Attached:
    """Ask every back end. GigE Vision cameras are found by a broadcast on each network."""
    devices, missing = [], {}
    for name in NAMES:
        try:
            devices += backend(name).devices()
        except MissingDependencyError as error:
            missing[name] = str(error)
    return Attached(devices, missing)
