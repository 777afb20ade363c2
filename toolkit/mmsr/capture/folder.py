"""A new session on disk: its `rig.yaml` and its logs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from mmsr import __version__
from mmsr.capture.monitor import Counts
from mmsr.capture.source import CameraError, Description
from mmsr.errors import InputError, OutputError
from mmsr.outputs.atomic import write_text
from mmsr.rig import Rig, Sensor
from mmsr.session.layout import CAPTURE_LOG


def refuse_used(folder: Path) -> None:
    """A recording cannot be made again, so nothing ever replaces one."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise OutputError(f"{folder}: is not an empty folder, and is left alone. Name a new one.")


def session_rig(descriptions: Sequence[Description], rig_file: Path | None) -> Rig:
    """What the devices know or, given a calibration, that with the devices' present units."""
    cameras: dict[str, Sensor] = {}
    for description in descriptions:
        if twice := cameras.keys() & description.cameras.keys():
            raise CameraError(
                f"{description.name}: is a second {min(twice)} camera. Unplug one, or name the "
                "one to use in a preset (--preset FILE)."
            )
        cameras |= description.cameras
    rig = Rig(
        reference=next(name for name in ("depth", "visible", "thermal") if name in cameras),
        simulated=any(description.simulated for description in descriptions),
        cameras=cameras,
    )
    if rig_file is None:
        return rig
    calibrated = Rig.load(rig_file)
    for name, sensor in cameras.items():
        if name not in calibrated.cameras:
            raise InputError(f"{rig_file}: has no cameras.{name}. Calibrate all cameras together.")
        if calibrated.cameras[name].size != sensor.size:
            raise InputError(
                f"{rig_file}: cameras.{name}.size is {list(calibrated.cameras[name].size)}, but "
                f"the camera delivers {list(sensor.size)}. Use the rig calibrated at this size."
            )
    return calibrated.with_units_of(rig)


def write_log(
    folder: Path,
    descriptions: Sequence[Description],
    stills: bool,
    counts: Mapping[str, Counts] | None = None,
    failure: str | None = None,
) -> None:
    """Write `capture.json`: without `counts` at the start, and with them at the end."""
    log = {
        "mmsr_version": __version__,
        "stills": stills,
        "devices": [
            {"name": own.name, "streams": list(own.cameras), "settings": dict(own.settings)}
            for own in descriptions
        ],
        "streams": {name: asdict(own) for name, own in counts.items()} if counts else None,
        "failure": failure,
    }
    write_text(folder / CAPTURE_LOG, json.dumps(log, indent=2, default=str) + "\n")
