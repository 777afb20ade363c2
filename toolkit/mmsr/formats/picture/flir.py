"""FLIR's radiometric JPEG: an FFF file, cut into APP1 segments. ExifTool documents its records."""

import struct
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from mmsr.formats.exif import upright
from mmsr.formats.images import DamagedPictureError, decode_picture
from mmsr.formats.source import EmbeddedPhoto
from mmsr.formats.thermal import ThermalPicture, UndecodableError

_RAW, _PHOTO, _CAMERA, _PICTURE_IN_PICTURE = 0x01, 0x0E, 0x20, 0x2A
_PIXELS_AT = 32


def read_flir(
    path: Path, segments: Sequence[tuple[str, bytes]], orientation: int
) -> ThermalPicture | None:
    """Float32 kelvin, by the emissivity and distance that it stores. None if it is not FLIR's.

    Raises:
        UndecodableError: its thermal data is damaged.
    """
    parts = [data[8:] for _, data in segments if data.startswith(b"FLIR\0")]
    if not parts:
        return None
    try:
        records = _records(b"".join(parts))
        with np.errstate(all="ignore"):
            counts = _counts(path, records[_RAW])
            kelvin = _kelvin(counts, records[_CAMERA])
            cold, hot = _out_of_range(counts, kelvin, records[_CAMERA])
        kelvin[cold | hot] = np.nan
        if np.isnan(kelvin).all():
            raise ValueError("no temperature")
        photo = _photo(path, records, orientation) if _PHOTO in records else None
    except (KeyError, ValueError, ArithmeticError, struct.error, DamagedPictureError) as error:
        raise UndecodableError(
            f"{path}: is a FLIR JPEG whose radiometric data cannot be decoded. Copy it again, or "
            "export its temperatures as CSV or float TIFF."
        ) from error
    notes = tuple(
        f"{path}: {pixels.sum()} pixels are too {side} for the camera's range, so they are masked."
        for side, pixels in (("cold", cold), ("hot", hot))
        if pixels.any()
    )
    kelvin = upright(kelvin, orientation)
    valid = ~np.isnan(kelvin) if np.isnan(kelvin).any() else None
    return ThermalPicture(
        kelvin, unit="K", kelvin_per_count=1, valid=valid, photo=photo, notes=notes
    )


def _records(fff: bytes) -> dict[int, bytes]:
    """The first record of each type. The format's version, from 100 to 199, tells the order."""
    order = ">" if 100 <= int.from_bytes(fff[20:24], "big") < 200 else "<"
    start, count = struct.unpack_from(order + "II", fff, 24)
    entries = struct.iter_unpack(order + "H10xII12x", fff[start : start + 32 * count])
    return {kind: fff[at : at + length] for kind, at, length in reversed(list(entries))}


def _order(record: bytes) -> str:
    """Each record has a byte order of its own, and begins with a small number that tells it."""
    return "<" if record[1:2] == b"\0" else ">"


def _counts(path: Path, record: bytes) -> np.ndarray:
    order, pixels = _order(record), record[_PIXELS_AT:]
    if not pixels.startswith(b"\x89PNG"):
        width, height = struct.unpack_from(order + "HH", record, 2)
        return np.frombuffer(pixels, order + "u2", width * height).reshape(height, width)
    counts = decode_picture(path, pixels)
    if counts.ndim != 2 or counts.dtype != np.uint16:
        raise ValueError("no counts")
    # Most cameras swap the bytes, against the PNG standard. The wrong order looks like noise.
    return min(counts.byteswap(), counts, key=lambda c: np.abs(np.diff(c.astype(int))).mean())


def _floats(camera: bytes, offset: int, count: int) -> np.ndarray:
    return np.frombuffer(camera, _order(camera) + "f4", count, offset).astype(float)


def _planck(camera: bytes) -> tuple[float, ...]:
    """The calibration constants R1 / R2, B, F and O."""
    (r1, b, f), (r2,) = _floats(camera, 0x58, 3), _floats(camera, 0x30C, 1)
    return r1 / r2, b, f, *struct.unpack_from(_order(camera) + "i", camera, 0x308)


def _signal(kelvin: float, camera: bytes) -> float:
    """The count that a black body gives."""
    r, b, f, offset = _planck(camera)
    return r / (np.exp(b / kelvin) - f) - offset


def _out_of_range(
    counts: np.ndarray, kelvin: np.ndarray, camera: bytes
) -> tuple[np.ndarray, np.ndarray]:
    """Where the sensor is saturated at its cold end, and at its hot end.

    The limits are a black body's temperatures. A surface of low emissivity may be hotter than the
    upper one without saturating the sensor, so that one is compared with the counts alone.
    """
    hottest_k, coldest_k = _floats(camera, 0xA8, 2)
    if not 0 < coldest_k < hottest_k:
        return np.zeros(counts.shape, bool), np.zeros(counts.shape, bool)
    cold = (counts < _signal(coldest_k, camera) + 0.5) | (kelvin < coldest_k)
    return cold, counts > _signal(hottest_k, camera) - 0.5


def _kelvin(counts: np.ndarray, camera: bytes) -> np.ndarray:
    """Planck's law, once what is reflected, and emitted by the air and any window, is taken off.

    As in Thermimage, the window is taken to stand half way to the object.
    """
    scene = _floats(camera, 0x20, 8)
    emissivity, distance_m, reflected_k, air_k, window_k, window, _, humidity = scene
    alpha1, alpha2, beta1, beta2, share = _floats(camera, 0x70, 5)
    saturated = np.exp(np.polyval([6.8455e-7, -2.7816e-4, 6.939e-2, 1.5587], air_k - 273.15))
    water = np.sqrt(saturated * (humidity / 100 if humidity > 2 else humidity))
    dense, thin = np.exp(
        -np.sqrt(distance_m / 2) * np.array([alpha1 + beta1 * water, alpha2 + beta2 * water])
    )
    air = share * dense + (1 - share) * thin
    emitted = counts.astype(float)
    layers = (air, air_k), (window, window_k), (air, air_k), (emissivity, reflected_k)
    for passed, own_k in layers:
        emitted = (emitted - (1 - passed) * _signal(own_k, camera)) / passed
    r, b, f, offset = _planck(camera)
    kelvin = b / np.log(r / (emitted + offset) + f)
    return np.where(kelvin > 0, kelvin, np.nan).astype(np.float32)


def _photo(path: Path, records: dict[int, bytes], orientation: int) -> EmbeddedPhoto:
    decode = partial(_decode_photo, path, records[_PHOTO][_PIXELS_AT:], orientation)
    if _PICTURE_IN_PICTURE not in records:
        return EmbeddedPhoto(decode)
    order = _order(records[_CAMERA])
    real_to_ir, x, y = struct.unpack_from(order + "fhh", records[_PICTURE_IN_PICTURE])
    # How a step right and a step down move, when the picture is turned.
    steps = upright(np.array([[0, x], [y, x + y]]), orientation)
    offset = int(steps[0, 1] - steps[0, 0]), int(steps[1, 0] - steps[0, 0])
    return EmbeddedPhoto(decode, real_to_ir if real_to_ir > 0 else None, offset)


def _decode_photo(path: Path, content: bytes, orientation: int) -> np.ndarray:
    """A photo that is stored as PNG has Y, Cb and Cr for channels."""
    photo = decode_picture(path, content, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if content.startswith(b"\x89PNG"):
        photo = cv2.cvtColor(photo[..., [2, 0, 1]], cv2.COLOR_YCrCb2BGR)
    return upright(cv2.cvtColor(photo, cv2.COLOR_BGR2RGB), orientation)
