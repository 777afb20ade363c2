"""Frame after frame against a key frame: Eq. 1 for the guess, Eq. 2 for the pose."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from mmsr.align.frames import DepthFrame, Frames, PictureFrame
from mmsr.align.settings import AlignSettings
from mmsr.align.tracking.keypoints import Keypoints, select_keypoints
from mmsr.align.tracking.links import Link, link_information
from mmsr.align.tracking.registration import Fit, ThermalView, register_frame
from mmsr.align.tracking.shift import pose_from_shift, thermal_shift
from mmsr.rig.pose import invert, pose_from_twist, transform, twist_from_pose, view_change

_KEY_EVERY_RAD = 0.14
_LONGEST_GAP_S = 0.35


@dataclass
class Track:
    """Depth frames with their poses, the first at the origin. `lost` says that it ended early."""

    indices: list[int] = field(default_factory=list)
    poses: list[np.ndarray] = field(default_factory=list)
    keys: list[int] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    lost: bool = False


@dataclass(frozen=True)
class _Moment:
    """A depth frame, and the usable thermal frame nearest to it, taken `lead_s` later."""

    index: int
    time_s: float
    depth: DepthFrame
    thermal: PictureFrame | None
    lead_s: float


@dataclass(frozen=True)
class _Key:
    moment: _Moment
    pose: np.ndarray
    keypoints: Keypoints | None
    key_from_points: np.ndarray


class Tracker:
    """Follows the depth camera through one segment."""

    def __init__(self, frames: Frames, settings: AlignSettings, thermal_offset_s: float) -> None:
        self._frames, self._settings, self._offset_s = frames, settings, thermal_offset_s
        self._depth, self._thermal = (frames.session.streams[s] for s in ("depth", "thermal"))
        self._thermal_from_depth = frames.session.rig.transform("thermal", "depth")
        self._longest_gap_s = max(_LONGEST_GAP_S, 2.5 * self._depth.period_s)
        self._thermal_period_s = self._thermal.period_s
        self._track = Track()
        self._velocity = np.zeros(6)

    def follow(self, indices: Iterable[int]) -> Track:
        """Track the frames, passing over empty and unmatched ones, until a gap grows too long."""
        track, last, key = self._track, None, None
        for index in indices:
            if last and self._depth.times_s[index] - last.time_s > self._longest_gap_s:
                track.lost = True
                break
            now = self._moment(index)
            if now is None:
                continue
            if last is None or key is None:
                self._append(now, np.eye(4))
                last, key = now, self._new_key(now)
                continue
            guess = track.poses[-1] @ pose_from_twist(self._velocity * (now.time_s - last.time_s))
            far = view_change(invert(key.pose) @ guess, now.depth.distance_m) > _KEY_EVERY_RAD
            if key.moment is not last and (far or (last.thermal and not key.moment.thermal)):
                key = self._new_key(last)
            fit = self._register(key, last, now, guess)
            if not fit.holds and key.moment is not last:
                key = self._new_key(last)
                fit = self._register(key, last, now, guess)
            if fit.holds:
                by_depth = pose_from_twist(fit.icp.step()) @ fit.key_from_frame
                information = link_information(fit.icp)
                track.links.append(Link("depth", key.moment.index, index, by_depth, information))
                self._append(now, key.pose @ fit.key_from_frame)
                last = now
        return track

    def _register(self, key: _Key, last: _Moment, now: _Moment, guess: np.ndarray) -> Fit:
        view = None
        if key.keypoints and now.thermal:
            view = ThermalView(key.keypoints, key.key_from_points, now.thermal, self._mount(now))
        to_key = invert(key.pose)
        fit = register_frame(key.moment.depth, now.depth, to_key @ guess, view)
        seed = self._seed(last, now, invert(self._track.poses[-1]) @ guess)
        if seed is None:
            return fit
        start = to_key @ self._track.poses[-1] @ seed
        seeded = register_frame(key.moment.depth, now.depth, start, view)
        # Where depth cannot tell the two apart, as on a bare wall, the thermal shift is right.
        merit, seeded_merit = (f.holds * f.agreement / f.icp.noise for f in (fit, seeded))
        return seeded if seeded_merit > 0.9 * merit else fit

    def _seed(self, last: _Moment, now: _Moment, expected: np.ndarray) -> np.ndarray | None:
        """Eq. 1's `last_from_now`, where it differs from the expected motion."""
        if not (self._settings.coarse_shift and last.thermal and now.thermal):
            return None
        elapsed_s = now.time_s - last.time_s
        if last.thermal is now.thermal:
            return None
        shift = thermal_shift(last.thermal.levels[-1], now.thermal.levels[-1])
        shift *= elapsed_s / (elapsed_s + now.lead_s - last.lead_s)
        camera, mount = now.thermal.cameras[-1], self._thermal_from_depth
        ahead = np.array([[0, 0, now.depth.distance_m]])
        moved = transform(mount @ invert(expected) @ invert(mount), ahead)
        if np.linalg.norm(camera.project(moved) - camera.project(ahead) - shift) < 2:
            return None
        return pose_from_shift(shift, camera, mount, last.depth, now.depth)

    def _moment(self, index: int) -> _Moment | None:
        depth, time_s = self._frames.depth(index), float(self._depth.times_s[index])
        if depth is None:
            return None
        nearest = self._thermal.nearest(time_s - self._offset_s)
        while self._frames.fault("thermal", nearest) == "repeated":
            nearest -= 1
        lead_s = self._thermal.times_s[nearest] + self._offset_s - time_s
        close = abs(lead_s) < max(self._thermal_period_s, 0.1)
        thermal = self._frames.picture("thermal", nearest) if close else None
        return _Moment(index, time_s, depth, thermal, lead_s)

    def _mount(self, moment: _Moment) -> np.ndarray:
        """The thermal camera at its own time, from the depth camera at the moment's."""
        return self._thermal_from_depth @ pose_from_twist(-self._velocity * moment.lead_s)

    def _new_key(self, moment: _Moment) -> _Key:
        """The last tracked frame becomes the key frame."""
        self._track.keys.append(moment.index)
        mount, keypoints = self._mount(moment), None
        if moment.thermal and self._settings.thermal_term:
            keypoints = select_keypoints(moment.thermal, moment.depth, mount)
        return _Key(moment, self._track.poses[-1], keypoints, invert(mount))

    def _append(self, moment: _Moment, pose: np.ndarray) -> None:
        track = self._track
        if track.indices:
            # A velocity taken over less than a thermal period would feed back on itself.
            ages = moment.time_s - self._depth.times_s[track.indices]
            earlier = int(np.abs(ages - max(0.07, 1.5 * self._thermal_period_s)).argmin())
            self._velocity = twist_from_pose(invert(track.poses[earlier]) @ pose) / ages[earlier]
        track.indices.append(moment.index)
        track.poses.append(pose)
