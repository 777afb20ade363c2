import cv2
import numpy as np
import pytest

from mmsr.data.thermal import read_thermal
from mmsr.errors import InputError

RAMP = np.tile(np.arange(7329, 7580, dtype=np.uint16), (4, 1))
GREY = np.tile(np.arange(20, 220, dtype=np.uint8), (4, 1))


@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("name", "values"), [("a.png", GREY), ("a.png", RAMP), ("a.tif", RAMP * np.float32(0.04))]
)
def test_every_level_survives(make_tree, name, values, channels, upright):
    stored = values if channels == 1 else np.dstack([values] * 3)
    thermal = read_thermal(make_tree(name, picture=stored) / name, upright=upright)
    np.testing.assert_array_equal(thermal.values, values, strict=True)
    assert not thermal.tinted


def test_tinted_grey_is_read_as_luma(make_tree):
    source = make_tree("a.png", picture=np.dstack([GREY + 10, GREY, GREY]))
    thermal = read_thermal(source / "a.png")
    np.testing.assert_array_equal(thermal.values, GREY + 3)
    assert thermal.tinted


@pytest.mark.parametrize("palette", [cv2.COLORMAP_JET, cv2.COLORMAP_INFERNO])
def test_false_colour_is_refused(make_tree, palette):
    source = make_tree("a.png", picture=cv2.applyColorMap(GREY, palette))
    with pytest.raises(InputError, match=r"a\.png: is in false colour"):
        read_thermal(source / "a.png")
