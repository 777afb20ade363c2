"""Time and peak memory of `mmsr align` on a simulated recording, and on one ten times as long.

    python benchmarks/alignment_scaling.py

Both are at the paper's resolutions and take every eighth frame, so that pairs grow tenfold too.
"""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

from mmsr.simulate.recording import Simulation


def align(folder, warm_up):
    from mmsr.align import AlignSettings, align_session

    align_session(warm_up, overwrite=True)
    start = time.perf_counter()
    pairs = align_session(folder, settings=AlignSettings(every=8)).pairs
    return pairs, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        scratch, runs = Path(temporary), []
        Simulation(1, 0.5, scale=0.25).record(scratch / "warm")
        for seconds in (3, 30):
            Simulation(105, seconds).record(folder := scratch / str(seconds))
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pairs, took_s, peak_kb = pool.apply(align, (folder, scratch / "warm"))
            print(f"{seconds} s: {pairs} pairs in {took_s:.1f} s, peak {peak_kb / 1e3:.0f} MB")
            runs.append((took_s, peak_kb))
        print(f"ratios: time {runs[1][0] / runs[0][0]:.1f}, memory {runs[1][1] / runs[0][1]:.2f}")
