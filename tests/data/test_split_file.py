import pytest

from mmsr.data.pairs import PairsFile
from mmsr.data.split import assign_splits
from mmsr.data.split_file import split_file
from mmsr.data.summary import summarise
from mmsr.errors import InputError, OutputError


def test_blocks_of_time_keep_their_gaps_label_and_attributes(make_dataset, make_pair, tmp_path):
    pairs = [make_pair(str(i), attributes={"simulated": True}) for i in range(5)]
    source, output = make_dataset("a.h5", pairs, rig="one"), tmp_path / "split.h5"
    assert [split_file(source, output) for _ in range(2)] == [True, False]
    with PairsFile(output) as file:
        assert file.provenance["rig"] == "one"
        again = assign_splits(file.infos())
    assert again.of == ("train", None, "val", None, "test")
    assert "blocks of time" in again.method
    summary = summarise(output)
    assert (summary.simulated, summary.shared_scenes) == (5, ("room",))
    with pytest.raises(OutputError, match="--overwrite"):
        split_file(source, output, seed=1)


def test_reset_splits_afresh_and_in_place_needs_overwrite(make_dataset, make_pair):
    path = make_dataset("a.h5", [make_pair(str(i), str(i), split="test") for i in range(10)])
    with pytest.raises(OutputError, match="--overwrite"):
        split_file(path, path, reset=True)
    split_file(path, path, reset=True, overwrite=True)
    summary = summarise(path)
    assert summary.splits == {"train": 7, "val": 1, "test": 2}
    assert summary.split_method == "test and val by scene, seed 0"


def test_too_few_pairs_name_the_file(make_dataset, make_pair, tmp_path):
    with pytest.raises(InputError, match=r"a\.h5: Too few pairs"):
        split_file(make_dataset("a.h5", [make_pair("a")]), tmp_path / "split.h5")
