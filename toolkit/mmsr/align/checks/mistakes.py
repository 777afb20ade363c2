"""The cause of pairs that are far off: the usual mistake whose undoing makes their edges meet."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import cv2
import numpy as np

from mmsr.align.checks.outlines import Seams
from mmsr.align.checks.screening import mostly_by_outlines
from mmsr.align.checks.thumbnails import Thumbnail, outline_picture
from mmsr.align.outcome import FrameOutcome
from mmsr.align.rendering.depth_map import DepthMap
from mmsr.formats.images import DamagedPictureError
from mmsr.rig import Rig
from mmsr.rig.pose import invert
from mmsr.session import Session

_SHOTS = 3
_LEAST, _CLEARLY = 0.1, 1.15
_SEAMS_MEET = 6.3
"""The mean significance of a few shots' seams at their best shifts. Chance reaches about 5."""
_SEAM_STEP = 0.015
"""Between the zooms, and the rotations in radians, at which seams are looked for."""
_FLIPS = {1: "mirrored", 0: "mirrored top to bottom", -1: "turned by 180°"}
_File = tuple[int, int | None]
"""A frame's index, and how to flip it."""


@dataclass(frozen=True)
class _Hypothesis:
    """A rig and a reading of the files. `late` counts shots, and `flip` is `cv2.flip`'s code."""

    cause: str
    rig: Rig
    depth_factor: float = 1.0
    thermal_zoom: float = 1.0
    depth_zoom: float = 1.0
    shift_px: tuple[float, float] = (0.0, 0.0)
    stream: str = ""
    late: int = 0
    flip: int | None = None


def find_mistake(
    session: Session, frames: Sequence[FrameOutcome], tracked: bool, lenses: bool = True
) -> str | None:
    """Try each usual mistake on a few frames, and word the one that fits better than a shift.

    Without `lenses`, a wrong focal length counts as no mistake.
    """
    shots, trials = (
        _Shots(session, frames),
        [t for t in _trials(session, tracked) if t.stream != "depth" or t.late],
    )
    if outlines := mostly_by_outlines(frames):
        # Outlines alone cannot tell a mistake in depth from one in the thermal camera. Seams can.
        score, shift_rad = shots.seams(_Hypothesis("", session.rig), 1.0, 0.0)
        in_place = score > _SEAMS_MEET and shift_rad < _SEAM_STEP / 2
        if not in_place and (cause := find_depth_mistake(session, frames, tracked)):
            return cause
        trials = [trial for trial in trials if trial.stream != "depth"]
    scores = [shots.agreement(trial, outlines) for trial in trials]
    x, y = np.median([s[2:] for frame in frames for s in frame.shifts] or [[0, 0]], axis=0)
    shifted = (_Hypothesis("", session.rig, shift_px=shift) for shift in ((0, 0), (x, y)))
    plain = max(shots.agreement(trial, outlines) for trial in shifted)
    if max(scores) > max(_LEAST, _CLEARLY * plain):
        # Mistakes can mimic each other between two cameras; depth's outlines tell them apart.
        close = [t for t, score in zip(trials, scores, strict=True) if score > 0.9 * max(scores)]
        best = max(close, key=lambda t: shots.agreement(t) + shots.agreement(t, True))
        return best.cause if lenses or best.thermal_zoom == 1 else None
    if np.allclose(session.rig.transform("thermal", session.rig.reference), np.eye(4)) and (
        session.rig.reference != "thermal"
    ):
        return (
            f"cameras.thermal.from_reference in {session.rig_file} is the identity, as if two "
            "cameras were in one place. Run `mmsr calibrate`, and pass the result with --rig."
        )
    return None


def find_depth_mistake(
    session: Session, frames: Sequence[FrameOutcome], tracked: bool
) -> str | None:
    """Word a mistake in depth alone, if its undoing puts depth's outlines on the thermal edges.

    Such a mistake leaves the far edges in place, so the pairs' own estimates can miss it.
    """
    if not frames:
        return None
    shots = _Shots(session, frames)
    trials = [trial for trial in _trials(session, tracked) if trial.stream == "depth"]
    plain, *scores = (
        shots.agreement(t, outlines=True) for t in (_Hypothesis("", session.rig), *trials)
    )
    return trials[int(np.argmax(scores))].cause if max(scores) > max(_LEAST, 1.5 * plain) else None


