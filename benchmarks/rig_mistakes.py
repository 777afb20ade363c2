"""Makes one thing of a rig wrong at a time, and counts the pairs that `mmsr align` lets through.

    python benchmarks/rig_mistakes.py [--seed N] [RECORDING...]

A pair's error is the median over its valid pixels by the simulator's truth or, for the Lincoln
stills in MMSR_TEST_DATA, over the board's corners. Exits 1 if a pair is beyond the limit and is not
marked `unchecked`, or is so marked and its guide differs from the true one by over 4 levels.
Tests use seeds below 100.
"""

import argparse
import math
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
import yaml
from alignment_measures import board_corners

from mmsr.align import AlignSettings, align_session
from mmsr.align.checks.screening import Limits
from mmsr.data.pairs import PairsFile
from mmsr.errors import InputError
from mmsr.rig import Rig
from mmsr.rig.pose import invert, pose_from_twist
from mmsr.simulate.recording import Simulation, Stills
from mmsr.simulate.textures import smooth_noise
from mmsr.simulate.truth import alignment_error_px, guide_source, taken_at


@dataclass(frozen=True)
class Mistake:
    """A change to the `cameras` of rig.yaml, or to the files of one `stream`."""

    name: str
    stream: str
    edit: Callable[[dict], object] = lambda cameras: None
    late: int = 0
    flip: int | None = None


def scaled(stream, keys, factor):
    def edit(cameras):
        cameras[stream] |= {key: cameras[stream][key] * factor for key in keys}

    return Mistake(f"{stream} {', '.join(keys)} ×{factor}", stream, edit)


def off_centre(stream, key, degrees):
    def edit(cameras):
        cameras[stream][key] += math.radians(degrees) * cameras[stream]["fx"]

    return Mistake(f"{stream} {key} {degrees:+}°", stream, edit)


def posed(name, change):
    def edit(cameras):
        pose = np.array(cameras["thermal"]["from_reference"])
        cameras["thermal"]["from_reference"] = change(pose).tolist()

    return Mistake(f"thermal pose {name}", "thermal", edit)


def nudged(name, axis, amount):
    return posed(name, lambda pose: pose_from_twist(amount * np.eye(6)[axis]) @ pose)


def in_other_unit(factor):
    weights = np.ones((4, 4))
    weights[:3, 3] = factor
    return posed(f"translation ×{factor}", lambda pose: pose * weights)


def swap_poses(cameras):
    a, b = cameras["thermal"], cameras["visible"]
    a["from_reference"], b["from_reference"] = b["from_reference"], a["from_reference"]


MISTAKES = [
    Mistake("none", "thermal"),
    *(scaled("depth", ["metres_per_count"], factor) for factor in (0.1, 0.8, 1.25, 5)),
    *(in_other_unit(factor) for factor in (0.001, 1.25, 10)),
    *(scaled("thermal", ["fx", "fy"], factor) for factor in (0.6, 0.97, 1.015, 1.06, 2)),
    *(scaled("visible", ["fx", "fy"], factor) for factor in (0.98, 1.1, 1.5)),
    *(scaled("depth", ["fx", "fy"], factor) for factor in (0.6, 1.1)),
    *(off_centre("thermal", "cx", degrees) for degrees in (0.2, 0.4, -3)),
    *(off_centre("visible", "cy", degrees) for degrees in (-0.33, 1)),
    off_centre("depth", "cx", 3),
    *(nudged(f"panned {angle}°", 4, math.radians(angle)) for angle in (0.3, -0.6, 10)),
    *(nudged(f"rolled {angle}°", 5, math.radians(angle)) for angle in (1, 2, 8)),
    nudged("1 cm aside", 0, 0.01),
    nudged("10 cm ahead", 2, 0.1),
    posed("inverted", invert),
    posed("identity", lambda pose: np.eye(4)),
    Mistake("thermal and visible poses swapped", "thermal", swap_poses),
    *(Mistake(f"{s} names off by 1", s, late=1) for s in ("thermal", "visible", "depth")),
    Mistake("thermal names off by 3", "thermal", late=3),
    *(Mistake(f"{s} mirrored", s, flip=1) for s in ("thermal", "visible", "depth")),
    Mistake("thermal upside down", "thermal", flip=-1),
]


