"""The true error of `mmsr align` on simulated recordings, and what each part of it buys.

    python benchmarks/alignment_accuracy.py [seeds|parts]

The seeds from 100 up serve only here: tests and tuning use lower ones.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from alignment_measures import simulated_errors, trajectory_error_mm

from mmsr.align import AlignSettings, align_session
from mmsr.errors import InputError
from mmsr.rig import Trajectory
from mmsr.simulate.recording import EPOCH_S, Faults, Simulation

LATE = Faults(thermal_late_s=0.06, freeze=(1.0, 1.5), level_jump_k=0.5)
PARTS = {
    "homography": {"method": "homography"},
    "ICP alone": {"coarse_shift": False, "thermal_term": False, "visible_term": False},
    "with Eq. 1": {"thermal_term": False, "visible_term": False},
    "with Eq. 2's thermal term": {"visible_term": False},
    "with the colour term (default)": {},
}
CASES = {
    "room": Simulation(100, 2.5),
    "room, thermal 60 ms late": Simulation(100, 2.5, scale=0.5, faults=Faults(0.06)),
    "bare wall": Simulation(101, 2.5, scale=0.5, wall=True),
    "every sixth frame, 60°/s": Simulation(102, 6, scale=0.5, rate_hz=5, pace=2),
    "every sixth frame, 90°/s": Simulation(102, 6, scale=0.5, rate_hz=5, pace=3),
}


def measure(simulation, folder, settings):
    """One row of a table. No pair is dropped for its error, which would flatter the row."""
    output = folder / "aligned"
    if not folder.exists():
        simulation.record(folder)
    try:
        result = align_session(
            folder, output, AlignSettings(max_error_px=1e3, **settings), overwrite=True
        )
    except InputError:
        return "no pairs | | | | |"
    errors, valid = simulated_errors(simulation, output)
    lines = (output / "trajectory.txt").read_text()
    drift = "–"
    if settings.get("method") != "homography":
        own = Trajectory.parse(lines.splitlines())
        truth = Trajectory(own.times_s, simulation.pose("depth", own.times_s - EPOCH_S))
        drift = f"{trajectory_error_mm(own, truth):.1f}, {lines.count('was lost')} breaks"
    median, tail = np.nanpercentile(errors, [50, 95])
    return f"{result.pairs} | {median:.2f} | {tail:.2f} | {valid:.0%} | {drift} |"


def header(first):
    print(f"\n| {first} | Pairs | Median, px | 95%, px | Valid | ATE, mm |\n{'|---' * 6}|")


def seeds(scratch):
    for label, faults in (("clean", Faults()), ("late and frozen", LATE)):
        header(f"Seed, {label}")
        for seed in range(100, 105):
            simulation = Simulation(seed, 2.5, faults=faults)
            print(f"| {seed} | {measure(simulation, scratch / f'{label}-{seed}', {})}", flush=True)


def parts(scratch):
    for number, (case, simulation) in enumerate(CASES.items()):
        header(case)
        for part, settings in PARTS.items():
            print(f"| {part} | {measure(simulation, scratch / str(number), settings)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for table in (seeds, parts):
            if table.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                table(Path(temporary))
