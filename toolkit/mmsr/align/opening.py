"""Opening a recording, with what becomes of its depth if the rig has no depth camera."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmsr.align.settings import AlignSettings
from mmsr.errors import InputError
from mmsr.formats.images import DamagedPictureError, read_picture
from mmsr.rig import Rig, Sensor
from mmsr.rig.description import RECORDING_KEYS
from mmsr.session import Session, open_session

_FRAMES = 8
_SHIFT_RAD, _ROUGH_RAD = np.radians([0.25, 1.2])
"""How far the outlines of registered depth may lie from the colour's: as a whole, and locally."""


def open_recording(
    folder: str | Path, rig_file: str | Path | None, settings: AlignSettings
) -> tuple[Session, list[str]]:
    """The session as it is to be aligned, and a note on anything that was assumed.

    Raises:
        InputError: as `open_session` does, or the depth is neither calibrated nor registered.
    """
    session = open_session(folder, rig_file=rig_file, stills=settings.stills, depth_camera=False)
    if not settings.depth or "depth" not in session.streams:
        if settings.registered_depth:
            raise InputError(f"{folder}: is aligned without depth. Leave out --registered-depth.")
        streams = {name: own for name, own in session.streams.items() if name != "depth"}
        return replace(session, streams=streams), []
    if session.rig.describes("depth") and not settings.registered_depth:
        return open_session(folder, rig_file=rig_file, stills=settings.stills), []
    registered = _as_registered(session)
    if registered is None and settings.registered_depth:
        raise InputError(
            f"{folder}: its depth and colour pictures differ in aspect ratio. "
            "Leave out --registered-depth."
        )
    if registered is None or not (settings.registered_depth or _outlines_meet(registered)):
        remedy = ", or --registered-depth if it is registered" if registered else ""
        raise InputError(
            f"{folder}: its depth does not seem registered to colour, and {session.rig_file} has "
            f"no depth camera. Pass --no-depth to align without depth{remedy}."
        )
    unit = registered.rig.cameras["depth"].metres_per_count
    return registered, [f"Depth is registered to colour, and was read as {unit:g} m a count."]


def _as_registered(session: Session) -> Session | None:
    """The session with its colour camera as the depth camera; None if their shapes differ."""
    rig, own = session.rig, session.folder / "rig.yaml"
    height, width = read_picture(session.streams["depth"].files[0]).shape[:2]
    camera = rig.camera("visible").scaled(width / rig.cameras["visible"].size[0])
    if camera.shape != (height, width):
        return None
    recorded = (Rig.load(own) if own.exists() else rig).cameras.get("depth")
    stated = recorded.model_dump(include=RECORDING_KEYS, exclude_none=True) if recorded else {}
    place = rig.transform("visible", rig.reference)
    depth = Sensor.of(camera, place, **{"metres_per_count": 0.001} | stated)
    return replace(session, rig=rig.model_copy(update={"cameras": rig.cameras | {"depth": depth}}))


def _outlines_meet(session: Session) -> bool:
    """Whether depth's outlines lie on the colour pictures' own.

    The best quarter of the frames decides, since a moving rig's two frames are taken a little
    apart, while two lenses are apart in every frame.
    """
    from mmsr.align.checks.outlines import Seams
    from mmsr.align.checks.thumbnails import outline_picture
    from mmsr.align.rendering.depth_map import DepthMap
    from mmsr.registration import refine

    depth, camera = session.streams["depth"], session.rig.camera("depth")
    shifts_rad, local_rad = [], []
    for index in np.unique(np.linspace(0, len(depth) - 1, _FRAMES).astype(int)).tolist():
        time_s = depth.times_s[index] + session.offset_s("depth", "visible")
        with suppress(DamagedPictureError):
            colour = session.visible(session.streams["visible"].nearest(time_s))
            measured = DepthMap.of(session.depth_m(index), camera)
            seams = Seams.of(colour, session.rig.camera("visible"))
            shift_rad = seams.offset_rad(measured.seen_from(seams.camera, np.eye(4)), _SHIFT_RAD)
            shifts_rad += [] if shift_rad is None else [shift_rad]
            offset_px = refine(outline_picture(measured.inverse), colour).offset_px
            local_rad += [] if offset_px is None else [offset_px / camera.fx]
    shift, local = np.percentile(shifts_rad or [np.pi], 25), np.percentile(local_rad or [0], 25)
    return bool(shift <= _SHIFT_RAD and local <= _ROUGH_RAD)