def find_colour_mistake(
    session: Session, frames: Sequence[FrameOutcome], tracked: bool, limit_px: float
) -> str | None:
    """Word a mistake in the colour camera alone, if its undoing puts the seams on depth's outlines.

    Pairs that were measured by those outlines can miss it, since the thermal edges still meet them.
    """
    if not mostly_by_outlines(frames):
        return None
    shots, thermal = _Shots(session, frames), session.rig.camera("thermal")
    plain = _Hypothesis(
        f"The colour pictures do not lie on depth's outlines where {session.rig_file} puts them. "
        "Check the lens and from_reference of cameras.visible, or calibrate again.",
        session.rig,
    )
    # Seams that were found in place rule out all but a small zoom or rotation.
    found = 2 * sum(frame.error_px is not None for frame in frames) > len(frames)
    zooms, turns = (4, 4) if found else (46, 12)
    trials = [
        *((plain, math.exp(_SEAM_STEP * step), 0.0) for step in range(-zooms, zooms + 1)),
        *((plain, 1.0, _SEAM_STEP * step) for step in range(-turns, turns + 1) if step),
        *((trial, 1.0, 0.0) for trial in _trials(session, False) if trial.stream == "visible"),
    ]
    matches = [shots.seams(*trial) for trial in trials]
    best = int(np.argmax([score for score, _ in matches]))
    (trial, zoom, turn), (score, shift_rad) = trials[best], matches[best]
    # On a moving rig the frames of one moment are a little apart, so the pairs' own shifts count.
    shift_px = 0 if tracked and found else shift_rad * thermal.fx
    off_px = math.hypot(shift_px, math.hypot(zoom - 1, turn) * math.hypot(*thermal.size) / 3)
    return trial.cause if score > _SEAMS_MEET and (trial.stream or off_px > limit_px) else None


def _trials(session: Session, tracked: bool) -> Iterator[_Hypothesis]:
    rig, file = session.rig, session.rig_file
    poses = {name: rig.transform(name, rig.reference) for name in session.streams}
    placed = sorted(poses.keys() - {rig.reference})
    for names in [[name] for name in placed] + [placed] * (len(placed) > 1):
        keys = " and ".join(f"cameras.{name}.from_reference" for name in names)
        yield _Hypothesis(
            f"The edges meet with the inverse of {keys} in {file}. Write that there"
            + (", or swap the two if they were swapped." if len(names) > 1 else "."),
            _with_poses(rig, {name: invert(poses[name]) for name in names}),
        )
    if len(placed) == 2:
        yield _Hypothesis(
            f"The from_reference of {' and of '.join(placed)} seem swapped in {file}. Swap them.",
            _with_poses(rig, dict(zip(placed, map(poses.__getitem__, placed[::-1]), strict=True))),
        )
    for zoom in 2 ** (np.r_[-20:0, 1:21] / 20):
        yield _Hypothesis(
            f"A focal length in {file} seems wrong: the edges meet with the thermal one about "
            f"{zoom:.2f} times as long, or the visible one {1 / zoom:.2f} times. Calibrate again "
            "at these picture sizes, and pass the result with --rig.",
            rig,
            thermal_zoom=zoom,
        )
    if "depth" in session.streams:
        own, unit = session.folder / "rig.yaml", rig.cameras["depth"].metres_per_count or 0
        for factor in (0.1, 0.125, 0.2, 0.25, 0.5, 0.8, 1.25, 2, 4, 5, 8, 10):
            yield _Hypothesis(
                "The depth unit seems wrong: the edges meet with cameras.depth.metres_per_count: "
                f"{unit * factor:g} in {own if own.exists() else file}. Set that or, if the unit "
                "is right, calibrate again with the board's true pitch.",
                rig,
                depth_factor=factor,
            )
        for name, factor in product(placed, (0.001, 0.01, 0.1, 0.8, 1.25, 10, 100, 1000)):
            moved = poses[name].copy()
            moved[:3, 3] *= factor
            yield _Hypothesis(
                f"The translation of cameras.{name}.from_reference in {file} seems wrong: the "
                f"edges meet with it about {factor:g} times as long. Give it in metres, or "
                "calibrate again.",
                _with_poses(rig, {name: moved}),
            )
        for zoom in 2 ** (np.r_[-12:-1, 2:13] / 12):
            yield _Hypothesis(
                f"cameras.depth.fx and fy in {file} seem wrong: its outlines fit with them about "
                f"{zoom:.2g} times as long. Take them from the device, at this picture size.",
                rig,
                depth_zoom=zoom,
                stream="depth",
            )
    for stream in session.streams:
        for flip, how in _FLIPS.items() if not tracked else ():  # tracking shows these itself
            cause = f"The {stream} pictures seem {how}. Undo that, or calibrate with them so."
            yield _Hypothesis(cause, rig, stream=stream, flip=flip)
        for late, which in ((1, "next"), (-1, "previous")) if session.stills else ():
            cause = (
                f"The names in {stream}/ seem off by one: each shot's {stream} picture has the "
                f"{which} shot's name. Rename them, so that files of one stem are one shot."
            )
            yield _Hypothesis(cause, rig, stream=stream, late=late)


def _with_poses(rig: Rig, poses: dict[str, np.ndarray]) -> Rig:
    moved = {
        name: rig.cameras[name].model_copy(update={"from_reference": pose.tolist()})
        for name, pose in poses.items()
    }
    return rig.model_copy(update={"cameras": rig.cameras | moved})


