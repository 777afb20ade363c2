"""`mmsr align` beside Open3D's `slam.Model` loop: same frames, same process, both warm.

    python benchmarks/alignment_speed.py [SESSION]

With no session, it simulates five seconds at the paper's resolutions. Both times include reading
the frames. Ours also includes choosing views, rendering, the evidence, the report and `pairs.h5`.
"""

import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import open3d as o3d

from mmsr.align import AlignSettings, align_session
from mmsr.session import open_session
from mmsr.simulate.recording import Simulation


def open3d_slam(session, count):
    """Track and fuse at 1 cm voxels, with Open3D's own defaults."""
    camera, cpu = session.rig.camera("depth"), o3d.core.Device("CPU:0")
    scale = 1 / session.rig.cameras["depth"].metres_per_count
    pose = o3d.core.Tensor(np.eye(4))
    model = o3d.t.pipelines.slam.Model(0.01, 16, 10000, pose, cpu)
    live, cast = (
        o3d.t.pipelines.slam.Frame(*camera.shape, o3d.core.Tensor(camera.matrix), cpu)
        for _ in range(2)
    )
    depth, visible = session.streams["depth"], session.streams["visible"]
    for index, file in enumerate(depth.files[:count]):
        live.set_data_from_image("depth", o3d.t.io.read_image(str(file)))
        colour = visible.files[visible.nearest(depth.times_s[index])]
        live.set_data_from_image("color", o3d.t.io.read_image(str(colour)))
        if index:
            with suppress(RuntimeError):
                pose = pose @ model.track_frame_to_model(live, cast, scale, 3.0).transformation
        model.update_frame_pose(index, pose)
        model.integrate(live, scale, 3.0)
        model.synthesize_model_frame(cast, scale, 0.1, 3.0, enable_color=False)


def seconds(work):
    """By the clock, and of CPU time."""
    start = np.array([time.perf_counter(), time.process_time()])
    work()
    return [time.perf_counter(), time.process_time()] - start


def main(folder, scratch):
    if folder is None:
        Simulation(seed=100, seconds=5).record(folder := scratch / "simulated")
    session = open_session(folder)
    frames = len(session.streams["depth"])
    open3d_slam(session, 5)
    peer = seconds(partial(open3d_slam, session, frames))
    print(f"{folder.name}, {frames} depth frames")
    print(f"  Open3D slam.Model: {frames / peer[0]:.1f} frames/s on {peer[1] / peer[0]:.1f} cores")
    for label, every in (("mmsr align", None), ("mmsr align --every 1", 1)):
        settings = AlignSettings(every=every)
        run = partial(align_session, folder, scratch / "out", settings, overwrite=True)
        pairs = run().pairs
        own = np.median([seconds(run) for _ in range(3)], axis=0)
        print(
            f"  {label}: {frames / own[0]:.1f} frames/s on {own[1] / own[0]:.1f} cores, {pairs} "
            f"pairs, {peer[0] / own[0]:.1f} times Open3D ({peer[1] / own[1]:.1f} in CPU time)"
        )


if __name__ == "__main__":
    o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]) if len(sys.argv) > 1 else None, Path(temporary))