class Gravelled(Simulation):
    """The room with every surface in the same gravel, so that its objects hardly show in colour."""

    @cached_property
    def scene(self):
        room = Simulation(self.seed).scene
        stones = np.sign(smooth_noise(np.random.default_rng(self.seed), room.paint.shape[:2], 3))
        paint = 128 + 0.1 * (room.paint - 128.0) + 70 * stones[..., None]
        return replace(room, paint=paint.astype(np.uint8))


class GravelledStills(Gravelled, Stills):
    pass


@dataclass(frozen=True)
class Recording:
    """`error_px` takes a pair, with its files' true names, and the rig that it was aligned with."""

    folder: Path
    error_px: Callable
    settings: AlignSettings
    streams: tuple[str, ...] = ("thermal", "visible", "depth")
    true_guide: Callable | None = None


def simulated(simulation, folder, **settings):
    simulation.record(folder)

    def error_px(pair, rig):
        return np.nanmedian(alignment_error_px(simulation, pair, rig, step=4))

    def true_guide(thermal_file):
        time_s = taken_at(simulation, "thermal", thermal_file)
        return simulation.scene.colour(simulation.view("thermal", time_s))

    return Recording(folder, error_px, AlignSettings(**settings), true_guide=true_guide)


def lincoln():
    folder = Path(os.environ["MMSR_TEST_DATA"]).resolve() / "sessions/lincoln-stills"

    @cache
    def corners(stream, name):
        return board_corners(cv2.imread(str(folder / stream / name), cv2.IMREAD_GRAYSCALE), (8, 6))

    def error_px(pair, rig):
        heat = corners("thermal", pair.thermal_file)
        light = corners("visible", pair.attributes["visible_file"])
        if heat is None or light is None:
            return math.nan
        light = light if (heat[-1] - heat[0]) @ (light[-1] - light[0]) > 0 else light[::-1]
        source, valid = guide_source(pair, rig, heat)
        shown = cv2.perspectiveTransform(source[None], cv2.findHomography(light, heat)[0])[0]
        errors = np.linalg.norm(shown - heat, axis=1)[valid]
        return np.median(errors) if len(errors) else math.nan

    return Recording(folder, error_px, AlignSettings(stills=True, every=2))


def without_depth(recording):
    return replace(recording, streams=("thermal", "visible"))


RECORDINGS = {
    "stills": lambda seed, folder: simulated(
        Stills(seed, 4, 0.5, rate_hz=1.5), folder, stills=True
    ),
    "stills-no-depth": lambda *given: without_depth(RECORDINGS["stills"](*given)),
    "moving": lambda seed, folder: simulated(Simulation(seed, 1, 0.5, rate_hz=15), folder, every=3),
    "moving-no-depth": lambda *given: without_depth(RECORDINGS["moving"](*given)),
    "textured-stills": lambda seed, folder: simulated(
        GravelledStills(seed, 4, 0.5, rate_hz=1.5), folder, stills=True
    ),
    "textured-moving": lambda seed, folder: simulated(
        Gravelled(seed, 1, 0.5, rate_hz=15), folder, every=3
    ),
    "bare-wall": lambda seed, folder: simulated(
        Simulation(seed, 1, 0.25, rate_hz=15, wall=True), folder, every=3
    ),
    "lincoln": lambda *given: lincoln(),
    "lincoln-no-depth": lambda *given: without_depth(lincoln()),
}


