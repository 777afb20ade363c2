import json

import pytest
from click.testing import CliRunner

from mmsr.cli import main

from ..train.samples import write_blocks


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mmsr(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_list_shows_each_table_with_its_rows():
    assert "(bicubic, cgsr, san, drln, rcan, fl-mfrn, " in mmsr("bench", "--list").stdout


@pytest.mark.slow
def test_with_no_data_the_table_is_simulated_and_says_so(tmp_path):
    result = mmsr("bench", "--table", "1", "--methods", "bicubic")
    assert result.stdout.splitlines()[0].endswith("on simulated data")
    assert (tmp_path / "runs/table-1-simulated/report.html").is_file()


def test_inputs_other_than_the_tables_own_get_another_folder(tmp_path):
    data = write_blocks(tmp_path / "d.h5")
    mmsr("bench", "--table", "pbvs", "--data", data, "--methods=bicubic", "--degradation=bicubic")
    assert (tmp_path / "runs/table-pbvs-d-bicubic/results.json").is_file()


@pytest.mark.slow
def test_bicubic_on_pbvs_gives_the_reference_figures(real_data):
    mmsr("data", "import", real_data / "pairs/pbvs", "-o", "pbvs.h5")
    result = mmsr("bench", "--table", "1", "--data", "pbvs.h5", "--methods", "bicubic", "--json")
    (row,) = json.loads(result.stdout)["rows"]
    assert (row["psnr"], row["ssim"]) == pytest.approx((28.2964, 0.8201), abs=1e-4)


def test_train_runs_the_full_network_once(tmp_path):
    command = ("train", "fl-mfrn-tt", "--data", write_blocks(tmp_path / "d.h5"), "--steps", 2)
    first = json.loads(mmsr(*command, "--json").stdout)
    assert (first["steps"], first["parameters"]) == (2, 1_610_356)
    assert "finished already" in mmsr(*command).stderr


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("bench", "Name a table"),
        ("bench --table 9", "9: no such table"),
        ("bench --table 1 --data none.h5", "none.h5: no such file"),
        ("bench --table 1 --methods bicubic,unet", "unet: no such method"),
        ("bench --table 1 --steps 0", "greater than 0"),
        ("train fl-mfrn --data none.h5 --steps 1 --minutes 1", "Give one of them"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(tmp_path, command, cause):
    result = mmsr(*command.split())
    assert result.exit_code == 2 and cause in result.stderr
    assert not list(tmp_path.iterdir())
