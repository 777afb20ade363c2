from dataclasses import asdict, replace

import h5py
import numpy as np
import pytest

from mmsr.data.pairs import Pair, PairsFile
from mmsr.errors import InputError


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_pair_comes_back_as_it_went_in(make_dataset, dtype):
    random = np.random.default_rng(0)
    pair = Pair(
        "1700000000.05",
        thermal=random.uniform(0, 255, (6, 8)).astype(dtype),
        visible=random.integers(0, 256, (12, 16, 3), np.uint8),
        valid=random.random((12, 16)) > 0.5,
        scene="<café>",
        thermal_file="thermal/a.png",
        split="val",
        thermal_valid=random.random((6, 8)) > 0.5,
        depth=random.random((6, 8), np.float32),
        attributes={"kelvin_per_count": 0.04, "simulated": True, "pose": np.eye(4)},
    )
    with PairsFile(make_dataset("a.h5", [pair], source="rig")) as file:
        (read,) = file
        assert file.provenance["source"] == "rig"
    np.testing.assert_equal(asdict(read), asdict(pair))
    assert (read.thermal.dtype, read.guide_scale) == (dtype, 2)


def test_plain_h5py_reads_the_documented_layout(make_dataset, make_pair):
    with h5py.File(make_dataset("a.h5", [make_pair("one")])) as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("mmsr-pairs", 1)
        group = file["pairs/one"]
        assert dict(group.attrs) == {"scene": "room", "thermal_file": ""}
        types = {key: array.dtype for key, array in group.items()}
        assert types == {"thermal": np.uint16, "visible": np.uint8, "valid": bool}
        assert {array.compression for array in group.values()} <= {None, "gzip"}
        assert group["visible"][0, 0].tolist() == [200, 100, 50]


def test_no_name_is_lost(make_dataset, make_pair):
    with PairsFile(make_dataset("a.h5", map(make_pair, ["a", "a", "a", "b/c"]))) as file:
        assert file.names == ["a", "a~2", "a~3", "b_c"]


@pytest.mark.parametrize(
    "fault",
    [
        {"thermal": np.zeros((6, 8, 3))},
        {"visible": np.zeros((6, 9, 3), np.uint8)},
        {"visible": np.zeros((6, 8, 3))},
        {"valid": np.ones((3, 4), bool)},
        {"split": "dev"},
    ],
)
def test_an_inconsistent_pair_is_refused(make_pair, fault):
    with pytest.raises(InputError, match=f"pair a: {next(iter(fault))} must"):
        replace(make_pair("a"), **fault)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda file: file.attrs.update(format="mmsr-cubes"), "not a pairs dataset"),
        (lambda file: file.attrs.update(format_version=2), "Upgrade mmsr"),
        (lambda file: file.pop("pairs/a/valid"), "has no `valid`"),
        (lambda file: file["pairs/a"].attrs.update(split="dev"), "has the split 'dev'"),
    ],
)
def test_a_foreign_file_is_refused(make_dataset, make_pair, edit, cause):
    path = make_dataset("a.h5", [make_pair("a")])
    with h5py.File(path, "r+") as file:
        edit(file)
    with pytest.raises(InputError, match=rf"a\.h5: .*{cause}"), PairsFile(path) as file:
        list(file)


@pytest.mark.parametrize(
    "damage",
    [lambda content: content[:-100], lambda content: content.replace(b"SNOD", b"????")],
)
def test_a_damaged_file_is_refused(make_dataset, make_pair, damage):
    path = make_dataset("a.h5", [make_pair("a")])
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"a\.h5: .*again"), PairsFile(path) as file:
        list(file)
