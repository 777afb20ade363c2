"""The calibration's report: detections, coverage, residuals and what to record next."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mmsr.calibrate.bundle import Bundle, rms_px
from mmsr.calibrate.detection import grey_channels
from mmsr.calibrate.joint import JointFit
from mmsr.calibrate.result import CalibrationResult, final_bundles
from mmsr.calibrate.single import CameraFit
from mmsr.pictures import DamagedPictureError, read_picture
from mmsr.report.charts import Chart, Series
from mmsr.report.page import false_colour, picture_uri, write_page

_WIDTH = 300


@dataclass(frozen=True)
class _View:
    name: str
    picture: str | None
    remark: str
    used: bool


def write_report(
    path: Path,
    result: CalibrationResult,
    fits: Mapping[str, CameraFit],
    joint: JointFit,
    simulated: bool,
) -> None:
    """Write one self-contained page."""
    cameras = [
        {
            "name": name,
            "result": result.cameras[name],
            "values": dict(zip(own.lens.names, own.lens.values(own.camera), strict=True)),
            "lenses": fits[name].held_out_px,
            "charts": _charts(bundle),
            "views": _views(fits[name], bundle),
        }
        for name, bundle in final_bundles(fits, joint).items()
        for own in bundle.members
    ]
    write_page(path, "calibration.html", result=result, cameras=cameras, simulated=simulated)


def _charts(bundle: Bundle) -> list[Chart]:
    member = bundle.members[0]
    (width, height), found = member.camera.size, member.pixels.reshape(-1, 2)
    frame = Series("picture", np.array([0, 1, 1, 0, 0]) * width, np.array([0, 0, 1, 1, 0]) * height)
    points = Series("board points", found[:, 0], height - found[:, 1], dots=True)
    x, y = bundle.residuals().reshape(-1, 2).T
    return [
        Chart("Coverage", "x, px", "px from the bottom", [points, frame], equal_axes=True),
        Chart("Residuals", "x, px", "y, px", [Series("", x, y, dots=True)], equal_axes=True),
    ]


def _views(own: CameraFit, bundle: Bundle) -> list[_View]:
    errors, pixels = rms_px(bundle.residuals(), 1), bundle.members[0].pixels
    unused = [
        _View(own.files[s].name, _thumbnail(own.files[s]), why, False)
        for s, why in own.rejected.items()
    ]
    return unused + [
        _View(own.files[shot].name, _thumbnail(own.files[shot], points), f"{error:.2f} px", True)
        for shot, points, error in zip(own.shots, pixels, errors, strict=True)
    ]


def _thumbnail(file: Path, pixels: np.ndarray | None = None) -> str | None:
    try:
        grey = next(grey_channels(read_picture(file)))
    except DamagedPictureError:
        return None
    zoom = _WIDTH / grey.shape[1]
    small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    picture = false_colour(small, palette="gray")
    for x, y in [] if pixels is None else np.round(16 * ((pixels + 0.5) * zoom - 0.5)).tolist():
        cv2.circle(picture, (int(x), int(y)), 28, (255, 40, 40), -1, cv2.LINE_AA, shift=4)
    return picture_uri(picture)
