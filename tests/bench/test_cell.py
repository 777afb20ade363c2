import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from mmsr.bench import cell as cells
from mmsr.bench.run import run_bench

from ..models.own_network import SOURCE
from ..models.test_own_in_table import RECIPE
from ..train.samples import write_blocks

TIMED = {"time_ms", "train_seconds", "fingerprint"}  # The fingerprint covers the training time.
WORKER = """
import pickle, sys
from mmsr.bench.cell import run_cell
for cell in pickle.load(sys.stdin.buffer):
    run_cell(cell)
"""


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "net.py").write_text(SOURCE)
    (tmp_path / "mine.yaml").write_text(RECIPE)
    data = [write_blocks(tmp_path / "d.h5")]
    methods = ["bicubic", tmp_path / "mine.yaml", f"{tmp_path}/mine.yaml@dark"]
    return lambda name: run_bench("1", data, tmp_path / name, methods=methods, device="cpu")


def content(run):
    rows = [row.model_dump(exclude=TIMED) for row in run.results.rows]
    panels = [panel for crop in run.crops() for panel in crop.panels + crop.errors]
    return rows, [(panel.caption, panel.picture.tobytes()) for panel in panels]


def test_cells_that_ran_in_another_process_make_the_same_table(bench, tmp_path, monkeypatch):
    seen, fill = [], cells.fill_cell
    monkeypatch.setattr(
        cells, "fill_cell", lambda cell, *rest: seen.append(cell) or fill(cell, *rest)
    )
    here, there = bench("here"), tmp_path / "there"
    there.mkdir()
    shutil.copy(tmp_path / "here/job.json", there)
    moved = [replace(cell, saved=there / "cells", run=there / cell.run.name) for cell in seen]
    subprocess.run([sys.executable, "-c", WORKER], input=pickle.dumps(moved), check=True)
    assert {path.name for path in there.iterdir()} == {"job.json", "cells", "mine"}

    monkeypatch.setattr(cells, "score", None)  # The writer needs only what the cells saved.
    assert content(bench("there")) == content(here)


def test_a_finished_table_without_saved_cells_is_left_as_it_is(bench, tmp_path):
    first = bench("out")
    shutil.rmtree(tmp_path / "out/cells")
    again = bench("out")
    assert again.reused and again.results == first.results and content(again) == content(first)
