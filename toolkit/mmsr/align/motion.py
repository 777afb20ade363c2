"""The rig's motion through one segment: track, link the pictures, adjust."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmsr.align.adjustment import Adjustment, adjust
from mmsr.align.frames import Frames
from mmsr.align.links import Link, link_pictures
from mmsr.align.settings import AlignSettings
from mmsr.align.timeline import Clock, Timeline
from mmsr.align.tracking import Track


@dataclass(frozen=True)
class Motion:
    """A segment's adjusted timeline, and the links that it rests on."""

    adjustment: Adjustment
    links: Sequence[Link]


def estimate_motion(
    frames: Frames,
    track: Track,
    clocks: dict[str, Clock],
    steady_stamps_s: dict[str, np.ndarray],
    settings: AlignSettings,
) -> Motion:
    """Refine a track with the motion that each picture stream shows, and find their clocks.

    `steady_stamps_s`, the timestamps without jitter, are used if the motion fits them better.
    """
    session = frames.session
    stamps_s = {name: stream.times_s for name, stream in session.streams.items()}
    timeline = Timeline(
        session.rig, stamps_s, clocks, np.array(track.indices), np.array(track.poses)
    )
    jitters = any(np.std(stamps_s[name] - steady_stamps_s[name]) > 1e-4 for name in stamps_s)
    used = {"thermal": settings.thermal_term, "visible": settings.visible_term}
    links: dict[str, list[Link]] = {"depth": track.links}
    stale = [name for name in clocks if used[name]]
    for attempt in range(3):
        links |= {name: link_pictures(frames, timeline, name, frames.pool) for name in stale}
        every = [link for own in links.values() for link in own]
        fitted = adjust(timeline, every, clocks)
        if jitters and attempt == 0:
            steady = adjust(replace(fitted.timeline, stamps_s=steady_stamps_s), every, clocks)
            fitted = min(fitted, steady, key=lambda adjustment: adjustment.cost)
        hidden = {n: clocks[n] for n, clock in fitted.timeline.clocks.items() if not clock.measured}
        if hidden:  # trust those timestamps, and leave the question open for the next segment
            pinned = {name: replace(clock, sigma_s=1e-6) for name, clock in hidden.items()}
            start = replace(fitted.timeline, clocks=fitted.timeline.clocks | pinned)
            fitted = adjust(start, every, clocks | pinned)
            reopened = replace(fitted.timeline, clocks=fitted.timeline.clocks | hidden)
            fitted = replace(fitted, timeline=reopened)
        # Marks take their depth from where the camera was thought to be, so a clock that has
        # moved calls for new links.
        before, timeline = timeline.clocks, fitted.timeline
        stale = [n for n in stale if abs(timeline.clocks[n].offset_s - before[n].offset_s) > 0.008]
        if not stale:
            break
    return Motion(fitted, every)
