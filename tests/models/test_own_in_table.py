import sys

import pytest

from mmsr.bench.run import run_bench
from mmsr.errors import OutputError
from mmsr.outputs.fingerprint import files_fingerprint

from ..train.samples import write_blocks
from .own_network import SOURCE

RECIPE = """
architecture: net.py:MyNet
arguments: {kernel: 1}
profiles:
  quick: {budget: {steps: 2}, batch: 1, patch: 32, learning_rate: 0.01, validations: 1}
"""


def test_own_network_gets_a_row_that_is_reused_until_its_source_changes(tmp_path):
    (tmp_path / "net.py").write_text(SOURCE)
    (tmp_path / "mine.yaml").write_text(RECIPE)
    data, methods = [write_blocks(tmp_path / "d.h5")], ["bicubic", tmp_path / "mine.yaml"]

    def bench(**options):
        return run_bench("1", data, tmp_path / "out", methods=methods, **options)

    first = bench().results.rows[1]
    assert (first.method, first.parameters, first.steps) == ("mine", 4, 2)
    assert bench().reused
    (tmp_path / "net.py").write_text(SOURCE.replace("0.1 *", "0.9 *"))
    with pytest.raises(OutputError, match="differs in its model"):
        bench()
    assert bench(overwrite=True).results.rows[1].psnr != first.psnr


def in_two_files(folder, gain, comment=""):
    """The second file is imported as people's scripts do it."""
    (folder / "own_layers.py").write_text(f"{comment}\nGAIN = {gain}\n")
    path = f"import sys\nsys.path.insert(0, {str(folder)!r})\nfrom own_layers import GAIN\n"
    (folder / "net.py").write_text(comment + path + SOURCE.replace("0.1 *", "GAIN *"))
    (folder / "mine.yaml").write_text(RECIPE)
    return folder / "mine.yaml"


def test_the_code_of_a_second_file_counts_and_comments_do_not(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    data, weights = [write_blocks(tmp_path / "d.h5")], tmp_path / "out/mine/weights.safetensors"

    def bench(*source, **options):
        methods = [in_two_files(tmp_path, *source)]
        return run_bench("1", data, tmp_path / "out", methods=methods, **options)

    first, old = bench(0.1).results.rows[0], weights.read_bytes()
    assert bench(0.9, overwrite=True).results.rows[0].psnr != first.psnr
    assert weights.read_bytes() != old
    assert bench(0.9, '"""My layers."""\n# A comment.\n').reused


def test_a_run_that_is_named_by_its_files_bytes_is_reused(tmp_path, monkeypatch):
    (tmp_path / "net.py").write_text(SOURCE + "# as up to 0.2\n")
    (tmp_path / "mine.yaml").write_text(RECIPE)
    data, methods = [write_blocks(tmp_path / "d.h5")], [tmp_path / "mine.yaml"]
    with monkeypatch.context() as patch:
        patch.setattr("mmsr.models.own.code_digest", files_fingerprint)
        run_bench("1", data, tmp_path / "out", methods=methods)
    assert run_bench("1", data, tmp_path / "out", methods=methods).reused
