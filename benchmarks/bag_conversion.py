"""The alignment of a simulated recording from its folder, and from bags of each kind.

python benchmarks/bag_conversion.py
"""

import tempfile
from pathlib import Path

import numpy as np
from alignment_measures import simulated_errors
from bag_writer import write_bag

from mmsr.align import align_session
from mmsr.capture.opening import open_sources
from mmsr.capture.recorder import record
from mmsr.session import open_session
from mmsr.simulate.recording import Simulation


def compare_alignment(simulation):
    with tempfile.TemporaryDirectory() as scratch:
        simulation.record(Path(scratch, "folder"))
        for kind in ("ros1", "sqlite3", "mcap"):
            with write_bag(Path(scratch, f"{kind}.bag"), kind) as bag:
                bag.session(open_session(Path(scratch, "folder")))
            with open_sources(Path(scratch, f"{kind}.bag")) as sources:
                record(sources, Path(scratch, kind))
        for name in ("folder", "ros1", "sqlite3", "mcap"):
            result = align_session(Path(scratch, name))
            errors_px = np.nanpercentile(simulated_errors(simulation, result.output)[0], [50, 95])
            print(f"{name}: {result.pairs} pairs; median and 95% error {errors_px.round(3)} px")


if __name__ == "__main__":
    compare_alignment(Simulation(100, 2.5))
