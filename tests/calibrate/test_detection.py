import cv2
import numpy as np
import pytest

from mmsr.calibrate.detection import detect_board
from mmsr.calibrate.pipeline import calibrate_rig
from mmsr.rig import Rig
from mmsr.rig.board import Board
from mmsr.rig.pose import transform
from mmsr.session.writer import write_frame
from mmsr.simulate.boards import BoardSimulation
from mmsr.simulate.cameras import simulated_rig

SPECS = [
    "chess:8x6:50mm",
    "circles:5x4:60mm",
    "acircles:4x7:40mm",
    "acircles:4x6:40mm",
    "holes:6x4:60mm",
]


def grey(counts):
    return cv2.normalize(counts, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


LOOKS = {
    "16 bits": lambda counts: counts,
    "inverted": lambda counts: 255 - grey(counts),
    "false colour": lambda counts: cv2.applyColorMap(grey(counts), cv2.COLORMAP_INFERNO)[..., ::-1],
    "rainbow": lambda counts: cv2.applyColorMap(grey(counts), cv2.COLORMAP_JET)[..., ::-1],
}


@pytest.fixture(scope="module", params=SPECS)
def small(request):
    return BoardSimulation(Board.parse(request.param), simulated_rig(0.25, (160, 120)), views=10)


@pytest.mark.parametrize("look", LOOKS)
def test_every_board_is_found_however_it_looks(small, look):
    board, camera = small.board, small.rig.camera("thermal")
    for view in range(3):
        found = detect_board(LOOKS[look](small.frame("thermal", view)), board).pixels
        true = camera.project(transform(small.pose("thermal", view), board.points))
        assert found is not None
        assert min(np.abs(found[order] - true).max() for order in board.symmetries) < 2


def test_every_board_gives_the_true_lens(small, tmp_path):
    for view in range(small.views):
        write_frame(tmp_path, "thermal", view, small.frame("thermal", view))
    result = calibrate_rig(tmp_path, small.board)
    assert result.cameras["thermal"].found == small.views
    assert result.cameras["thermal"].rms_px < 0.1
    assert Rig.load(result.rig).camera("thermal").fx == pytest.approx(200, rel=0.01)


@pytest.mark.parametrize("spec", ["chess:8x6", "circles:5x4"])
@pytest.mark.parametrize("shape", [(120, 160), (8, 8), (3, 200), (3000, 16)])
@pytest.mark.parametrize("levels", [1, 255])
def test_a_blank_or_noisy_picture_has_no_board(spec, shape, levels):
    picture = np.random.default_rng(0).integers(0, levels, shape, np.uint8)
    assert detect_board(picture, Board.parse(spec)).pixels is None


@pytest.mark.parametrize("degrees", [0, 25, 100])
def test_blobs_that_touch_and_fade_are_found_from_the_others(degrees):
    board = Board.parse("circles:6x4")
    warp = cv2.getRotationMatrix2D((2.5, 1.5), degrees, 40)
    warp[:, 2] += 160
    true = board.cells @ warp[:, :2].T + warp[:, 2]
    picture = np.full((320, 320), 100, np.float32)
    for centre, (column, _) in zip(true, board.cells, strict=True):
        radius, level = (20, 0) if column < 2 else (17, 14 * column)
        cv2.circle(picture, np.rint(16 * centre).astype(int), 16 * radius, int(level), -1, shift=4)
    picture = cv2.GaussianBlur(picture, (0, 0), 1.5)
    picture += np.random.default_rng(0).normal(0, 1, picture.shape)
    found = detect_board(picture, board).pixels
    assert min(np.abs(found[order] - true).max() for order in board.symmetries) < 0.15 * 40
    assert detect_board(picture, Board.parse("circles:7x4")).other_grid == (6, 4)
    cv2.circle(picture, np.rint(true[-1]).astype(int), 20, 100, -1)
    assert detect_board(picture, board).pixels is None
