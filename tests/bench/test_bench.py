import csv
import json

import numpy as np
import pytest

from mmsr.bench.report import FILES
from mmsr.bench.run import run_bench
from mmsr.errors import InputError, OutputError

from ..train.samples import write_blocks, write_recipe


def bicubic_table(folder, *data, **options):
    return run_bench("1", data, folder / "out", methods=["bicubic"], **options)


def test_trains_what_is_missing_and_then_does_nothing(tmp_path):
    data, folder = [write_blocks(tmp_path / "d.h5", kelvin_per_count=0.04)], tmp_path / "out"
    methods = ["bicubic", write_recipe(tmp_path / "small.yaml")]
    alone = bicubic_table(tmp_path, *data)
    both = run_bench("1", data, folder, methods=methods)
    assert both.results.rows[0] == alone.results.rows[0]
    bicubic, small = json.loads((folder / "results.json").read_text())["rows"]
    assert (bicubic["steps"], bicubic["parameters"], bicubic["paper"]["psnr"]) == (0, 0, 28.13)
    assert (small["method"], small["dataset"], small["scale"], small["steps"]) == (
        "small",
        "d",
        8,
        6,
    )
    assert small["size_mb"] == pytest.approx(small["parameters"] * 4e-6)
    assert 0 < small["rmse_k"] < 210 * 0.04

    stamps = {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
    again = run_bench("1", data, folder, methods=methods)
    assert again.reused and again.results == both.results
    with pytest.raises(OutputError, match="differs in its seed"):
        run_bench("1", data, folder, methods=methods, seed=1)
    with pytest.raises(OutputError, match="also holds small"):
        bicubic_table(tmp_path, *data)
    write_recipe(methods[1], learning_rate=0.001)
    with pytest.raises(OutputError, match="differs in its recipe"):
        run_bench("1", data, folder, methods=methods)
    assert stamps == {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_simulated_reaches_every_export_and_hides_the_papers_figures(tmp_path):
    bicubic_table(tmp_path, write_blocks(tmp_path / "d.h5", simulated=True))
    for name in FILES:
        text = (tmp_path / "out" / name).read_text()
        assert "on simulated data" in text and "The paper" not in text, name


def test_eight_and_sixteen_bits_are_never_averaged(tmp_path):
    data = write_blocks(tmp_path / "d.h5", dtypes=(np.uint8, np.uint16))
    rows = bicubic_table(tmp_path, data).results.rows
    assert [(row.dataset, row.pictures) for row in rows] == [("d (16-bit)", 1), ("d (8-bit)", 1)]


def test_files_of_one_name_are_told_apart(tmp_path):
    data = [write_blocks(tmp_path / name / "pairs.h5") for name in ("hall", "lab")]
    rows = bicubic_table(tmp_path, *data).results.rows
    assert [row.dataset for row in rows] == ["hall/pairs", "lab/pairs"]
    with pytest.raises(InputError, match="given twice"):
        bicubic_table(tmp_path, data[0], data[0])


def test_names_stay_text(tmp_path):
    data = [
        write_blocks(tmp_path / f"{name}.h5", scenes=[f"<script>{n}" for n in range(4)])
        for name in ("=1+1", "a_b%|<i>")
    ]
    bicubic_table(tmp_path, *data)
    _, table, markdown, latex, html = ((tmp_path / "out" / name).read_text() for name in FILES)
    assert [row["dataset"] for row in csv.DictReader(table.splitlines())] == ["'=1+1", "a_b%|<i>"]
    assert r"| a\_b%\|\<i\> |" in markdown
    assert r"a\_b\%\textbar{}\textless{}i\textgreater{}}" in latex
    assert "&lt;script&gt;" in html and "<script>" not in html and "<i>" not in html


def test_another_report_is_replaced_only_on_request(tmp_path):
    data, report = write_blocks(tmp_path / "d.h5"), tmp_path / "out/report.html"
    report.parent.mkdir()
    report.write_text("mine")
    with pytest.raises(OutputError, match=r"report\.html: already exists"):
        bicubic_table(tmp_path, data)
    assert report.read_text() == "mine"
    assert "bicubic" in bicubic_table(tmp_path, data, overwrite=True).report.read_text()
