"""The true error of `mmsr align` on simulated recordings, and what each part of it buys.

    python benchmarks/alignment_accuracy.py [seeds|parts|imperfect]

The seeds from 100 up serve only here: tests and tuning use lower ones.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from alignment_measures import simulated_errors, trajectory_error_mm

from mmsr.align import AlignSettings, align_session
from mmsr.data.pairs import PairsFile
from mmsr.errors import InputError
from mmsr.rig import Trajectory
from mmsr.simulate.recording import EPOCH_S, IMPERFECT_RIG, Faults, Simulation, Stills
from mmsr.simulate.truth import alignment_error_px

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
    """Without the correction, which would hide what the tracker leaves."""
    for number, (case, simulation) in enumerate(CASES.items()):
        header(case)
        for part, settings in PARTS.items():
            plain = settings | {"refine": False}
            print(f"| {part} | {measure(simulation, scratch / str(number), plain)}", flush=True)


def imperfect(scratch):
    """Stills of a rig with ordinary errors: each pair's true median, and its own `error_px`."""
    print(f"\n| Refined | Pairs | Median, px | Worst, px | Estimate within ×2 |\n{'|---' * 5}|")
    rooms = [Stills(seed, 4, rate_hz=1, faults=IMPERFECT_RIG) for seed in range(100, 105)]
    for room in rooms:
        room.record(scratch / f"stills-{room.seed}")
    for refine in (False, True):
        rows, settings = [], AlignSettings(stills=True, refine=refine)
        for room in rooms:
            result = align_session(scratch / f"stills-{room.seed}", None, settings, overwrite=True)
            with PairsFile(result.output / "pairs.h5") as file:
                rows += [
                    (np.median(alignment_error_px(room, pair)), pair.attributes["error_px"])
                    for pair in file
                ]
        true, estimated = np.transpose(rows)
        close = np.abs(np.log2(estimated / true))[true > 0.3] <= 1
        figures = f"{np.median(true):.2f} | {true.max():.2f} | {close.sum()} of {len(close)}"
        print(f"| {refine} | {len(true)} | {figures} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for table in (seeds, parts, imperfect):
            if table.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                table(Path(temporary))
