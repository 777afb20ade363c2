"""The demo's one page: the calibration, the pairs, their true errors and the tables."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from mmsr.bench.report import Section
from mmsr.data.pairs import Pair
from mmsr.demo.accuracy import CalibrationAccuracy, Comparison, room_accuracy
from mmsr.report.page import false_colour, picture_uri, write_page

_OUTLINE = (0, 255, 255)


def write_demo_page(
    path: Path,
    calibration: CalibrationAccuracy,
    rooms: Mapping[str, list[Comparison]],
    section: Section,
    cube_section: Section,
) -> None:
    """Show each room by the pair whose error is that room's median."""
    typical = [sorted(room, key=lambda c: c.error_px)[len(room) // 2] for room in rooms.values()]
    write_page(
        path,
        "demo.html",
        calibration=calibration,
        rooms=[room_accuracy(room) for room in rooms.values()],
        panels={each.pair.scene: _panels(each) for each in typical},
        section=section,
        cube_section=cube_section,
    )


def _panels(comparison: Comparison) -> dict[str, str]:
    pair = comparison.pair
    pictures = {
        "Thermal": false_colour(pair.thermal),
        f"Aligned in 3-D: {comparison.error_px:.2f} px": _outlined(pair),
        f"One homography: {comparison.homography_error_px:.2f} px": _outlined(
            comparison.homography
        ),
    }
    return {caption: picture_uri(picture) for caption, picture in pictures.items()}


def _outlined(pair: Pair) -> np.ndarray:
    """The guide at twice its size, dark where invalid, under the thermal picture's edges."""
    guide = np.where(pair.valid[..., None], pair.visible, pair.visible // 3)
    guide, grey = (
        cv2.resize(picture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        for picture in (guide, false_colour(pair.thermal, palette="gray"))
    )
    guide[cv2.Canny(grey, 30, 70) > 0] = _OUTLINE
    return guide
