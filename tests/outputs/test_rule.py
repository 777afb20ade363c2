"""No command loses a file: an earlier result, its own input, or another command's output."""

import errno
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from mmsr.align import AlignSettings, align_session
from mmsr.bench.exchange import export_inputs
from mmsr.bench.run import run_bench
from mmsr.calibrate.pipeline import calibrate_rig
from mmsr.cli import main
from mmsr.data.export import export_dataset
from mmsr.data.import_cubes import CubeSettings, import_cubes
from mmsr.data.import_pairs import import_pairs
from mmsr.data.merge import merge_datasets
from mmsr.data.split_file import split_file
from mmsr.errors import OutputError
from mmsr.inference.files import upscale_files
from mmsr.report.datasheet import write_datasheet
from mmsr.rig.board import Board
from mmsr.simulate.recording import Simulation
from mmsr.train.run import train_model

from ..train.samples import write_blocks, write_recipe

DATA, RECIPE, OUT = Path("d.h5"), Path("small.yaml"), Path("out")
EXAMPLES = Path(__file__).parents[1] / "released/examples"
FLAT = AlignSettings(method="homography", max_error_px=1000)


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_blocks(DATA)
    write_recipe(RECIPE, steps=3, mixed_precision=False)
    for name in ("thermal/0.png", "rgb/0.png", "thermal/unpaired.png"):
        Path("q", name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(f"q/{name}", np.arange(1024).reshape(32, 32).astype(np.uint8))


def train(**options):
    return train_model(RECIPE, [DATA], OUT, device="cpu", **options)


def bench(**options):
    return run_bench("1", [DATA], OUT, methods=["bicubic", RECIPE], device="cpu", **options)


def files(folder=OUT):
    shown = (path for path in folder.rglob("*") if not any(p[0] == "." for p in path.parts))
    return {path: path.read_bytes() for path in shown if path.is_file()}


def stop_after(steps, seen):
    def progress(stage, done, total):
        if stage.startswith("Training"):
            seen.append(round(3 * done))
            if len(seen) == steps + 1:
                raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize(
    ("job", "change"),
    [(train, {"seed": 1}), (train, {"init": OUT / "weights.safetensors"}), (bench, {"seed": 1})],
)
def test_the_old_run_stays_until_its_replacement_is_whole(job, change):
    job()
    (OUT / "notes.txt").write_text("mine")
    old, seen = files(), []
    with pytest.raises(KeyboardInterrupt):
        job(overwrite=True, progress=stop_after(2, seen), **change)
    assert files() == old and job().reused

    assert not job(overwrite=True, progress=stop_after(2, seen), **change).reused
    assert seen == [0, 1, 2, 2]
    new = files()
    assert new[OUT / "job.json"] != old[OUT / "job.json"] and new[OUT / "notes.txt"] == b"mine"
    assert not any("tfevents" in path.name for path in new.keys() & old.keys())
    assert not list(OUT.rglob(".*"))


@pytest.mark.parametrize("runs", [OUT, Path("shared")])
def test_a_table_keeps_its_own_weights_if_the_new_report_cannot_be_written(monkeypatch, runs):
    def full(path, *arguments, **options):
        raise OutputError(f"{path}: cannot be written")

    bench(trained=runs)
    old, seen = files() | files(runs), []
    with monkeypatch.context() as patch, pytest.raises(OutputError, match=r"report\.html"):
        # The partial table after the first row is still written.
        def fill(stage, done, total):
            if stage.startswith("Training"):
                patch.setattr("mmsr.bench.report.write_page", full)

        bench(trained=runs, seed=1, overwrite=True, progress=fill)
    assert files() | files(runs) == old

    bench(trained=runs, seed=1, overwrite=True, progress=stop_after(9, seen))
    weights = runs / "small/weights.safetensors"
    assert not seen and weights.read_bytes() != old[weights]
    assert bench(trained=runs, seed=1).reused and not list(runs.rglob(".*"))


def test_an_interrupted_alignment_leaves_the_old_report_with_the_old_pairs():
    def stop(stage, done, total):
        if stage == "Writing pairs":
            raise KeyboardInterrupt

    Simulation(seconds=0.1, scale=0.25).record(Path("session"))
    align_session(Path("session"), OUT, FLAT)
    old = files()
    other = FLAT.model_copy(update={"scene": "other"})
    with pytest.raises(KeyboardInterrupt):
        align_session(Path("session"), OUT, other, overwrite=True, progress=stop)
    assert files() == old


def test_a_full_disk_keeps_the_old_run(monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill(stage, done, total):
        if stage.startswith("Training"):
            monkeypatch.setattr(os, "fsync", full)

    train()
    old = files()
    with pytest.raises(OutputError, match="free space"):
        train(seed=1, overwrite=True, progress=fill)
    assert files() == old


def test_a_stop_while_the_new_files_move_in_is_made_good(monkeypatch):
    def move_one(source, target):
        source.replace(target)
        raise KeyboardInterrupt

    train()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "move", move_one)
        train(seed=1, overwrite=True)
    found = train(seed=1)
    unbroken = train_model(RECIPE, [DATA], Path("unbroken"), device="cpu", seed=1)
    assert found.reused and found.history.curve == unbroken.history.curve


def test_overwrite_trains_a_finished_run_again_but_resumes_an_unfinished_one():
    seen = []
    with pytest.raises(KeyboardInterrupt):
        train(overwrite=True, progress=stop_after(2, seen))
    for _ in range(2):
        assert not train(overwrite=True, progress=stop_after(2, seen)).reused
    assert seen == [0, 1, 2, 2, 0, 1, 2]


@pytest.mark.parametrize(
    "command",
    [
        "data import q -o q/thermal/0.png",
        "data import q -o q/thermal/unpaired.png",
        "data import --thermal q/thermal --visible q/rgb -o q/thermal/../rgb/0.png",
        "data import q/rgb --as rgb -o q/rgb/0.png",
        "data import folders -o folders/mmsr-export.json",
        "data merge d.h5 -o d.h5",
        "data merge link/d.h5 -o d.h5",
        "data info d.html -o d.html",
        "export w.safetensors -o w.safetensors",
        "calibrate q --board chess:4x3:30mm -o q/thermal/0.png",
        "rig import --thermal lens.yaml -o lens.yaml",
    ],
)
def test_an_input_is_never_replaced(command):
    export_dataset(DATA, Path("folders"))
    shutil.copy(DATA, "d.html")
    shutil.copy(EXAMPLES / "mmsr-thermal-x4.safetensors", "w.safetensors")
    lens = cv2.FileStorage("lens.yaml", cv2.FILE_STORAGE_WRITE)
    for key, value in {
        "K": np.eye(3),
        "D": np.zeros(5),
        "image_width": 2,
        "image_height": 2,
    }.items():
        lens.write(key, value)
    lens.release()
    Path("link").symlink_to(Path.cwd())
    before = files(Path())
    result = CliRunner().invoke(main, [*command.split(), "--overwrite"])
    assert result.exit_code == 2 and "is an input" in result.stderr
    assert files(Path()) == before


def test_a_dataset_may_lie_in_the_folder_that_it_is_imported_from():
    assert all(import_pairs(Path("q"), Path("q/p.h5"), overwrite=True).written for _ in range(2))


WRITING = (
    "Importing",
    "Merging",
    "Splitting",
    "Exporting",
    "Training",
    "Writing",
    "Aligning",
    "Upscaling",
    "Finding",
)
JOBS = {
    "import pairs": lambda **options: import_pairs(Path("q"), OUT, **options),
    "import cubes": lambda **options: import_cubes(
        Path("q/rgb"), OUT, CubeSettings("rgb"), **options
    ),
    "merge": lambda **options: merge_datasets([DATA], OUT, **options),
    "split": lambda **options: split_file(DATA, OUT, **options),
    "export": lambda **options: export_dataset(DATA, OUT, **options),
    "export inputs": lambda **options: export_inputs("1", [DATA], OUT, **options),
    "info": lambda **options: write_datasheet(Path("split.h5"), Path("out.html"), **options),
    "align": lambda **options: align_session(Path("session"), OUT, FLAT, **options),
    "calibrate": lambda **options: calibrate_rig(
        Path("q"), Board.parse("chess:4x3:30mm"), OUT, **options
    ),
    "upscale": lambda **options: upscale_files(Path("q/thermal/0.png"), Path("out.png"), **options),
    "train": train,
    "bench": bench,
}


@pytest.mark.parametrize("name", JOBS)
def test_a_second_command_on_the_same_output_is_refused(name):
    split_file(DATA, Path("split.h5"))
    shutil.copytree(EXAMPLES / "session", "session")
    refusals = []
    stages = ("Describing",) if name == "info" else WRITING

    def start_another(stage, done, total):
        if stage.startswith(stages) and not refusals:
            with pytest.raises(OutputError, match="being written by another command") as refusal:
                JOBS[name](overwrite=True)
            refusals.append(str(refusal.value))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        JOBS[name](progress=start_another)
    assert refusals[0].startswith("out") and not list(Path().rglob("*.lock"))
