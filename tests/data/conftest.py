"""Small datasets and picture folders with known content."""

import numpy as np
import pytest

from mmsr.atomic import write_bytes
from mmsr.data.pairs import Pair, write_pairs
from mmsr.pictures import encode_picture


@pytest.fixture
def make_pair():
    """A 6×8 pair whose thermal pixels all hold `level`."""

    def make(name, scene="room", level=7000, **fields):
        thermal = np.full((6, 8), level, np.uint16)
        visible = np.full((6, 8, 3), (200, 100, 50), np.uint8)
        return Pair(name, thermal, visible, np.ones((6, 8), bool), scene, **fields)

    return make


@pytest.fixture
def make_dataset(tmp_path):
    def make(name, pairs, **provenance):
        with write_pairs(tmp_path / name, **provenance) as writer:
            for pair in pairs:
                writer.add(pair)
        return tmp_path / name

    return make


@pytest.fixture
def make_tree(tmp_path):
    """Writes a picture, by default 6×8 grey, under each name in `tmp_path/source`."""

    def make(*names, picture=None):
        picture = np.full((6, 8), 90, np.uint8) if picture is None else picture
        for name in names:
            path = tmp_path / "source" / name
            write_bytes(path, encode_picture(picture, path.suffix.lower()), sync=False)
        return tmp_path / "source"

    return make
