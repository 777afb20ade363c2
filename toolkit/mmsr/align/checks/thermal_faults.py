"""Faults of a thermal stream that show only in comparison with neighbouring frames."""

from collections.abc import Sequence

import numpy as np

from mmsr.align.frames import Frames
from mmsr.align.tracking.links import Link
from mmsr.session import Session

_JUMP_K = 0.2


def blurred_frames(frames: Frames, thermal: Sequence[int]) -> set[int]:
    """The frames that are less than half as sharp as their neighbours, as after a jolt."""
    sharpness = [picture.sharpness for i in thermal if (picture := frames.picture("thermal", i))]
    return {
        index
        for place, index in enumerate(thermal)
        if sharpness[place] < 0.5 * np.median(sharpness[max(place - 4, 0) : place + 5])
    }


def level_jumps(session: Session, links: Sequence[Link], among: range) -> list[tuple[float, float]]:
    """The timestamp, and the size in kelvin, of each step in the level of the whole image."""
    thermal = [link for link in links if link.stream == "thermal"]
    scale = session.temperature_scale(session.thermal(thermal[0].a)) if thermal else None
    if scale is None:  # automatic gain moves the level all the time
        return []
    jumps, reference, level = [], -1, 0.0
    for link in thermal:
        step = scale.kelvin_per_count * (link.level_change - (level if link.b == reference else 0))
        if abs(step) > _JUMP_K and link.a in among:
            jumps.append((float(session.streams["thermal"].times_s[link.a]), step))
        reference, level = link.b, link.level_change
    return jumps
