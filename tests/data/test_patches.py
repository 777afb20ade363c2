import numpy as np

from mmsr.train.patches.places import Patch, draw_patches, patches_per_epoch


def test_the_eight_orientations_differ_and_turn_all_layers_alike():
    grey = np.arange(48).reshape(6, 8)
    patches = [Patch(0, 1, 2, 4, orientation) for orientation in range(8)]
    cuts = [patch.orient(grey[patch.window]) for patch in patches]
    assert len({cut.tobytes() for cut in cuts}) == 8
    for patch, cut in zip(patches, cuts, strict=True):
        assert sorted(cut.flat) == sorted(grey[1:5, 2:6].flat)
        assert np.array_equal(patch.orient(np.stack([grey[patch.window]] * 3))[2], cut)


def test_patches_reach_every_place_and_stay_inside():
    patches = draw_patches([(4, 4), (5, 6)], 4, 300, np.random.default_rng(0))
    places = {(patch.picture, patch.top, patch.left) for patch in patches}
    assert places == {(0, 0, 0)} | {(1, top, left) for top in range(2) for left in range(3)}


def test_an_epoch_is_the_grid_in_eight_orientations():
    assert patches_per_epoch([(480, 640)] * 2, 96) == 2 * 5 * 6 * 8
