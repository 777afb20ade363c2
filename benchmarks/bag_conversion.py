"""Convert simulated bags at the paper's resolutions and 30 frames/s, and compare their alignment
with that of the same recording as a folder.

    python benchmarks/bag_conversion.py [SECONDS]

Times are of the whole command, at two lengths of bag. The longer raw bag takes 160 MB a second.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from alignment_measures import simulated_errors
from bag_writer import write_bag
from prepared_source import PreparedSource

from mmsr.align import align_session
from mmsr.capture.opening import open_sources
from mmsr.capture.recorder import record
from mmsr.session import open_session
from mmsr.simulate.recording import EPOCH_S, Simulation

KINDS = [("ros1", False), ("ros1-lz4", False), ("sqlite3", False), ("mcap", False), ("mcap", True)]


def convert(simulation, prepared, kind, compressed, seconds):
    with tempfile.TemporaryDirectory() as scratch:
        path, session = (
            Path(scratch, "walk.bag" if "ros1" in kind else "walk"),
            Path(scratch, "out"),
        )
        with write_bag(path, kind) as bag:
            bag.rig(simulation.rig)
            for index in range(30 * seconds):
                for stream, picture in prepared[index % len(prepared)].items():
                    bag.frame(stream, EPOCH_S + index / 30, picture, compressed)
        command = [sys.executable, "-m", "mmsr", "capture", session, "--source", path]
        start, cpu_s, peak = time.perf_counter(), sum(os.times()[2:4]), 0
        child = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.02)
        wall_s, cpu_s = time.perf_counter() - start, sum(os.times()[2:4]) - cpu_s
        frames = len(list(session.glob("*/*")))
    print(
        f"{kind}, {'compressed' if compressed else 'raw'} images, {seconds} s: {frames} of "
        f"{90 * seconds} frames in {wall_s:.1f} s ({cpu_s:.1f} s of CPU), {peak / 1e6:.0f} MB",
        flush=True,
    )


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


def main(seconds=12):
    simulation = Simulation(100, 2.5)
    compare_alignment(simulation)
    prepared = PreparedSource(simulation, 8).prepared
    for kind, compressed in KINDS:
        for length in (seconds // 4, seconds):
            convert(simulation, prepared, kind, compressed, length)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
