import cv2
import numpy as np

from mmsr.camera_response import colour_matrix
from mmsr.simulate.snapshots import WAVELENGTHS_NM, cube_snapshot


def test_the_photo_shows_the_cubes_colours_at_the_true_places_and_not_in_place():
    shot = cube_snapshot(3, 2)
    colours = np.tensordot(shot.low, colour_matrix(WAVELENGTHS_NM, 51)[0], (0, 1))
    linear = (shot.photo.astype(np.float32) / 255) ** 2.2
    xy = shot.visible_xy.astype(np.float32)
    placed = cv2.remap(cv2.GaussianBlur(linear, (0, 0), 3.5), xy, None, cv2.INTER_LINEAR)
    unplaced = cv2.resize(linear, (80, 60), interpolation=cv2.INTER_AREA)
    assert np.abs(placed - colours).mean() < 0.003 < 0.02 < np.abs(unplaced - colours).mean()
