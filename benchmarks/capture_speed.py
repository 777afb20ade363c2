"""Record at the paper's resolutions and 30 frames/s from prepared noisy frames.

    python benchmarks/capture_speed.py [SECONDS]

The peer is the usual script, which calls `cv2.imwrite` in its grabbing loop.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import psutil
from prepared_source import PreparedSource

from mmsr.capture.recorder import CaptureSettings, Recorder
from mmsr.simulate.recording import Simulation


def plain_loop_rate(source, folder):
    start = time.perf_counter()
    for index, pictures in enumerate(source.prepared):
        for stream, picture in pictures.items():
            cv2.imwrite(
                f"{folder}/{stream}{index}.{'jpg' if picture.ndim == 3 else 'png'}", picture
            )
    return len(source.prepared) / (time.perf_counter() - start)


def main(seconds=60.0):
    source, process, memory_mb = PreparedSource(Simulation(100), 15), psutil.Process(), []
    with tempfile.TemporaryDirectory() as scratch:
        peer = plain_loop_rate(source, scratch)
        cpu_s, folder = time.process_time(), Path(scratch) / "session"
        with Recorder([source], folder, CaptureSettings(seconds=seconds)) as recorder:
            while recorder.running(0.25):
                recorder.status()
                memory_mb.append(process.memory_info().rss / 1e6)
        cores = (time.process_time() - cpu_s) / seconds
        for stream, counts in recorder.status().streams.items():
            print(f"{stream}: {counts}")
        size_mb = sum(path.stat().st_size for path in folder.rglob("*.*")) / 1e6
    sixth = len(memory_mb) // 6
    print(
        f"peak memory: {max(memory_mb[:sixth]):.0f} MB first, {max(memory_mb[-sixth:]):.0f} MB last"
    )
    print(f"{size_mb / seconds:.0f} MB/s, {cores:.2f} cores; a plain loop needs {30 / peer:.2f}")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
