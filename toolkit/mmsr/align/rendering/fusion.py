"""Depth frames fused into a truncated signed distance volume, and rays cast against it."""

from collections.abc import Iterable

import cv2
import numpy as np

from mmsr.align.depth import invert_depth, look_up
from mmsr.align.frames import DepthFrame
from mmsr.errors import MissingDependencyError
from mmsr.rig import Camera
from mmsr.rig.pose import invert

try:
    import open3d as o3d
except ImportError as error:
    raise MissingDependencyError(
        f"Open3D does not load ({error}). On Debian or Ubuntu, run: sudo apt-get install "
        "libusb-1.0-0 libgl1 libegl1 libx11-6 libudev1 libidn2-0 libgomp1"
    ) from error

_TRUNCATION_VOXELS = 3.0
_FARTHEST_VOXELS = 350


def fuse(
    views: Iterable[tuple[DepthFrame, np.ndarray]], voxel_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """The V×3 vertices and T×3 triangles of the surface in frames with their world from camera."""
    volume = o3d.t.geometry.VoxelBlockGrid(
        ("tsdf", "weight"), (o3d.core.float32,) * 2, (1, 1), voxel_m, 8, 2000
    )
    reach_m, empty = _FARTHEST_VOXELS * voxel_m, True
    for frame, world_from_camera in views:
        depth, matrix = _pinhole_depth(frame)
        if np.count_nonzero((depth[::4, ::4] > 0) & (depth[::4, ::4] < reach_m)) < 10:
            continue
        matrix[:2, 2] += 0.5  # Open3D puts pixel centres at halves
        view = (
            o3d.t.geometry.Image(o3d.core.Tensor.from_numpy(depth)),
            o3d.core.Tensor(matrix),
            o3d.core.Tensor(invert(world_from_camera)),
        )
        blocks = volume.compute_unique_block_coordinates(*view, 1.0, reach_m, _TRUNCATION_VOXELS)
        volume.integrate(blocks, *view, 1.0, reach_m, _TRUNCATION_VOXELS)
        empty = False
    if not empty:
        with o3d.utility.VerbosityContextManager(o3d.utility.VerbosityLevel.Error):
            mesh = volume.extract_triangle_mesh(weight_threshold=0.5)
        if "indices" in mesh.triangle:
            return mesh.vertex.positions.numpy(), mesh.triangle.indices.numpy()
    return np.empty((0, 3), np.float32), np.empty((0, 3), np.int32)


class Surface:
    """A fused mesh that cameras can look at."""

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        self._scene = o3d.t.geometry.RaycastingScene()
        if len(triangles):
            self._scene.add_triangles(
                o3d.core.Tensor(vertices), o3d.core.Tensor(triangles.astype(np.uint32))
            )
        self._cast(np.ones((1, 6), np.float32))  # builds the index before threads share it

    def inverse_depth(self, camera: Camera, world_from_camera: np.ndarray) -> np.ndarray:
        """H×W, through the camera's own lens; 0 where a ray meets nothing."""
        rays = np.empty((*camera.shape, 6), np.float32)
        rays[..., :3] = world_from_camera[:3, 3]
        rays[..., 3:] = cv2.transform(np.nan_to_num(camera.rays()), world_from_camera[:3, :3])
        return invert_depth(self._cast(rays))

    def _cast(self, rays: np.ndarray) -> np.ndarray:
        return self._scene.cast_rays(o3d.core.Tensor.from_numpy(rays), nthreads=1)["t_hit"].numpy()


def _pinhole_depth(frame: DepthFrame) -> tuple[np.ndarray, np.ndarray]:
    """Open3D integrates only pictures without distortion."""
    camera, inverse = frame.camera, frame.inverse
    if any(camera.distortion) or camera.model != "brown":
        ideal = Camera(camera.size, camera.fx, camera.fy, camera.cx, camera.cy)
        inverse = look_up(inverse, np.moveaxis(camera.project(ideal.rays()), -1, 0).astype("f4"))
    return invert_depth(inverse), camera.matrix