def spoil(recording, mistake, folder):
    """Write the session with its mistake. Returns each renamed file's true name."""
    true_names = {}
    for stream in recording.streams:
        files = sorted((recording.folder / stream).iterdir())
        (folder / stream).mkdir(parents=True)
        own = stream == mistake.stream
        for name, file in zip(files, files[mistake.late * own :], strict=False):
            target = folder / stream / name.name
            true_names[stream, name.name] = file.name
            if own and mistake.flip is not None:
                picture = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
                cv2.imwrite(str(target), cv2.flip(picture, mistake.flip))
            else:
                target.symlink_to(file)
    rig = yaml.safe_load((recording.folder / "rig.yaml").read_text())
    mistake.edit(rig["cameras"])
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig))
    return true_names


def true_error_px(recording, mistake, pair, rig, true_names):
    if mistake.flip is not None and mistake.stream != "depth":
        return math.inf
    visible_file = true_names["visible", pair.attributes["visible_file"]]
    pair = replace(
        pair,
        thermal_file=true_names["thermal", pair.thermal_file],
        attributes={**pair.attributes, "visible_file": visible_file},
    )
    return recording.error_px(pair, rig)


def guide_differs(recording, pair, true_names):
    """Whether an error in place shows in the pixels. On a plain wall it need not."""
    if recording.true_guide is None:
        return True
    truth = recording.true_guide(true_names["thermal", pair.thermal_file])
    return np.abs(pair.visible - truth)[pair.valid].mean() > 4


def attempt(recording, mistake, folder):
    """The counts of one run, and a line about it."""
    true_names = spoil(recording, mistake, folder)
    try:
        result = align_session(folder, settings=recording.settings)
    except InputError as error:
        return Counter(runs=1, refused=1), str(error).removeprefix(f"{folder}: ")[:190]
    rig = Rig.load(folder / "rig.yaml")
    limit_px = Limits.of(rig.camera("thermal"), recording.settings).pair_px
    with PairsFile(result.output / "pairs.h5") as file:
        errors = np.array([true_error_px(recording, mistake, p, rig, true_names) for p in file])
        unchecked = np.array(["unchecked" in info.attributes for info in file.infos()])
        suspects = (file[name] for name in np.array(file.names)[unchecked & (errors > limit_px)])
        differ = sum(guide_differs(recording, pair, true_names) for pair in suspects)
    counts = Counter(
        runs=1,
        pairs=len(errors),
        unmeasured=int(np.isnan(errors).sum()),
        unchecked=int(unchecked.sum()),
        unchecked_beyond=int((errors > limit_px)[unchecked].sum()),
        unchecked_wrong=int(differ),
        beyond=int((errors > limit_px)[~unchecked].sum()),
    )
    worst = f"worst {np.nanmax([0, *errors]):.2f} px of {limit_px:.2f}"
    return counts, f"{result.pairs} pairs, {counts['beyond']} beyond, {worst}, {result.dropped}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*", help=", ".join(RECORDINGS))
    parser.add_argument("--seed", type=int, default=100)
    given = parser.parse_args()
    usual = [name for name in RECORDINGS if "lincoln" not in name or "MMSR_TEST_DATA" in os.environ]
    totals = {}
    for name in given.recordings or usual:
        with tempfile.TemporaryDirectory() as scratch:
            recording = RECORDINGS[name](given.seed, Path(scratch, "true"))
            totals[name] = Counter()
            for mistake in (m for m in MISTAKES if m.stream in recording.streams):
                counts, line = attempt(recording, mistake, Path(scratch, "wrong"))
                shutil.rmtree(Path(scratch, "wrong"))
                totals[name] += counts
                print(f"{name}, {mistake.name}: {line}", flush=True)
    columns = ("runs", "refused", "pairs", "unmeasured", "beyond", "unchecked", "unchecked_beyond")
    columns += ("unchecked_wrong",)
    print(f"\n| Recording | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name, counts in totals.items():
        print(f"| {name} | {' | '.join(str(counts[column]) for column in columns)} |")
    return any(counts["beyond"] or counts["unchecked_wrong"] for counts in totals.values())


if __name__ == "__main__":
    sys.exit(main())
