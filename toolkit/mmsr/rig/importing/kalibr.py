"""Kalibr's camchain files."""

import re
from typing import Any

import numpy as np

from mmsr.rig.camera import LensModel
from mmsr.rig.importing.source import Found, Source, numbers, unsupported

_LENSES: dict[str, LensModel] = {"radtan": "brown", "none": "brown", "equidistant": "fisheye"}


def camera_keys(content: dict[Any, Any]) -> list[str]:
    """`cam0`, `cam1`…"""
    return [
        k for k, v in content.items() if re.fullmatch(r"cam\d+", str(k)) and isinstance(v, dict)
    ]


def read_camera(content: dict[Any, Any], source: Source) -> Found:
    """One camera of the chain. Its shift is Kalibr's: t_imu = t_cam + shift."""
    key = source.pick(camera_keys(content))
    entry = content[key]

    def read(name: str, *shape: int) -> np.ndarray:
        return numbers(entry.get(name), f"{key}.{name}", source.file, *shape)

    if (projection := entry.get("camera_model", "pinhole")) != "pinhole":
        raise unsupported(source.file, projection)
    fx, fy, cx, cy = read("intrinsics", 4)
    if (model := str(entry.get("distortion_model", "unnamed"))) not in _LENSES:
        raise unsupported(source.file, model)
    return Found(
        np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]),
        np.empty(0) if model == "none" else read("distortion_coeffs", -1),
        _LENSES[model],
        tuple(read("resolution", 2).tolist()) if "resolution" in entry else None,
        _from_origin(content, key, source),
        float(read("timeshift_cam_imu")) if "timeshift_cam_imu" in entry else None,
    )


def _from_origin(content: dict[Any, Any], key: str, source: Source) -> np.ndarray | None:
    """The camera from `cam0` along the chain or, in a file with no chain, from the IMU."""
    keys = camera_keys(content)
    if not any("T_cn_cnm1" in content[other] for other in keys):
        if "T_cam_imu" not in content[key]:
            return None
        return numbers(content[key]["T_cam_imu"], f"{key}.T_cam_imu", source.file, 4, 4)
    pose = np.eye(4)
    for link in (f"cam{index}" for index in range(int(key[3:]), 0, -1)):
        matrix = content[link].get("T_cn_cnm1") if link in keys else None
        pose = pose @ numbers(matrix, f"{link}.T_cn_cnm1", source.file, 4, 4)
    return pose
