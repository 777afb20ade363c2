"""An input past a size limit is refused without being read to its end."""

import hashlib

import numpy as np
import pytest
from click.testing import CliRunner

from mmsr.cli import main
from mmsr.formats.images import encode_picture


@pytest.mark.parametrize(
    ("command", "large", "limit"),
    [
        ("upscale thermal/1.png -o b.tif", "thermal/1.png", "over 2 GB"),
        ("upscale thermal -o b", "thermal/2.csv", "over 256 MB"),
        ("upscale thermal/1.png --guide visible/1.png -o b.tif", "visible/1.png", "over 2 GB"),
        ("data import . -o b.h5", "visible/1.png", "over 2 GB"),
    ],
)
def test_a_file_that_is_too_large_is_not_hashed(tmp_path, monkeypatch, command, large, limit):
    monkeypatch.chdir(tmp_path)
    for camera in ("thermal", "visible"):
        (tmp_path / camera).mkdir()
        (tmp_path / camera / "1.png").write_bytes(encode_picture(np.eye(9, dtype="u1"), ".png"))
    with (tmp_path / large).open("ab") as file:
        file.truncate(2_100_000_000)

    def digest(file, name, real=hashlib.file_digest):
        assert not (tmp_path / large).samefile(file.name)
        return real(file, name)

    monkeypatch.setattr(hashlib, "file_digest", digest)
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == 2 and limit in result.stderr
