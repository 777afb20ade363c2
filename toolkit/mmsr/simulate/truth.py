"""How far an aligned pair of a simulated recording is from the truth."""

from pathlib import Path

import numpy as np

from mmsr.data.pairs import Pair
from mmsr.rig import Rig
from mmsr.rig.pose import invert, transform
from mmsr.simulate.recording import Simulation


def taken_at(simulation: Simulation, stream: str, file: str) -> float:
    """When the frame in a file was really taken."""
    taken, stamped = simulation.times(stream)
    return float(taken[np.abs(stamped - float(Path(file).stem)).argmin()])


def alignment_error_px(
    simulation: Simulation, pair: Pair, rig: Rig | None = None, step: int = 2
) -> np.ndarray:
    """The error of every `step`-th valid pixel, in thermal pixels.

    Each pixel took its colour from a place in the colour frame. The error is the distance from
    the pixel to where the thermal camera truly sees the surface that is at that place.
    `rig` is the calibration that the pair was aligned with, if not the true one.
    """
    rig, true_rig = rig or simulation.rig, simulation.rig
    if pair.depth is None:
        depth = np.full(pair.thermal.shape, pair.attributes["plane_distance_m"])
    else:
        depth = pair.depth
    scale = pair.guide_scale
    valid = (pair.valid[scale // 2 :: scale, scale // 2 :: scale] & (depth > 0))[::step, ::step]
    points = rig.camera("thermal").rays()[::step, ::step] * depth[::step, ::step, None]
    source = rig.camera("visible").project(
        transform(pair.attributes["visible_from_thermal"], points)
    )
    rays = np.nan_to_num(true_rig.camera("visible").unproject(source)).astype(np.float32)
    visible_s = taken_at(simulation, "visible", pair.attributes["visible_file"])
    thermal_s = taken_at(simulation, "thermal", pair.thermal_file)
    view = simulation.view("visible", visible_s, rays)
    world = transform(simulation.pose("visible", visible_s), rays * view.depth_m[..., None])
    scene = simulation.scene
    world += (scene.swayed_m(thermal_s) - scene.swayed_m(visible_s))[view.solid]
    seen = transform(invert(simulation.pose("thermal", thermal_s)), world)
    camera = true_rig.camera("thermal")
    return np.linalg.norm(camera.project(seen) - camera.pixels()[::step, ::step], axis=-1)[valid]
