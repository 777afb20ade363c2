import numpy as np

from mmsr.report.before_after import hatched, outlined


def test_a_mask_is_seen_on_white_and_on_black_and_spares_the_rest():
    valid = np.ones((8, 10), bool)
    valid[2:4, 5:] = False
    for level in (0, 255):
        picture = np.full((32, 40, 3), level, np.uint8)
        changed = np.abs(hatched(picture, valid).astype(int) - level).max(axis=2) > 50
        assert np.array_equal(changed, ~valid.repeat(4, 0).repeat(4, 1))
        assert (picture == level).all()


def test_the_thermal_edge_is_drawn_where_it_is():
    thermal = np.random.default_rng(0).normal(20, 0.01, (60, 80))
    thermal[:, 30:] += 5
    drawn = outlined(thermal, np.zeros((120, 160, 3), np.uint8))
    columns = np.flatnonzero(drawn[..., 1].all(axis=0))
    assert drawn.shape == (360, 480, 3) and abs(columns.mean() - 179.5) <= 1
