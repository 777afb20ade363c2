"""The fused surface of a whole recording as PLY, with colour and temperature."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from mmsr.align.frames import DepthFrame, reduce_depth
from mmsr.align.outcome import SegmentOutcome, unbroken_tracks
from mmsr.align.rendering.fusion import fuse
from mmsr.data.pairs import Pair
from mmsr.outputs.atomic import write_bytes
from mmsr.rig.pose import invert, transform
from mmsr.session import Session
from mmsr.temperature import TemperatureScale

_VOXEL_RAD = 0.008


def write_mesh(
    path: Path, session: Session, segments: Sequence[SegmentOutcome], pairs: Iterable[Pair]
) -> None:
    """Write the longest unbroken track's surface, as far as its pairs saw it.

    Each vertex has `red`, `green`, `blue`, and `temperature` in kelvin, or else `thermal` counts.
    """
    track = max(
        unbroken_tracks(segments), key=lambda own: sum(len(segment.views) for segment in own)
    )
    voxel_m = _VOXEL_RAD * next(_key_frames(session, track))[0].distance_m
    vertices, triangles = fuse(_key_frames(session, track), voxel_m)

    names = {frame.name for segment in track for frame in segment.frames}
    camera, sums, unit = session.rig.camera("thermal"), np.zeros((len(vertices), 5)), None
    for pair in pairs:
        if pair.name not in names or pair.depth is None:
            continue
        points = transform(invert(pair.attributes["world_from_thermal"]), vertices)
        pixels = camera.project(points)
        seen = np.flatnonzero(camera.contains(pixels))
        x, y = np.floor(pixels[seen] + 0.5).astype(int).T
        guide = np.floor((pixels[seen, ::-1] + 0.5) * pair.guide_scale).astype(int).T
        trusted = pair.valid[*guide] & (np.abs(pair.depth[y, x] - points[seen, 2]) < 2 * voxel_m)
        if pair.thermal_valid is not None:
            trusted &= pair.thermal_valid[y, x]
        values = np.column_stack([pair.visible[*guide], pair.thermal[y, x], np.ones(len(seen))])
        sums[seen[trusted]] += values[trusted]
        unit = TemperatureScale.from_attributes(pair.attributes)
    kept = sums[:, 4] > 0
    means = sums[kept, :4] / sums[kept, 4:]
    if unit:
        means[:, 3] = unit.kelvin(means[:, 3])
    triangles = (np.cumsum(kept) - 1)[triangles[kept[triangles].all(axis=1)]]
    write_bytes(path, _ply(vertices[kept], means, "temperature" if unit else "thermal", triangles))


def _key_frames(
    session: Session, track: Sequence[SegmentOutcome]
) -> Iterator[tuple[DepthFrame, np.ndarray]]:
    for segment in track:
        for index, pose in segment.keys.items():
            if frame := reduce_depth(session.depth_m(index), session.rig.camera("depth")):
                yield frame, np.reshape(pose, (4, 4))


def _ply(vertices: np.ndarray, values: np.ndarray, scalar: str, triangles: np.ndarray) -> bytes:
    points = np.empty(len(vertices), [("xyz", "<f4", 3), ("rgb", "u1", 3), ("scalar", "<f4")])
    points["xyz"], points["rgb"], points["scalar"] = vertices, values[:, :3].round(), values[:, 3]
    faces = np.empty(len(triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, triangles
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(points)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        f"property float {scalar}",
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    return "\n".join(header).encode() + points.tobytes() + faces.tobytes()
