"""OpenCV's matrices, under the names that its samples use: in `FileStorage`, YAML or `.npz`."""

import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import cv2
import numpy as np

from mmsr.errors import InputError
from mmsr.rig.camera import LensModel
from mmsr.rig.importing.source import Found, Source, numbers, unsupported

_MATRIX = re.compile(r"(?:cameramatrix|intrinsics?|intrinsicmatrix|mtx|k|m)(\d*|left|right)")
_DISTORTION = re.compile(r"(?:dist(?:ortion)?(?:coef(?:f|ficient)?s?)?|d)(\d*|left|right)")
_LENSES: dict[bool, LensModel] = {False: "brown", True: "fisheye"}


def read_storage(text: str, file: Path) -> dict[str, Any]:
    """The matrices, numbers and names in the text of a `FileStorage` file."""
    try:
        flags = cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY
        storage = cv2.FileStorage(text.strip() + "\n", flags)
        keys = storage.root().keys()
        return {key: _value(storage.getNode(key)) for key in keys}
    except (cv2.error, SystemError) as error:
        raise InputError(
            f"{file}: is not an XML or YAML file that OpenCV can read. "
            "Save it again with cv2.FileStorage."
        ) from error


def read_npz(file: Path) -> dict[str, Any]:
    """The arrays of numbers that `np.savez` wrote. Pickled objects are never loaded."""
    content = {}
    try:
        with np.load(file) as archive:
            for key in archive:
                with suppress(ValueError):
                    content[key] = archive[key]
    except (BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{file}: is a damaged .npz file. Save it again.") from error
    return content


def _plain_keys(content: dict[Any, Any]) -> dict[str, Any]:
    return {re.sub(r"[_ -]", "", str(key).lower()): value for key, value in content.items()}


def _value(node: cv2.FileNode) -> object:
    if node.isMap():
        return None if node.getNode("dt").empty() else node.mat()
    if node.isSeq():
        return [_value(node.at(index)) for index in range(node.size())]
    return node.string() if node.isString() else node.real()


def read_camera(content: dict[Any, Any], source: Source) -> Found:
    """One camera. Those of a stereo file go by their keys' endings: `M1`, `D1` are camera `1`."""
    file, content = source.file, _plain_keys(content)
    if "xi" in content:
        raise unsupported(file, "omni")
    matrices = [key for key, value in content.items() if not isinstance(value, float)]  # not k1
    keys = {match[1]: key for key in matrices if (match := _MATRIX.fullmatch(key))}
    if not keys:
        raise InputError(
            f"{file}: has no cam0, camera_matrix, K, mtx or M1. Give a Kalibr, ROS or OpenCV "
            "calibration, or rename its key; a file of R and T goes with --extrinsics."
        )
    ending = source.pick([ending or "0" for ending in keys])
    ending = ending if ending in keys else ""
    distortions = {
        m[1]: value for key, value in content.items() if (m := _DISTORTION.fullmatch(key))
    }
    size, lens = None, None
    if "imagewidth" in content:
        sides = [content["imagewidth"], content.get("imageheight")]
        size = tuple(numbers(sides, "image_width, image_height", file, 2).tolist())
    elif "imagesize" in content:
        size = tuple(numbers(content["imagesize"], "imageSize", file, 2).tolist())
    if "fisheyemodel" in content:
        lens = _LENSES[bool(numbers(content["fisheyemodel"], "fisheye_model", file))]
    return Found(
        numbers(content[keys[ending]], "the camera matrix", file, 3, 3),
        numbers(distortions.get(ending), f"distCoeffs{ending} (or D{ending})", file, -1),
        lens,
        size,
    )


def read_pose(content: dict[Any, Any], file: Path) -> np.ndarray:
    """The 4×4 matrix of a file's `R`, a matrix or a rotation vector, and `T`, in its own unit."""
    content, pose = _plain_keys(content), np.eye(4)
    turn = numbers(content.get("r"), "R", file, -1)
    pose[:3, :3] = cv2.Rodrigues(turn)[0] if turn.size == 3 else numbers(turn, "R", file, 3, 3)
    pose[:3, 3] = numbers(content.get("t"), "T", file, 3)
    return pose
