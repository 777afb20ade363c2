"""The demo's calibration and pairs against the simulator's truth, and against one homography."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmsr.align.rendering.projection import render_plane
from mmsr.calibrate.result import CalibrationResult
from mmsr.data.pairs import Pair, PairsFile
from mmsr.progress import Progress
from mmsr.rig import Rig
from mmsr.rig.pose import invert, twist_from_pose
from mmsr.session import Session, open_session
from mmsr.simulate.recording import Simulation
from mmsr.simulate.truth import alignment_error_px


@dataclass(frozen=True)
class Comparison:
    """A pair and the homography's version of it, each with its median true error."""

    pair: Pair
    homography: Pair
    error_px: float
    homography_error_px: float


@dataclass(frozen=True)
class RoomAccuracy:
    """One room. The errors are medians over its pairs, in thermal pixels."""

    scene: str
    split: str | None
    pairs: int
    error_px: float
    homography_error_px: float


def compare_pairs(
    dataset: Path,
    sessions: Path,
    rig_file: Path,
    simulations: Mapping[str, Simulation],
    progress: Progress,
) -> dict[str, list[Comparison]]:
    """Measure every pair, by scene.

    `sessions` holds a folder for each of `simulations`, which were aligned with `rig_file`.
    """
    opened = {scene: open_session(sessions / scene, rig_file=rig_file) for scene in simulations}
    rooms: dict[str, list[Comparison]] = {scene: [] for scene in simulations}
    with PairsFile(dataset) as file:
        for done, pair in enumerate(file):
            progress("Measuring against the truth", done, len(file))
            session, simulation = opened[pair.scene], simulations[pair.scene]
            flat = _by_homography(session, pair)
            errors = (alignment_error_px(simulation, each, session.rig) for each in (pair, flat))
            rooms[pair.scene].append(Comparison(pair, flat, *(float(np.median(e)) for e in errors)))
    return rooms


def room_accuracy(comparisons: list[Comparison]) -> RoomAccuracy:
    """Sum up the pairs of one room."""
    return RoomAccuracy(
        scene=comparisons[0].pair.scene,
        split=comparisons[0].pair.split,
        pairs=len(comparisons),
        error_px=float(np.median([each.error_px for each in comparisons])),
        homography_error_px=float(np.median([each.homography_error_px for each in comparisons])),
    )


def _by_homography(session: Session, pair: Pair) -> Pair:
    """The colour frame nearest in time, warped as if all lay at this view's median depth."""
    assert pair.depth is not None
    rig, stream = session.rig, session.streams["visible"]
    index = stream.nearest(float(Path(pair.thermal_file).stem))
    mount = rig.transform("visible", "thermal")
    distance_m = float(np.median(pair.depth[pair.depth > 0]))
    plane = render_plane(
        session.visible(index), rig.camera("visible"), rig.camera("thermal"), mount, distance_m
    )
    attributes = {
        "plane_distance_m": distance_m,
        "visible_from_thermal": mount,
        "visible_file": stream.files[index].name,
    }
    return replace(pair, visible=plane.colour, valid=plane.seen, depth=None, attributes=attributes)


@dataclass(frozen=True)
class CalibrationAccuracy:
    """The thermal boards found, the worst focal length, and the thermal camera's pose against the
    colour camera."""

    views: int
    found: int
    focal_error_percent: float
    translation_error_mm: float
    rotation_error_deg: float


def calibration_accuracy(result: CalibrationResult, rig: Rig, truth: Rig) -> CalibrationAccuracy:
    """How far the calibrated `rig` is from the `truth`."""
    ratios = [rig.camera(name).lens[:2] / truth.camera(name).lens[:2] for name in result.cameras]
    pose = rig.transform("thermal", "visible") @ invert(truth.transform("thermal", "visible"))
    moved_m, turned = np.linalg.norm(twist_from_pose(pose).reshape(2, 3), axis=1)
    return CalibrationAccuracy(
        views=result.cameras["thermal"].views,
        found=result.cameras["thermal"].found,
        focal_error_percent=100 * float(np.abs(np.array(ratios) - 1).max()),
        translation_error_mm=1000 * float(moved_m),
        rotation_error_deg=float(np.degrees(turned)),
    )
