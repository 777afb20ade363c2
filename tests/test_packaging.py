import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def test_help_loads_neither_torch_nor_open3d():
    command = [sys.executable, "-X", "importtime", "-m", "mmsr", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "Examples:" in result.stdout
    assert "click" in loaded
    assert not loaded & {"torch", "open3d"}