class _Shots:
    """A few thermal frames with the other streams' frames of their moments, each read once."""

    def __init__(self, session: Session, frames: Sequence[FrameOutcome]) -> None:
        places = np.unique(((np.arange(_SHOTS) + 0.5) * len(frames) / _SHOTS).astype(int))
        self._session, self._frames = session, [frames[place].index for place in places]
        self._thumbnail, self._depth = cache(self._read_thumbnail), cache(self._read_depth)
        self._seams = cache(self._read_seams)

    def agreement(self, trial: _Hypothesis, outlines: bool = False) -> float:
        """The mean agreement of the thermal edges with the guide's, or with depth's `outlines`."""
        scores = []
        for files in self._files(trial):
            with suppress(DamagedPictureError):
                depth = self._depth(files["depth"]) if "depth" in files else None
                small = self._thumbnail(files["thermal"], files["visible"])
                scores.append(_agreement(small, depth, trial, outlines))
        return float(np.mean(scores or [0]))

    def seams(self, trial: _Hypothesis, zoom: float, turn_rad: float) -> tuple[float, float]:
        """How well the seams meet depth's outlines at their best shift, and its length in radians.

        The outlines are first zoomed and rotated about the colour camera's axis.
        """
        matches = []
        for files in self._files(trial):
            with suppress(DamagedPictureError):
                seams, inverse = self._seams(files["visible"], files["depth"])
                camera = seams.camera
                move = cv2.getRotationMatrix2D((camera.cx, camera.cy), math.degrees(turn_rad), zoom)
                moved = cv2.warpAffine(inverse, move, camera.size, borderMode=cv2.BORDER_REPLICATE)
                scores = seams.scores(moved)
                matches.append((scores.max(), seams.peak_rad(scores, scores.argmax())))
        significances, shifts_rad = np.transpose(matches or [(0, 0)])
        return float(significances.mean()), float(np.median(shifts_rad))

    def _has_shot(self, stream: str, frame: int, late: int) -> bool:
        streams = self._session.streams
        return bool(streams["thermal"].times_s[frame] + late in streams[stream].times_s)

    def _files(self, trial: _Hypothesis) -> Iterator[dict[str, _File]]:
        """Each shot's file of every stream, as the trial reads them."""
        session, thermal_s = self._session, self._session.streams["thermal"].times_s
        for frame in self._frames:
            if trial.late and not self._has_shot(trial.stream, frame, trial.late):
                continue
            files = {}
            for name, stream in session.streams.items():
                own = name == trial.stream
                time_s = thermal_s[frame] + session.offset_s("thermal", name) + trial.late * own
                files[name] = stream.nearest(time_s), trial.flip if own else None
            yield files

    def _read_seams(self, visible: _File, depth: _File) -> tuple[Seams, np.ndarray]:
        rig, colour = self._session.rig, _flipped(self._session.visible(visible[0]), visible[1])
        seams = Seams.of(colour, rig.camera("visible"))
        inverse = self._depth(depth).seen_from(seams.camera, rig.transform("depth", "visible"))
        return seams, outline_picture(inverse)

    def _read_thumbnail(self, thermal: _File, visible: _File) -> Thumbnail:
        session, rig = self._session, self._session.rig
        values = _flipped(session.thermal(thermal[0]).values, thermal[1])
        colour = _flipped(session.visible(visible[0]), visible[1])
        return Thumbnail.of(values, rig.camera("thermal"), colour, rig.camera("visible"))

    def _read_depth(self, depth: _File) -> DepthMap:
        depth_m = _flipped(self._session.depth_m(depth[0]), depth[1])
        return DepthMap.of(depth_m, self._session.rig.camera("depth"))


def _flipped(picture: np.ndarray, flip: int | None) -> np.ndarray:
    return picture if flip is None else cv2.flip(picture, flip)


def _agreement(
    small: Thumbnail, depth: DepthMap | None, trial: _Hypothesis, outlines: bool
) -> float:
    own, zoom = small.thermal, trial.thermal_zoom
    x, y = np.multiply(trial.shift_px, own.fx / trial.rig.camera("thermal").fx).tolist()
    own = replace(own, fx=own.fx * zoom, fy=own.fy * zoom, cx=own.cx - x, cy=own.cy - y)
    small = replace(small, thermal=own)
    mount = trial.rig.transform("visible", "thermal")
    if depth is None and outlines:
        return 0.0
    if depth is None:
        return max(small.agreement(mount, small.plane(1 / c)) for c in np.linspace(0.1, 2.5, 13))
    own, zoom = depth.camera, trial.depth_zoom
    own = replace(own, fx=own.fx * zoom, fy=own.fy * zoom)
    depth = DepthMap(own, depth.inverse / np.float32(trial.depth_factor))
    inverse = depth.seen_from(small.thermal, trial.rig.transform("depth", "thermal"))
    return small.outline_agreement(inverse) if outlines else small.agreement(mount, inverse)
