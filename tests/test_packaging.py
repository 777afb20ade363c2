import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_package_folder_is_listed():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    on_disk = {
        ".".join((package, *module.parent.relative_to(ROOT / folder).parts))
        for package, folder in setup["package-dir"].items()
        for module in (ROOT / folder).rglob("*.py")
    }
    assert on_disk == set(setup["packages"])


def test_help_loads_neither_torch_nor_open3d():
    command = [sys.executable, "-X", "importtime", "-m", "mmsr", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "Examples:" in result.stdout
    assert "click" in loaded
    assert not loaded & {"torch", "open3d"}
