"""Which thermal frames become pairs, and which visible frame guides each."""

import numpy as np

from mmsr.align.frames import Frames
from mmsr.align.timeline import Timeline
from mmsr.rig import Camera
from mmsr.rig.pose import invert, transform, view_change

_FARTHEST_S = 0.6


def distinct_views(
    poses: np.ndarray, blur: np.ndarray, taken: np.ndarray, least_rad: float, distance_m: float
) -> list[int]:
    """Places in `poses`, least blurred first served, that differ from each other and `taken`."""
    chosen: list[int] = []
    others = list(taken)
    for place in np.argsort(blur, kind="stable").tolist():
        if not others or view_change(invert(poses[place]) @ others, distance_m).min() > least_rad:
            chosen.append(place)
            others.append(poses[place])
    return sorted(chosen)


def picture_velocity(twist_per_s: np.ndarray, camera: Camera, distance_m: float) -> np.ndarray:
    """…×2 pixels a second: how the middle of the picture moves as its camera does."""
    x, y, _, pitch, yaw, _ = np.moveaxis(twist_per_s, -1, 0)
    return np.stack([-camera.fx * (x / distance_m + yaw), camera.fy * (pitch - y / distance_m)], -1)


def nearest_viewpoint(
    frames: Frames, timeline: Timeline, thermal: int, candidates: np.ndarray, distance_m: float
) -> int | None:
    """The sharp visible frame that was taken from nearest to where a thermal frame was."""
    gaps_s = np.abs(timeline.time("visible", candidates) - timeline.time("thermal", thermal))
    near, gaps_s = candidates[gaps_s < _FARTHEST_S], gaps_s[gaps_s < _FARTHEST_S]
    if not len(near):
        return None
    visible_from_thermal = invert(timeline.pose("visible", near)) @ timeline.pose(
        "thermal", thermal
    )
    parallax = np.linalg.norm(visible_from_thermal[:, :3, 3], axis=1) / distance_m
    rays = timeline.rig.camera("thermal").rays()
    step = rays.shape[1] // 12
    points = rays[step // 2 :: step, step // 2 :: step].reshape(-1, 3) * distance_m
    visible = timeline.rig.camera("visible")
    covered = visible.contains(visible.project(transform(visible_from_thermal, points))).mean(
        axis=1
    )
    sharpness = np.array([p.sharpness for i in near if (p := frames.picture("visible", int(i)))])
    blur = 1 - sharpness / (sharpness.max() + 1e-9)
    # Parallax hides things and lost field leaves them out; time lets the scene and the pose drift.
    return int(near[np.argmin(parallax + 0.4 * (1 - covered) + 0.1 * blur + 0.08 * gaps_s)])
