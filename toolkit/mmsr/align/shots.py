"""From a segment's trajectory and fused surface to the frames and poses of each pair."""

import numpy as np

from mmsr.align.adjustment import Adjustment
from mmsr.align.frames import DepthFrame, Frames
from mmsr.align.fusion import Surface, fuse
from mmsr.align.geometry import surface_camera
from mmsr.align.links import link_picture, marks_of
from mmsr.align.moving import moving_mask
from mmsr.align.pairing import Mover, Shot, Sighting
from mmsr.align.viewpoints import distinct_views, nearest_viewpoint, picture_velocity
from mmsr.rig.pose import invert, view_change

_VOXEL_RAD = 0.02
"""A voxel's size as seen from the scene's usual distance."""
_DISTINCT_SHARE = 0.15
"""Two views are distinct if they differ by this share of the thermal camera's field."""
_WITNESSES_S = (-0.4, 0.4)


class ShotPlanner:
    """Fuses a segment's key frames, and then plans a `Shot` for any of its thermal frames."""

    def __init__(
        self,
        frames: Frames,
        adjustment: Adjustment,
        keys: list[int],
        world_from_segment: np.ndarray,
    ) -> None:
        self._frames, self._adjustment = frames, adjustment
        self._timeline = timeline = adjustment.timeline
        self._world_from_segment = world_from_segment
        self._camera = timeline.rig.camera("thermal")
        fused = sorted({*keys, *timeline.tracked[[len(timeline.tracked) // 2, -1]].tolist()})
        views = [(self._depth(index), timeline.pose("depth", index)) for index in fused]
        self._distance_m = float(np.median([frame.distance_m for frame, _ in views]))
        self._surface = Surface(*fuse(views, _VOXEL_RAD * self._distance_m))
        self._visible = np.array(
            [
                index
                for index in timeline.frames("visible")
                if frames.picture("visible", index)
                and timeline.knows(timeline.time("visible", index))
            ],
            int,
        )

    def distinct(self, thermal: list[int], taken: np.ndarray) -> list[int]:
        """The calmest thermal frames whose views differ from each other and the N×4×4 `taken`."""
        indices = np.array(thermal)
        poses = self._world_from_segment @ self._timeline.pose("thermal", indices)
        speed = np.linalg.norm(self._velocity(indices), axis=-1)
        least_rad = _DISTINCT_SHARE * self._camera.size[0] / self._camera.fx
        return indices[distinct_views(poses, speed, taken, least_rad, self._distance_m)].tolist()

    def plan(self, thermal: int) -> Shot | None:
        """None if no visible frame is near enough in time."""
        timeline, distance_m = self._timeline, self._distance_m
        visible = nearest_viewpoint(self._frames, timeline, thermal, self._visible, distance_m)
        if visible is None:
            return None
        time_s, pose = timeline.time("thermal", thermal), timeline.pose("thermal", thermal)
        own = self._sighting("thermal", thermal)
        movers = self._movers(own.index, pose)
        gaps_s = np.abs(timeline.time("visible", self._visible) - time_s)
        concurrent = int(self._visible[gaps_s.argmin()])
        if movers:
            visible = concurrent
        other = self._sighting("visible", visible)
        if other.index != own.index and (movers or visible != concurrent):
            movers += self._movers(other.index, pose)
        return Shot(
            thermal,
            visible,
            self._refined(visible, concurrent)
            @ invert(timeline.pose("visible", concurrent))
            @ pose,
            distance_m,
            depths=(own, other),
            fused=self._surface.inverse_depth(surface_camera(self._camera), pose),
            movers=movers,
            sigma_px=self._camera.fx * self._adjustment.sigma_rad(thermal, visible, distance_m),
            velocity_px_s=tuple(self._velocity(thermal).tolist()),
            attributes={
                "time_s": float(time_s),
                "visible_time_s": float(timeline.time("visible", visible)),
                "world_from_thermal": self._world_from_segment @ pose,
            },
        )

    def _refined(self, visible: int, concurrent: int) -> np.ndarray:
        """`visible_from_concurrent`, measured on the two pictures to undo the drift between."""
        timeline = self._timeline
        tracked = invert(timeline.pose("visible", visible)) @ timeline.pose("visible", concurrent)
        if abs(timeline.time("visible", visible) - timeline.time("visible", concurrent)) < 0.1:
            return tracked
        marks = marks_of(self._frames, timeline, "visible", concurrent)
        link = link_picture(self._frames, timeline, "visible", visible, concurrent, marks)
        if link and view_change(link.a_from_b @ invert(tracked), self._distance_m) < 0.02:
            return link.a_from_b
        return tracked

    def _movers(self, index: int, world_from_thermal: np.ndarray) -> list[Mover]:
        timeline, frame = self._timeline, self._depth(index)
        time_s, pose = timeline.time("depth", index), timeline.pose("depth", index)
        others = {timeline.nearest_depth(time_s + gap_s) for gap_s in _WITNESSES_S} - {index}
        witnesses = [(self._depth(i), invert(timeline.pose("depth", i)) @ pose) for i in others]
        mask = moving_mask(frame, witnesses)
        return [Mover(mask, frame.camera, invert(pose) @ world_from_thermal)] if mask.any() else []

    def _sighting(self, stream: str, index: int) -> Sighting:
        timeline = self._timeline
        depth = timeline.nearest_depth(timeline.time(stream, index))
        return Sighting(depth, invert(timeline.pose("depth", depth)) @ timeline.pose(stream, index))

    def _velocity(self, thermal: np.ndarray | int) -> np.ndarray:
        twist = self._timeline.velocity("thermal", thermal)
        return picture_velocity(twist, self._camera, self._distance_m)

    def _depth(self, index: int) -> DepthFrame:
        frame = self._frames.depth(index)
        assert frame, "a tracked frame has depth"
        return frame
