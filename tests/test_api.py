"""The names that `mmsr` itself gives."""

import ast
import dataclasses
import inspect
import pickle
import subprocess
import sys
import typing
from pathlib import Path

import numpy as np
import pytest

import mmsr


def test_import_and_help_load_neither_torch_nor_open3d():
    code = (
        "import sys, mmsr.cli; mmsr.cli.main(['--help'], standalone_mode=False); "
        "print({'torch', 'open3d'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


def test_editors_the_manual_and_programs_see_the_same_names():
    tree = ast.parse(Path(mmsr.__file__).read_text())
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)} - {None}
    assert typed == set(mmsr.__all__) <= set(dir(mmsr))
    manual = (Path(__file__).parents[1] / "docs/api.md").read_text()
    for name in mmsr.__all__:
        assert getattr(mmsr, name).__name__ == name
        assert f"mmsr.{name}" in manual


@pytest.mark.parametrize("name", mmsr.__all__)
def test_type_hints_resolve_at_run_time(name):
    public = getattr(mmsr, name)
    for hint in typing.get_type_hints(public).values():
        for part in filter(dataclasses.is_dataclass, (hint, *typing.get_args(hint))):
            assert set(typing.get_type_hints(part)) >= set(part.__dataclass_fields__)


def test_upscale_is_a_function_that_pickles():
    assert inspect.isfunction(mmsr.upscale)
    assert pickle.loads(pickle.dumps(mmsr.upscale)) is mmsr.upscale


def test_a_loaded_model_needs_its_file_no_more_and_pickles(tmp_path):
    weights = Path(mmsr.__file__).parent / "models/shipped/mmsr-thermal-x4.safetensors"
    (copy := tmp_path / "own.safetensors").write_bytes(weights.read_bytes())
    loaded, low = mmsr.load_model(str(copy)), np.random.default_rng(0).random((9, 12))
    copy.unlink()
    assert np.array_equal(pickle.loads(pickle.dumps(loaded))(low), mmsr.upscale(low))


def test_what_the_readers_return_is_upscaled_with_its_mask(tmp_path):
    cube = np.random.default_rng(0).random((2, 9, 12), np.float32)
    cube[:, 3, 4] = -1
    cube.tofile(tmp_path / "cube.img")
    header = "ENVI\nsamples = 12\nlines = 9\nbands = 2\ndata type = 4\ninterleave = bsq\n"
    (tmp_path / "cube.hdr").write_text(header + "byte order = 0\ndata ignore value = -1\n")
    high = mmsr.upscale(mmsr.open_cube(str(tmp_path / "cube.hdr")))
    assert np.array_equal(high, mmsr.upscale(cube, no_data=-1, band_axis=0))
    np.save(tmp_path / "a.npy", cube[0])
    picture = mmsr.read_thermal(str(tmp_path / "a.npy"))
    assert np.array_equal(mmsr.upscale(picture), mmsr.upscale(cube[0]))
    with pytest.raises(mmsr.MmsrError, match="read_thermal"):
        mmsr.upscale(tmp_path / "a.npy")
