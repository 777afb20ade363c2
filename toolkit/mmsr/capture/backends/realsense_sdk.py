"""The RealSense SDK's lenses, poses and options, in the terms of `rig.yaml`."""

import importlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from mmsr.capture.backends.realsense_stream import Stream
from mmsr.capture.source import CameraError
from mmsr.errors import MissingDependencyError
from mmsr.rig import Sensor
from mmsr.rig.camera import Camera


def sdk() -> Any:
    """The module `pyrealsense2`."""
    try:
        return importlib.import_module("pyrealsense2")
    except ImportError as error:
        raise MissingDependencyError(
            f"RealSense cameras need pyrealsense2 ({error}). Run `pip install pyrealsense2`, "
            "and on Debian or Ubuntu `sudo apt-get install libusb-1.0-0`."
        ) from error


def info(device: Any, key: str) -> str:
    """One of a device's `camera_info` texts; empty if it has none."""
    field = getattr(sdk().camera_info, key)
    return str(device.get_info(field)) if device.supports(field) else ""


def camera_of(intrinsics: Any) -> Camera:
    """The camera that projects as the SDK does.

    Despite its name, `inverse_brown_conrady` maps rays to pixels. It and the modified model differ
    from OpenCV's only in applying the tangential terms after the radial ones.
    """
    size = intrinsics.width, intrinsics.height
    pinhole = intrinsics.fx, intrinsics.fy, intrinsics.ppx, intrinsics.ppy
    model, coefficients = intrinsics.model.name, tuple(intrinsics.coeffs)
    if model == "kannala_brandt4":
        return Camera(size, *pinhole, coefficients[:4], "fisheye")
    if model.endswith("brown_conrady"):
        return Camera(size, *pinhole, coefficients)
    if model == "none":
        return Camera(size, *pinhole)
    raise CameraError(f"RealSense: the lens model {model} is not supported. Use a depth camera.")


def camera_entries(streams: Mapping[str, Stream]) -> dict[str, Sensor]:
    """The factory calibration of the depth camera and, if there is one, the colour camera."""
    depth = streams["depth"]
    unit = depth.sensor.get_option(sdk().option.depth_units)
    # The SDK's float32 millimetre is 0.0010000000475.
    entries = {"depth": _entry(depth, None, metres_per_count=float(f"{unit:.7g}"))}
    if visible := streams.get("visible"):
        extrinsics = depth.profile.get_extrinsics_to(visible.profile)
        visible_from_depth = np.eye(4)
        visible_from_depth[:3, :3] = np.reshape(extrinsics.rotation, (3, 3), order="F")
        visible_from_depth[:3, 3] = extrinsics.translation
        entries["visible"] = _entry(visible, visible_from_depth)
    return entries


def settings(device: Any, streams: Mapping[str, Stream]) -> dict[str, object]:
    """The device's identity, and each stream's mode, lens model and options."""
    keys = "name", "serial_number", "firmware_version", "usb_type_descriptor"
    found: dict[str, object] = {key: text for key in keys if (text := info(device, key))}
    for name, stream in streams.items():
        found[f"{name}.mode"] = stream.mode
        if name == "depth-ir":  # it shares the depth stream's lens and options
            continue
        found[f"{name}.lens_model"] = stream.profile.get_intrinsics().model.name
        for option in stream.sensor.get_supported_options():
            with suppress(RuntimeError):  # some can be read only while streaming
                found[f"{name}.{option.name}"] = stream.sensor.get_option(option)
    return found


def _entry(stream: Stream, from_depth: np.ndarray | None, **units: float) -> Sensor:
    try:
        return Sensor.of(camera_of(stream.profile.get_intrinsics()), from_depth, **units)
    except ValueError as error:
        raise CameraError(
            f"RealSense: the calibration of its {stream.profile.stream_name()} stream is not a "
            "camera's. Restore the factory calibration with RealSense Viewer."
        ) from error
