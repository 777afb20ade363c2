"""A kill or a full disk during any data command leaves the earlier output as it was."""

import multiprocessing
import resource
import signal
import sys
from pathlib import Path

import pytest

from mmsr.data.export import export_dataset
from mmsr.data.export.reimport import import_export
from mmsr.data.import_cubes import CubeSettings, import_cubes
from mmsr.data.import_pairs import import_pairs
from mmsr.data.merge import merge_datasets
from mmsr.data.split_file import split_file
from mmsr.errors import OutputError

from .views import view

WRITING = ("Importing", "Merging", "Splitting", "Exporting")
JOBS = {
    "import pairs": lambda **options: import_pairs(Path("source"), Path("to/out"), **options),
    "import cubes": lambda **options: import_cubes(
        Path("source/rgb"), Path("to/out"), CubeSettings("rgb"), **options
    ),
    "import export": lambda **options: import_export(Path("folders"), Path("to/out"), **options),
    "merge": lambda **options: merge_datasets([Path("a.h5")], Path("to/out"), **options),
    "split": lambda **options: split_file(Path("a.h5"), Path("to/out"), **options),
    "export": lambda **options: export_dataset(Path("a.h5"), Path("to/out"), **options),
}


@pytest.fixture(autouse=True)
def sources(make_tree, tmp_path, monkeypatch):
    for n in range(4):
        make_tree(f"thermal/{n}.png", f"rgb/{n}.png", picture=view(n)[:48, :64].astype("u1"))
    monkeypatch.syspath_prepend(Path(__file__).parents[2])  # The children import this module.
    monkeypatch.chdir(tmp_path)
    import_pairs(Path("source"), Path("a.h5"))
    export_dataset(Path("a.h5"), Path("folders"))


def outputs():
    return {p: p.read_bytes() for p in Path("to").rglob("*") if p.is_file() and p.parts[1] == "out"}


def exit_code(target, name):
    # A forked child could inherit a lock that another test's thread holds, and hang.
    child = multiprocessing.get_context("spawn").Process(target=target, args=[name], daemon=True)
    child.start()
    child.join(60)
    return child.exitcode


def killed_midway(name):
    def die(stage, done, total):
        if stage.startswith(WRITING) and done == 2:
            signal.raise_signal(signal.SIGKILL)

    JOBS[name](overwrite=True, progress=die)


def on_a_full_disk(name):
    sys.dont_write_bytecode = True  # The limit would truncate Python's own cache files.
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, resource.RLIM_INFINITY))
    with pytest.raises(OutputError, match=r"to/out: cannot be written .* free space"):
        JOBS[name](overwrite=True)


@pytest.mark.parametrize("name", JOBS)
def test_kills_keep_the_earlier_output_and_their_leftovers_do_not_pile_up(name):
    JOBS[name]()
    earlier = outputs()
    for _ in range(2):
        assert exit_code(killed_midway, name) == -signal.SIGKILL
        assert (outputs(), len(list(Path("to").iterdir()))) == (earlier, 3)  # scratch and lock
    JOBS[name](overwrite=True)
    assert list(Path("to").iterdir()) == [Path("to/out")]


@pytest.mark.parametrize("name", JOBS)
def test_a_full_disk_keeps_the_earlier_output_and_leaves_nothing(name):
    JOBS[name]()
    earlier = outputs()
    assert exit_code(on_a_full_disk, name) == 0
    assert (outputs(), list(Path("to").iterdir())) == (earlier, [Path("to/out")])
