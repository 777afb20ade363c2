import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmsr.rig import Camera

LENSES = {
    "pinhole": ((), "brown"),
    "four": ((0.06, -0.02, 6e-4, -4e-4), "brown"),
    "barrel": ((-0.22, 0.12, -8e-4, 5e-4, 0.01), "brown"),
    "rational": ((0.5, -0.1, 1e-3, -2e-3, 0.02, 0.8, -0.05, 0.03), "brown"),
    "fisheye": ((-0.03, 0.01, -0.004, 0.001), "fisheye"),
}
CAMERAS = {
    name: Camera((640, 480), 500, 505, 322.5, 236.25, *lens) for name, lens in LENSES.items()
}
every_lens = pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)


@every_lens
def test_projection_is_opencvs(camera):
    points = np.random.default_rng(0).uniform([-0.7, -0.5, 1], [0.7, 0.5, 4], (200, 1, 3))
    project = cv2.fisheye.projectPoints if camera.model == "fisheye" else cv2.projectPoints
    distortion = np.array(camera.distortion or (0.0,) * 4)
    expected = project(points, np.zeros(3), np.zeros(3), camera.matrix, distortion)[0]
    np.testing.assert_allclose(camera.project(points), expected, atol=1e-8)


@every_lens
@seeded
@given(x=st.floats(-0.5, 639.5), y=st.floats(-0.5, 479.5), depth_m=st.floats(0.05, 100))
def test_a_pixel_survives_the_round_trip_at_any_depth(camera, x, y, depth_m):
    ray = camera.unproject(np.array([x, y]))
    assert ray[2] == 1
    np.testing.assert_allclose(camera.project(ray * depth_m), [x, y], atol=1e-6)


@seeded
@given(k1=st.floats(-0.3, 0.3), k2=st.floats(0, 0.15), p=st.floats(-3e-3, 3e-3))
def test_every_ray_of_a_plausible_lens_returns_to_its_pixel(k1, k2, p):
    camera = Camera((32, 24), 32, 32, 15.5, 11.5, (k1, k2, p, -p))
    np.testing.assert_allclose(camera.project(camera.rays()), camera.pixels(), atol=1e-4)


@every_lens
def test_points_behind_the_camera_have_no_pixel(camera):
    assert np.isnan(camera.project(np.array([[0.1, 0.1, -1], [0.1, 0.1, 0], [0, 0, 0]]))).all()


def test_a_barrel_lens_does_not_fold_far_points_back_into_view():
    camera = Camera((640, 480), 500, 500, 319.5, 239.5, (-0.3, 0, 0, 0))
    far = np.array([[1.8, 0, 1.0]])
    folded = cv2.projectPoints(far, np.zeros(3), np.zeros(3), camera.matrix, camera.lens[6:10])[0]
    assert camera.contains(folded).all()
    assert np.isnan(camera.project(far)).all()
    assert np.isnan(camera.unproject(np.array([319.5 + 400, 239.5]))).all()


@pytest.mark.parametrize(("factor", "size"), [(0.25, (160, 120)), (3, (1920, 1440))])
def test_scaling_keeps_the_sensors_corners(factor, size):
    camera = CAMERAS["barrel"]
    corners = camera.unproject(np.array([[-0.5, -0.5], [639.5, 479.5]]))
    scaled = camera.scaled(factor)
    assert scaled.size == size
    np.testing.assert_allclose(scaled.project(corners) + 0.5, [[0, 0], size], atol=1e-6)


def test_the_sensor_ends_half_a_pixel_beyond_the_outer_centres():
    pixels = np.array([[-0.5, -0.5], [639.4, 479.4], [-0.6, 0], [0, 479.5], [np.nan, 0]])
    assert CAMERAS["pinhole"].contains(pixels).tolist() == [True, True, False, False, False]
