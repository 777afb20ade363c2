"""By default the thermal model leaves a lens's blur, and `--deblur` undoes it."""

import cv2
import numpy as np
import pytest

import mmsr
from mmsr.data.resize import enlarge


def averaged(image, scale):
    return cv2.resize(image, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)


def error(estimate, truth):
    return np.sqrt(np.mean((estimate - truth)[16:-16, 16:-16] ** 2))


@pytest.mark.parametrize("scale", [2, 4, 8])
def test_a_soft_image_stays_soft_unless_it_is_deblurred(scene, scale):
    sharp = scene(0, scale, 48, 64)[2]
    soft = cv2.GaussianBlur(sharp, (0, 0), 0.8 * scale)
    low, model = averaged(soft, scale), mmsr.load_model(scale=scale)
    faithful, deblurred = model(low), model(low, deblur=True)
    assert error(faithful, soft) < error(enlarge(low, scale), soft)
    assert error(deblurred, sharp) < error(faithful, sharp) - 0.05


def test_the_command_deblurs_as_python_does_and_refuses_where_it_cannot(run, scene, cube):
    low = scene()[0]
    np.save("a.npy", low)
    np.save("cube.npy", cube()[0])
    run("a.npy -o b.npy --deblur")
    np.testing.assert_array_equal(np.load("b.npy"), mmsr.upscale(low, deblur=True))
    assert "--overwrite" in run("a.npy -o b.npy", 2).stderr
    for others in ("a.npy --model bicubic", "cube.npy --as cube --band-axis 0"):
        assert "Drop --deblur" in run(f"{others} -o c.npy --deblur", 2).stderr


def test_the_check_finds_that_deblurring_a_soft_scene_loses(run, scene):
    np.save("soft.npy", cv2.GaussianBlur(scene(0, 4, 48, 64)[2], (0, 0), 4))
    assert "worse than bicubic" not in run("soft.npy --check").stderr
    assert (
        "worse than bicubic on this input. Drop --deblur" in run("soft.npy --check --deblur").stderr
    )
