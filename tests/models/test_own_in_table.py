import pytest

from mmsr.bench.run import run_bench
from mmsr.errors import OutputError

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
