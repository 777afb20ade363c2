"""The verdict on a recording, and the likely cause when its pairs are off."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mmsr.align.outcome import EXPLANATIONS, REMEDIES, FrameOutcome, SegmentOutcome
from mmsr.rig import Camera


@dataclass(frozen=True)
class Verdict:
    """`error_px` is the median estimate over every rendered pair, kept or dropped."""

    grade: Literal["good", "doubtful", "bad"]
    summary: str
    cause: str = ""
    error_px: float | None = None


def judge(
    segments: Sequence[SegmentOutcome], camera: Camera, limit_px: float, approximate: bool
) -> Verdict:
    """Weigh all the frames of a recording. `approximate` pairs were made by one homography."""
    frames = [frame for segment in segments for frame in segment.frames]
    verdict = _judge_frames(frames, camera, limit_px, approximate)
    rendered = [own for own in segments if any(f.valid_share is not None for f in own.frames)]
    conflicts = Counter(name for segment in rendered for name in segment.conflicts)
    for name, count in conflicts.most_common(1):
        if verdict.grade != "good" and 2 * count > len(rendered):
            return replace(
                verdict,
                cause=f"The {name} pictures move otherwise than the depth camera. Check that they "
                "are not mirrored or turned, and that their clock is within 0.3 s of the depth "
                f"camera's, or set cameras.{name}.time_offset_s in rig.yaml.",
            )
    return verdict


def _judge_frames(
    outcomes: Sequence[FrameOutcome], camera: Camera, limit_px: float, approximate: bool
) -> Verdict:
    errors = [outcome.error_px for outcome in outcomes if outcome.error_px is not None]
    error = float(np.median(errors)) if errors else None
    reasons = Counter(outcome.dropped for outcome in outcomes if outcome.dropped)
    good_px = max(1.0, camera.size[0] / 500)
    kept = len(outcomes) - reasons.total()
    if error is not None and not approximate and error > min(limit_px, good_px):
        how = "off" if error > limit_px else "a little off"
        summary = f"The pairs are {how}: their edges lie about {error:.1f} px apart."
        cause = _likely_cause(outcomes, camera)
        return Verdict("bad" if error > limit_px else "doubtful", summary, cause, error)
    if not kept:
        cause = "".join(
            f"Mostly, {EXPLANATIONS[reason]}. {REMEDIES.get(reason, '')}".strip()
            for reason, _ in reasons.most_common(1)
        )
        return Verdict("bad", "No frame gave a pair.", cause, error)
    if approximate:
        return Verdict(
            "doubtful",
            "The pairs are approximate"
            + (f": their edges lie about {error:.1f} px apart." if error is not None else "."),
            "One homography is right only for one distance, and for a rig that stands still.",
            error,
        )
    if error is None or len(errors) < 0.3 * kept:
        return Verdict(
            "doubtful",
            "The pairs could not be checked.",
            "The two pictures share too few edges. Include things that are both warm and visible. "
            "If there are some, the calibration or the depth unit is far off: see the report.",
            error,
        )
    return Verdict(
        "good", f"The pairs are aligned: their edges lie about {error:.1f} px apart.", "", error
    )


def _likely_cause(outcomes: Sequence[FrameOutcome], camera: Camera) -> str:
    """Name the fault whose pattern of shifts explains most of what was measured."""
    rows = np.array([[*s, *outcome.velocity_px_s] for outcome in outcomes for s in outcome.shifts])
    x, y = (rows[:, 0] - camera.cx) / camera.fx, (rows[:, 1] - camera.cy) / camera.fy
    shifts = rows[:, 2:4]
    turning = np.array([[-x * y, 1 + x * x, -y], [-1 - y * y, x * y, x]]).transpose(2, 0, 1)
    turn, after_turn = _explain(turning * np.array([[camera.fx], [camera.fy]]), shifts)
    delay, after_delay = _explain(rows[:, 4:, None], shifts)
    zoom, after_zoom = _explain((rows[:, :2] - [camera.cx, camera.cy])[..., None], shifts)
    best = min(after_turn, after_delay, after_zoom)
    if best > 0.6 * np.median(np.hypot(*shifts.T)):
        return (
            "No single fault explains it. The calibration may be too coarse, the depth unit wrong, "
            "or the rig too fast for a rolling shutter. Calibrate again and move slowly."
        )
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
