"""The demo's calibration against the simulator's true rig."""

from dataclasses import dataclass

import numpy as np

from mmsr.calibrate.result import CalibrationResult
from mmsr.rig import Rig
from mmsr.rig.pose import invert, twist_from_pose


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
