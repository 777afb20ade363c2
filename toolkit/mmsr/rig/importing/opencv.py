"""OpenCV's `FileStorage` files, XML or YAML, under the key names that its samples use."""

import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mmsr.errors import InputError
from mmsr.rig.camera import LensModel
from mmsr.rig.importing.source import Found, Source, numbers, unsupported

_MATRIX = re.compile(r"(?:cameramatrix|intrinsics?|mtx|k|m)(\d*|left|right)")
_DISTORTION = ("distortioncoefficients", "distcoeffs", "distortion", "dist", "d")
_LENSES: dict[bool, LensModel] = {False: "brown", True: "fisheye"}


def read_storage(file: Path) -> dict[str, Any]:
    """The matrices, numbers and names in a file, by key in lower case without underscores."""
    try:
        text = file.read_text(encoding="utf-8-sig").strip() + "\n"
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        keys = storage.root().keys()
        return {key.lower().replace("_", ""): _value(storage.getNode(key)) for key in keys}
    except (cv2.error, SystemError, UnicodeError) as error:
        raise InputError(
            f"{file}: is not an XML or YAML file that OpenCV can read. "
            "Save it again with cv2.FileStorage, as UTF-8."
        ) from error


def _value(node: cv2.FileNode) -> object:
    if node.isMap():
        return None if node.getNode("dt").empty() else node.mat()
    if node.isSeq():
        return [_value(node.at(index)) for index in range(node.size())]
    return node.string() if node.isString() else node.real()


def read_camera(source: Source) -> Found:
    """One camera. Those of a stereo file go by their keys' endings: `M1`, `D1` are camera `1`."""
    file, content = source.file, read_storage(source.file)
    if "xi" in content:
        raise unsupported(file, "omni")
    keys = {match[1]: key for key in content if (match := _MATRIX.fullmatch(key))}
    if not keys:
        raise InputError(
            f"{file}: has no camera_matrix, cameraMatrix, K or M1. "
            "Rename its key; a file of R and T goes with --extrinsics."
        )
    ending = source.pick([ending or "0" for ending in keys])
    ending = ending if ending in keys else ""
    distortion = next((content[n + ending] for n in _DISTORTION if n + ending in content), None)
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
        numbers(distortion, f"distCoeffs{ending} (or D{ending})", file, -1),
        lens,
        size,
    )


def read_pose(file: Path) -> np.ndarray:
    """The 4×4 matrix of a file's `R`, a matrix or a rotation vector, and `T`, in its own unit."""
    content, pose = read_storage(file), np.eye(4)
    turn = numbers(content.get("r"), "R", file, -1)
    pose[:3, :3] = cv2.Rodrigues(turn)[0] if turn.size == 3 else numbers(turn, "R", file, 3, 3)
    pose[:3, 3] = numbers(content.get("t"), "T", file, 3)
    return pose
