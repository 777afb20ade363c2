import cv2
import numpy as np
import pytest

import mmsr
from mmsr.registration import NoMatchError
from mmsr.registration.geometry import distance_px, translation
from mmsr.registration.photo import only_match
from mmsr.registration.pyramid import Pyramid
from mmsr.registration.voting import vote

from .scenes import pair, view

SIZE = (160, 120)


def test_a_vote_passes_over_a_wrong_match_and_needs_a_majority():
    right = [view() @ translation(parallax, 0) for parallax in (-4, -1, 0, 1, 5)]
    wrong = [view(wider=2.5), view(degrees=90), view(wider=0.8), view(degrees=180)]
    agreed = vote(SIZE, right + wrong)
    assert agreed.voters == 5
    assert distance_px(agreed.homography, view(), SIZE) < 0.01
    assert vote(SIZE, right[:3] + wrong) is None


def test_ambiguous_pairs_neither_make_a_vote_nor_move_it():
    one_period_off = [view() @ translation(12, 0)] * 9
    assert vote(SIZE, [view()] * 2, one_period_off) is None
    agreed = vote(SIZE, [view()] * 3, one_period_off)
    assert agreed.voters == 3 and distance_px(agreed.homography, view(), SIZE) < 0.01


def test_a_vote_settles_what_one_pair_cannot():
    thermal, photo, _ = pair(1, view(wider=1))
    twice = np.hstack([cv2.resize(photo, (320, 240), interpolation=cv2.INTER_AREA)] * 2)
    with pytest.raises(NoMatchError, match="several places"):
        mmsr.register(thermal, twice)
    second = translation(320.5, 0.5) @ np.diag([2.0, 2, 1])
    agreed = vote(SIZE, [second @ translation(parallax, 0) for parallax in (1, 2, 4)])
    pyramid = Pyramid(thermal, twice)
    assert (
        distance_px(only_match(pyramid, agreed.matches(pyramid), True).homography, second, SIZE)
        < 0.3
    )
