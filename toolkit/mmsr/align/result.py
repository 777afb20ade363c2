"""What a run of `align` found, as it is printed, reported and kept in `pairs.h5`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from mmsr.align.tracking.timeline import Clock
from mmsr.session import Session

if TYPE_CHECKING:
    from mmsr.align.outcome import SegmentOutcome


@dataclass(frozen=True)
class Verdict:
    """What the pairs' edges show.

    `error_px` is the median estimate over every rendered pair, kept or dropped, and `offset_px`
    the same before they were corrected.
    """

    grade: Literal["good", "doubtful", "bad"]
    summary: str
    cause: str = ""
    error_px: float | None = None
    offset_px: float | None = None


class AlignResult(BaseModel):
    """One aligned session.

    Attributes:
        written: false if the output was already up to date.
        unchecked: how many of the pairs have too few edges to be checked.
        dropped: how many thermal frames gave no pair, by reason.
        clocks: the offsets that the motion showed, as added to each camera's timestamps.
        notes: what else happened in the recording, in sentences.
    """

    scene: str
    output: Path = Path()
    written: bool = True
    pairs: int
    thermal_frames: int
    verdict: Verdict
    dropped: dict[str, int]
    clocks: dict[str, Clock]
    notes: list[str]
    unchecked: int = 0


def summarise(
    session: Session, scene: str, segments: Sequence[SegmentOutcome], verdict: Verdict
) -> AlignResult:
    """Gather the segments' outcomes."""
    frames = [frame for segment in segments for frame in segment.frames]
    dropped = Counter(str(frame.dropped) for frame in frames if frame.dropped)
    clocks = {n: c for n, c in segments[-1].clocks.items() if c.measured}
    return AlignResult(
        scene=scene,
        pairs=len(frames) - dropped.total(),
        thermal_frames=len(session.streams["thermal"]),
        verdict=verdict,
        dropped=dict(dropped),
        clocks=clocks,
        unchecked=sum(not frame.dropped and frame.error_px is None for frame in frames),
        notes=_clock_notes(segments, clocks) + _recording_notes(session, segments),
    )


def _clock_notes(segments: Sequence[SegmentOutcome], clocks: dict[str, Clock]) -> list[str]:
    notes = [
        f"The {name} timestamps are {abs(clock.offset_s) * 1e3:.1f} ± {clock.sigma_s * 1e3:.1f} ms "
        f"{'late' if clock.offset_s < 0 else 'early'} against depth; this was corrected."
        for name, clock in clocks.items()
        if abs(clock.offset_s) > max(0.003, 3 * clock.sigma_s)
    ]
    if segments[-1].clocks and "thermal" not in clocks:
        notes.append("The motion was too even to show the thermal clock's offset.")
    return notes


def _recording_notes(session: Session, segments: Sequence[SegmentOutcome]) -> list[str]:
    notes = []
    start_s = min(stream.times_s[0] for stream in session.streams.values())
    resumed = [s.trajectory[0] for s in segments if s.trajectory and not s.continues][1:]
    if resumed:
        times = _some([f"{float(line.split()[0]) - start_s:.1f} s" for line in resumed])
        notes.append(f"Tracking was lost, and began anew at {times}.")
    jumps = [
        f"{step:+.2f} K at {time_s - start_s:.1f} s"
        for segment in segments
        for time_s, step in segment.level_jumps
    ]
    if jumps:
        notes.append(f"The thermal level jumped by {_some(jumps)}. Values are kept as recorded.")
    if not session.stills:
        gaps = [f"{n} {name}" for name, s in session.streams.items() if (n := s.missing_frames())]
        if gaps:
            notes.append(f"The timestamps have gaps for {', '.join(gaps)} frames.")
    if damaged := sorted({name for segment in segments for name in segment.damaged}):
        notes.append(f"Skipped as damaged: {_some(damaged)}.")
    return notes


def _some(items: Sequence[str]) -> str:
    return ", ".join(items[:5]) + (f" and {len(items) - 5} more" if len(items) > 5 else "")
