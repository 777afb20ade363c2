import numpy as np

from mmsr.data.patches import Patch, draw_patches, patches_per_epoch


def test_the_eight_orientations_differ_and_turn_all_layers_alike():
    grey = np.arange(48).reshape(6, 8)
    patches = [Patch(0, 1, 2, 4, orientation) for orientation in range(8)]
    assert len({patch.cut(grey).tobytes() for patch in patches}) == 8
    for patch in patches:
        assert sorted(patch.cut(grey).flat) == sorted(grey[1:5, 2:6].flat)
        assert np.array_equal(patch.cut(np.stack([grey] * 3))[2], patch.cut(grey))


def test_patches_reach_every_place_and_stay_inside():
    patches = draw_patches([(4, 4), (5, 6)], 4, 300, np.random.default_rng(0))
    places = {(patch.picture, patch.top, patch.left) for patch in patches}
    assert places == {(0, 0, 0)} | {(1, top, left) for top in range(2) for left in range(3)}


def test_an_epoch_is_the_grid_in_eight_orientations():
    assert patches_per_epoch([(480, 640)] * 2, 96) == 2 * 5 * 6 * 8
