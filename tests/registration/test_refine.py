import numpy as np

from mmsr.registration import refine

from .scenes import pair, view, world

IN_PLACE = view(wider=1)


def test_measures_and_removes_an_offset():
    thermal, guide, _ = pair(1, IN_PLACE, field=(3.3, -1.6))
    found = refine(thermal, guide)
    assert found.edges == "agree"
    assert np.allclose(np.median(found.shift, axis=(0, 1)), (3.3, -1.6), atol=0.1)
    assert abs(found.offset_px - np.hypot(3.3, 1.6)) < 0.15
    valid = found.apply(np.ones(guide.shape[:2], bool))
    assert valid[20:, :-20].all()
    assert not valid[:, -8:].any()
    assert refine(thermal, found.apply(guide), valid).offset_px < 0.15


def test_leaves_an_aligned_guide_alone():
    thermal, guide, _ = pair(2, IN_PLACE)
    found = refine(thermal, guide)
    assert (found.edges, found.moved) == ("agree", False)


def test_ignores_what_is_not_valid():
    thermal, guide, _ = pair(3, IN_PLACE, field=(2, 0))
    guide[:, 300:] = np.roll(guide, 30, axis=1)[:, 300:]
    found = refine(thermal, guide, np.tile(np.arange(640) < 300, (480, 1)))
    assert np.allclose(found.shift[:, :70].mean(axis=(0, 1)), (2, 0), atol=0.1)
    assert np.abs(found.shift[:, 80:] - (2, 0)).mean() < 0.5


def test_tells_another_scene_from_a_dark_one_and_moves_neither():
    thermal, guide, _ = pair(4, IN_PLACE)
    dark = np.random.default_rng(0).integers(0, 4, guide.shape, np.uint8)
    other, absent = refine(thermal, world(5)[1]), refine(thermal, dark)
    assert (other.edges, other.moved, other.error_px) == ("disagree", False, None)
    assert (absent.edges, absent.moved) == ("absent", False)
