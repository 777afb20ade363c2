"""How well an `align` output agrees with an answer that `align` never saw."""

from pathlib import Path

import cv2
import numpy as np

from mmsr.align.tracking.shift import rigid_fit
from mmsr.data.pairs import PairsFile
from mmsr.rig import Trajectory
from mmsr.rig.pose import transform
from mmsr.simulate.truth import alignment_error_px


def simulated_errors(simulation, output: Path, rig=None) -> tuple[np.ndarray, float]:
    """The true error of the valid pixels of all pairs, and the share of pixels that is valid."""
    with PairsFile(output / "pairs.h5") as pairs:
        found = [(alignment_error_px(simulation, pair, rig), pair.valid.mean()) for pair in pairs]
    errors, shares = zip(*found, strict=True)
    return np.concatenate(errors), float(np.mean(shares))


def flow_errors_px(output: Path) -> list[float]:
    """Each pair's median optical flow from a grey stand-in for the thermal to its guide."""
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    errors = []
    with PairsFile(output / "pairs.h5") as pairs:
        for pair in pairs:
            grey = np.where(
                pair.valid, cv2.cvtColor(pair.visible, cv2.COLOR_RGB2GRAY), pair.thermal
            )
            lengths = np.linalg.norm(flow.calc(pair.thermal, grey, None), axis=-1)
            errors.append(float(np.median(lengths[pair.valid])))
    return errors


def trajectory_error_mm(estimated: Trajectory, truth: Trajectory) -> float:
    """ATE: the RMS distance after one rigid fit of the whole trajectory."""
    true, own = truth.at(estimated.times_s)[:, :3, 3], estimated.poses[:, :3, 3]
    misfit = transform(rigid_fit(true, own), own) - true
    return 1e3 * float(np.sqrt(np.mean(np.sum(misfit**2, axis=1))))


def corner_distances_px(output: Path, corners: tuple[int, int]) -> list[np.ndarray]:
    """For each pair in which OpenCV finds the chessboard twice, its corners' distances."""
    distances = []
    with PairsFile(output / "pairs.h5") as pairs:
        for pair in pairs:
            grey = cv2.cvtColor(pair.visible, cv2.COLOR_RGB2GRAY)
            a, b = (board_corners(picture, corners) for picture in (pair.thermal, grey))
            if a is not None and b is not None:
                both_ways = (np.linalg.norm(a - other, axis=1) for other in (b, b[::-1]))
                distances.append(min(both_ways, key=np.sum))
    return distances


def board_corners(picture, corners):
    """N×2, by OpenCV, in either contrast; None if it finds no chessboard."""
    for candidate in (picture, 255 - picture):
        found, points = cv2.findChessboardCornersSB(candidate, corners, cv2.CALIB_CB_EXHAUSTIVE)
        if found:
            return points.reshape(-1, 2)
    return None
