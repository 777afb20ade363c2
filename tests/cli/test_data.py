import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from mmsr.cli import main
from mmsr.cli.data import data
from mmsr.formats.images import encode_picture
from mmsr.outputs.atomic import write_bytes


def run(command):
    return CliRunner().invoke(main, ["data", *command.split()])


@pytest.fixture(autouse=True)
def five_pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    picture = encode_picture(np.zeros((6, 8), np.uint8), ".png")
    for camera in ("thermal", "rgb"):
        for number in range(5):
            write_bytes(Path(f"in/{camera}/{number}.png"), picture, sync=False)


def test_import_merge_split_and_info():
    for scene in ("hall", "yard", "roof"):
        assert run(f"import in --scene {scene} -o {scene}.h5").exit_code == 0
    assert json.loads(run("merge hall.h5 yard.h5 roof.h5 -o all.h5 --json").stdout)["pairs"] == 15
    assert "train (5), val (5), test (5)" in run("split all.h5 -o split.h5").stdout
    info = json.loads(run("info split.h5 --json").stdout)
    assert (info["scenes"], info["sizes"], info["shared_scenes"]) == (3, {"8x6": 15}, [])


def test_notes_go_to_stderr_and_leave_the_json_clean():
    Path("in/rgb/4.png").unlink()
    assert "in/thermal/4.png: has no partner" in run("import in -o a.h5").stderr
    again = run("import in -o a.h5 --json")
    assert "a.h5: is up to date" in again.stderr
    result = json.loads(again.stdout)
    assert (result["written"], result["unpaired"]) == (False, ["in/thermal/4.png"])


@pytest.mark.parametrize(
    ("command", "culprit"),
    [
        ("import in -o a.h5", "in/rgb/3.png"),
        ("import nowhere -o a.h5", "nowhere"),
        ("import in -o in/rgb/0.png", "in/rgb/0.png"),
        ("import in -o in/rgb/0.png/a.h5", "in/rgb/0.png/a.h5"),
        ("info in/rgb/0.png", "in/rgb/0.png"),
        ("merge gone.h5 -o a.h5", "gone.h5"),
        ("split gone.h5 -o a.h5", "gone.h5"),
    ],
)
def test_a_mistake_gives_one_line_and_no_output(tmp_path, command, culprit):
    Path("in/rgb/3.png").write_bytes(b"\x89PNG")
    result = run(command)
    assert (result.exit_code, result.stdout) == (2, "")
    (message,) = result.stderr.splitlines()
    assert message.startswith(f"Error: {culprit}: ")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("name", data.commands)
def test_help_has_examples(name):
    assert f"mmsr data {name} " in run(f"{name} --help").stdout.partition("Examples:")[2]
