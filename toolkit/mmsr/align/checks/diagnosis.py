"""The verdict on a recording, and the likely cause when its pairs are off."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mmsr.align.checks.mistakes import find_depth_mistake, find_mistake
from mmsr.align.checks.screening import Limits, drop_unconfirmed, has_common_fault, mostly_unrelated
from mmsr.align.outcome import EXPLANATIONS, REMEDIES, FrameOutcome, SegmentOutcome
from mmsr.align.settings import AlignSettings
from mmsr.rig import Camera
from mmsr.session import Session

_NO_SINGLE_FAULT = (
    "No single fault explains it. The calibration may be too coarse, the depth unit wrong, or the "
    "rig too fast for a rolling shutter. Calibrate again and move slowly."
)


@dataclass(frozen=True)
class Verdict:
    """`error_px` is the median estimate over every rendered pair, kept or dropped."""

    grade: Literal["good", "doubtful", "bad"]
    summary: str
    cause: str = ""
    error_px: float | None = None


def screen(
    session: Session,
    settings: AlignSettings,
    segments: Sequence[SegmentOutcome],
    through_depth: bool,
    tracked: bool,
) -> Verdict:
    """Drop the pairs that passed alone but share a fault with the rest, and give the verdict."""
    frames = [frame for segment in segments for frame in segment.frames]
    limits = Limits.of(session.rig.camera("thermal"), settings)
    if faulty := has_common_fault(frames, limits, flat=not through_depth):
        drop_unconfirmed(frames, limits, flat=not through_depth)
    kept = [frame for frame in frames if not frame.dropped]
    checks_depth = through_depth and not limits.lifted
    if checks_depth and (cause := find_depth_mistake(session, kept, tracked)):
        for frame in kept:
            frame.dropped = "misaligned"
        return Verdict("bad", "The pairs are off: their depth does not fit the pictures.", cause)
    return _judge(session, segments, limits, faulty, flat=not through_depth)


def _judge(
    session: Session, segments: Sequence[SegmentOutcome], limits: Limits, faulty: bool, flat: bool
) -> Verdict:
    """Weigh all the frames of a recording, once it is settled which are kept.

    `faulty` says that they have a common fault, and `flat` that one homography made each pair.
    """
    frames = [frame for segment in segments for frame in segment.frames]
    errors = [frame.error_px for frame in frames if frame.error_px is not None]
    error = float(np.median(errors)) if errors else None
    kept = [frame for frame in frames if not frame.dropped]
    if faulty:
        summary = f"{'Many' if kept else 'The'} pairs are off: {_how_far(frames, limits)}."
        cause = _cause_of_fault(session, segments, limits, flat)
        return Verdict("doubtful" if kept else "bad", summary, cause, error)
    if not kept:
        cause = _conflict(segments) or _why_none(frames, limits)
        return Verdict("bad", "No frame gave a pair.", cause, error)
    own = [frame.error_px for frame in kept if frame.error_px is not None]
    if len(own) < 0.3 * len(kept):
        cause = _conflict(segments) or (
            f"{len(kept) - len(own)} have too few edges, and are marked unchecked. Include things "
            "that are both warm and visible."
        )
        how = "are approximate, and could" if flat else "could"
        return Verdict("doubtful", f"The pairs {how} not be checked.", cause, error)
    apart = f"their edges lie about {np.median(own):.1f} px apart"
    if flat:
        cause = "One homography is right only for one distance, and for a rig that stands still."
        return Verdict("doubtful", f"The pairs are approximate: {apart}.", cause, error)
    camera = session.rig.camera("thermal")
    if np.median(own) > max(1.0, camera.size[0] / 500):
        cause = _conflict(segments) or _fitted_cause(frames, camera) or _NO_SINGLE_FAULT
        return Verdict("doubtful", f"The pairs are a little off: {apart}.", cause, error)
    return Verdict("good", f"The pairs are aligned: {apart}.", "", error)


def _how_far(frames: Sequence[FrameOutcome], limits: Limits) -> str:
    if mostly_unrelated(frames):
        return "both pictures have edges, and they do not meet"
    error = np.median([frame.error_px for frame in frames if frame.error_px is not None])
    if error > limits.rig_px:
        return f"their edges lie about {error:.1f} px apart"
    return f"many of their edges lie over {limits.rig_px:.1f} px apart"


def _why_none(frames: Sequence[FrameOutcome], limits: Limits) -> str:
    for reason, _ in Counter(frame.dropped for frame in frames if frame.dropped).most_common(1):
        remedy = REMEDIES.get(reason, "")
        if reason == "misaligned" and (errors := [f.error_px for f in frames if f.error_px]):
            remedy = (
                f"The best pair is {min(errors):.2f} px off. Raise --max-error from "
                f"{limits.pair_px:.3g}, or calibrate again."
            )
        return f"Mostly, {EXPLANATIONS[reason]}. {remedy}".strip()
    return ""


def _conflict(segments: Sequence[SegmentOutcome]) -> str | None:
    rendered = [own for own in segments if any(f.valid_share is not None for f in own.frames)]
    conflicts = Counter(name for segment in rendered for name in segment.conflicts)
    for name, count in conflicts.most_common(1):
        if 2 * count > len(rendered):
            return (
                f"The {name} pictures move otherwise than the depth camera. Check that they "
                "are not mirrored or turned, and that their clock is within 0.3 s of the depth "
                f"camera's, or set cameras.{name}.time_offset_s in rig.yaml."
            )
    return None


def _cause_of_fault(
    session: Session, segments: Sequence[SegmentOutcome], limits: Limits, flat: bool
) -> str:
    frames = [frame for segment in segments for frame in segment.frames]
    unrelated, tracked = mostly_unrelated(frames), not (flat or session.stills)
    fitted = None if unrelated else _fitted_cause(frames, session.rig.camera("thermal"))
    checked = [frame for frame in frames if limits.distance_px(frame) is not None]
    mistake = find_mistake(session, checked, tracked)
    if not (mistake or flat):
        mistake = find_depth_mistake(session, checked, tracked)
    if cause := mistake or _conflict(segments) or fitted:
        return cause
    if unrelated:
        return (
            f"Check that {session.rig_file} is this rig's, with its units, and that the streams "
            "show the same moments; or calibrate again. If all is right and the scene's heat and "
            f"colours share no edge, --max-error {limits.width_px} keeps the pairs, unchecked."
        )
    if flat:
        tiles_px = [math.hypot(*shift[2:]) for frame in frames for shift in frame.shifts]
        return (
            "One homography is right only for one distance, and for a rig that stands still. "
            f"Align through depth, or accept that with --max-error {math.ceil(max(tiles_px))}."
        )
    return _NO_SINGLE_FAULT


def _fitted_cause(outcomes: Sequence[FrameOutcome], camera: Camera) -> str | None:
    """Name the fault whose pattern of shifts explains most of what was measured, if one does."""
    rows = np.array([[*s, *outcome.velocity_px_s] for outcome in outcomes for s in outcome.shifts])
    x, y = (rows[:, 0] - camera.cx) / camera.fx, (rows[:, 1] - camera.cy) / camera.fy
    shifts = rows[:, 2:4]
    turning = np.array([[-x * y, 1 + x * x, -y], [-1 - y * y, x * y, x]]).transpose(2, 0, 1)
    turn, after_turn = _explain(turning * np.array([[camera.fx], [camera.fy]]), shifts)
    delay, after_delay = _explain(rows[:, 4:, None], shifts)
    zoom, after_zoom = _explain((rows[:, :2] - [camera.cx, camera.cy])[..., None], shifts)
    best = min(after_turn, after_delay, after_zoom)
    if best > 0.6 * np.median(np.hypot(*shifts.T)):
        return None
    if best == after_turn:
        return (
            "The rig seems knocked out of calibration: the thermal camera points "
            f"{math.degrees(np.linalg.norm(turn)):.2f}° from where rig.yaml says. "
            "Calibrate again, and pass the result with --rig."
        )
    if best == after_delay:
        return (
            f"The error follows the motion, as if the thermal clock were {abs(delay[0]) * 1e3:.0f} "
            "ms off. Pan to and fro, so that the offset can be measured."
        )
    return (
        f"A focal length in rig.yaml seems {abs(zoom[0]):.1%} off, as after refocusing. "
        "Calibrate again, and pass the result with --rig."
    )


def _explain(effects: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, float]:
    """The robust fit of N×2×K effects to N×2 shifts, and the median shift that it leaves."""
    weights = np.ones((len(shifts), 1))
    for _ in range(5):
        design = (effects * weights[..., None]).reshape(-1, effects.shape[2])
        amounts = np.linalg.lstsq(design, (shifts * weights).ravel())[0]
        left = np.linalg.norm(shifts - effects @ amounts, axis=1, keepdims=True)
        weights = 1 / np.hypot(left, np.median(left) + 1e-6)
    return amounts, float(np.median(left))
