import errno
import os
import signal
import subprocess
import sys

import pytest

from mmsr.errors import OutputError
from mmsr.outputs.atomic import atomic_folder, atomic_path, write_text
from mmsr.outputs.claim import refuse_existing


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    return path


def test_the_new_file_appears_only_at_the_end(old):
    with atomic_path(old) as scratch:
        scratch.write_text("new")
        assert old.read_text() == "old"
    assert old.read_text() == "new"
    assert list(old.parent.iterdir()) == [old]


def test_folders_are_created_and_the_longest_name_works(tmp_path):
    path = tmp_path / "a" / "b" / ("n" * 255)
    write_text(path, "20 °C")
    assert path.read_bytes() == b"20 \xc2\xb0C"


@pytest.mark.parametrize(
    ("fault", "reported"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError(errno.ENOSPC, "No space left on device"), OutputError),
        (FileNotFoundError(errno.ENOENT, "No such file", "input.png"), FileNotFoundError),
        (OSError("cannot read an input"), OSError),
    ],
)
def test_a_failure_keeps_the_old_file_and_blames_the_right_one(old, fault, reported):
    with pytest.raises(reported), atomic_path(old) as scratch:
        scratch.write_text("half")
        raise fault
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


def test_a_killed_writer_keeps_the_old_file(old):
    script = """
import pathlib, signal, sys
from mmsr.outputs.atomic import atomic_path
with atomic_path(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    signal.raise_signal(signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script, old]).returncode == -signal.SIGKILL
    assert old.read_text() == "old"
    write_text(old, "new")
    assert old.read_text() == "new"


def test_an_impossible_place_is_named(old):
    with pytest.raises(OutputError, match=r"result.txt/x: cannot be written \(Not a directory"):
        write_text(old / "x", "")
    with pytest.raises(OutputError, match="is a folder"):
        write_text(old.parent, "")


def test_replacing_needs_overwrite(old):
    refuse_existing(old, overwrite=True)
    refuse_existing(old.with_name("other"), overwrite=False)
    with pytest.raises(OutputError, match="--overwrite"):
        refuse_existing(old, overwrite=False)


def test_a_running_writer_is_left_alone_and_an_earlier_one_of_this_process_id_is_not(old):
    old.with_name(f".{old.name}.{os.getpid()}-earlier-0.part").touch()
    other = old.with_name(f".{old.name}.{os.getppid()}-running-0.part")
    other.touch()
    with atomic_path(old) as scratch:
        write_text(old, "second")
        assert set(old.parent.iterdir()) == {old, other, scratch}


def test_a_folder_that_was_killed_between_its_two_renames_comes_back(tmp_path):
    for side in ("old", "new"):
        write_text(tmp_path / f".out.{os.getpid()}-earlier-0.part" / side / "a.txt", side)
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path / "out"):
        raise KeyboardInterrupt
    assert [(p.name, (p / "a.txt").read_text()) for p in tmp_path.iterdir()] == [("out", "old")]
