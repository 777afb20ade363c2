from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmsr.data.pairs import PairInfo
from mmsr.data.split import assign_splits
from mmsr.errors import InputError

quick = settings(derandomize=True, deadline=None, max_examples=40)
BLOCKS_OF_20 = (*["train"] * 12, None, "val", "val", None, *["test"] * 4)


def scene(name, count, split=None):
    return [PairInfo(f"{name}_{i}", name, split, (6, 8), np.dtype("u2"), {}) for i in range(count)]


def scenes(*sizes):
    return [info for number, size in enumerate(sizes) for info in scene(f"s{number}", size)]


@quick
@given(st.lists(st.integers(1, 30), min_size=3, max_size=12), st.integers(0, 99))
def test_three_scenes_fill_every_side_and_none_is_parted(sizes, seed):
    infos = scenes(*sizes)
    of = assign_splits(infos, seed=seed).of
    assert set(of) == {"train", "val", "test"}
    assert len({(info.scene, side) for info, side in zip(infos, of, strict=True)}) == len(sizes)
    assert assign_splits(infos[::-1], seed=seed).of == of[::-1]


@quick
@given(st.integers(5, 60), st.floats(0.01, 0.49), st.floats(0.01, 0.49))
def test_blocks_of_time_never_touch_and_stay_as_they_are(count, val, test):
    infos = scene("a", count)
    of = assign_splits(infos, val=val, test=test).of
    runs = [side for i, side in enumerate(of) if i == 0 or side != of[i - 1]]
    assert runs == ["train", None, "val", None, "test"]
    stored = [replace(info, split=side) for info, side in zip(infos, of, strict=True)]
    assert assign_splits(stored, seed=5).of == of


def test_shares_are_met_and_the_seed_matters():
    infos = scenes(*[2] * 50)
    splits = assign_splits(infos)
    assert Counter(splits.of) == {"train": 70, "val": 10, "test": 20}
    assert splits.method == "test and val by scene, seed 0"
    assert assign_splits(infos, seed=1).of != splits.of
    assert Counter(assign_splits(infos, val=0).of) == {"train": 80, "test": 20}


def test_a_lone_scene_goes_by_time_or_else_by_numeric_name():
    infos = scene("a", 20)
    splits = assign_splits(infos)
    assert splits.of == BLOCKS_OF_20
    assert "blocks of time" in splits.method
    timed = [replace(info, attributes={"time_s": -i}) for i, info in enumerate(infos)]
    assert assign_splits(timed).of == BLOCKS_OF_20[::-1]


def test_of_two_scenes_one_is_the_test_set():
    splits = assign_splits(scenes(10, 4))
    assert splits.of == (*["train"] * 8, None, "val", *["test"] * 4)
    assert splits.method.startswith("test by scene, seed 0; val by blocks of time")


def test_a_given_test_set_is_kept_and_val_comes_out_of_train():
    infos = [replace(info, split="train") for info in scenes(*[1] * 20)] + scene("t", 3, "test")
    of = assign_splits(infos).of
    assert Counter(of[:20]) == {"train": 18, "val": 2}
    assert of[20:] == ("test",) * 3


def test_pairs_with_no_split_follow_their_scene_or_train():
    infos = scene("t", 1, "test") + scene("v", 1, "val") + scene("t", 1) + scene("new", 1)
    assert assign_splits(infos).of == ("test", "val", "test", "train")


@pytest.mark.parametrize("sizes", [(), (1,), (4,), (1, 1)])
def test_too_few_pairs_are_refused(sizes):
    with pytest.raises(InputError, match=r"no pairs|Too few pairs"):
        assign_splits(scenes(*sizes))


@pytest.mark.parametrize(("val", "test"), [(0.5, 0.5), (-0.1, 0.2), (float("nan"), 0.2)])
def test_impossible_shares_are_refused(val, test):
    with pytest.raises(InputError, match="shares"):
        assign_splits(scenes(9), val=val, test=test)
