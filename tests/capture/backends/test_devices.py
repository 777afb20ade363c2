"""`mmsr devices`, with no library that could search a network."""

import json
import sys

import pytest
from click.testing import CliRunner

from mmsr.capture.backends import aravis, uvc
from mmsr.cli import main


@pytest.fixture(autouse=True)
def no_libraries(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    monkeypatch.setattr(aravis, "library", aravis.library.__wrapped__)
    monkeypatch.setattr("ctypes.util.find_library", lambda name: "absent.so")
    boson = uvc.Node("/dev/video2", "09cb:4007", "", frozenset({("Y16 ", 640, 512)}))
    monkeypatch.setattr(uvc, "nodes", lambda: [boson])


def test_cameras_are_listed_and_missing_libraries_get_their_commands():
    result = CliRunner().invoke(main, ["devices"])
    assert result.stdout.splitlines()[1] == "usb       /dev/video2  FLIR Boson  thermal"
    assert "pip install pyrealsense2" in result.stderr
    assert "apt-get install libaravis-0.8-0" in result.stderr
    assert result.exit_code == 0


def test_json():
    found = json.loads(CliRunner().invoke(main, ["devices", "--json"]).stdout)
    assert found["devices"] == [
        {"backend": "usb", "id": "/dev/video2", "name": "FLIR Boson", "streams": ["thermal"]}
    ]
    assert set(found["missing"]) == {"realsense", "genicam"}
