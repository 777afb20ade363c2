"""Calibrations of the simulated rig against the truth, and their claimed uncertainty against the
spread over repeated runs.

    python benchmarks/calibration_accuracy.py [RUNS] [SCALE]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from mmsr.calibrate.pipeline import calibrate_rig
from mmsr.rig import Rig
from mmsr.rig.pose import invert, twist_from_pose
from mmsr.simulate.boards import BoardSimulation
from mmsr.simulate.cameras import simulated_rig


def errors_and_claims(simulation, folder):
    """Each parameter's true error and its claimed deviation, with nothing known beforehand."""
    simulation.record(folder)
    (folder / "rig.yaml").unlink()
    result = calibrate_rig(folder, simulation.board)
    rig, truth, rows = Rig.load(result.rig), simulation.rig, {}
    for name, own in result.cameras.items():
        for key in ("fx", "cx", "cy"):
            error = getattr(rig.camera(name), key) - getattr(truth.camera(name), key)
            unit, label = (truth.camera(name).fx / 100, "%") if key == "fx" else (1, "px")
            rows[f"{name} {key}, {label}"] = (error / unit, own.uncertainty[key] / unit)
    pose = rig.transform("thermal", "visible") @ invert(truth.transform("thermal", "visible"))
    moved, turned = np.linalg.norm(twist_from_pose(pose).reshape(2, 3), axis=1)
    claimed = result.cameras["thermal"].uncertainty
    rows["translation, mm"] = (1e3 * moved, 1e3 * claimed["translation_m"])
    rows["rotation, °"] = (np.degrees(turned), claimed["rotation_deg"])
    return rows


def main(runs=8, scale=1.0):
    rig = simulated_rig(scale)
    with tempfile.TemporaryDirectory() as scratch:
        found = [
            errors_and_claims(BoardSimulation(rig=rig, seed=100 + run), Path(scratch) / str(run))
            for run in range(int(runs))
        ]
    print(f"| Parameter | Worst error | RMS error | Claimed | Claimed / RMS |\n{'|---' * 5}|")
    for key in found[0]:
        errors, claims = np.array([run[key] for run in found]).T
        spread, claimed = np.sqrt(np.mean(errors**2)), np.sqrt(np.mean(claims**2))
        figures = (np.abs(errors).max(), spread, claimed, claimed / spread)
        print(f"| {key} | {' | '.join(f'{figure:.2g}' for figure in figures)} |")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
