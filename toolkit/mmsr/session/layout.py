"""What the folders and file names of a recording mean."""

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mmsr.errors import InputError
from mmsr.formats.images import list_pictures

CAPTURE_LOG = "capture.json"
FREEZE_S = 0.12
"""A thermal picture that stands longer is frozen; 9 Hz cameras repeat theirs for less."""
FOLDER_NAMES = {
    "visible": ("visible", "rgb", "color", "colour"),
    "depth": ("depth",),
    "thermal": ("thermal", "lwir"),
    "depth-ir": ("depth-ir",),
}
_NUMBER = re.compile(r"(\d{10}[_,-]\d{3,9}|\d+(?:\.\d+)?)\D*$")
_DATE = re.compile(r"(?<![\d.])20\d\d(-?)(0[1-9]|1[0-2])\1[0-3]\d[T_ -]?[0-2]\d([-:.]?[0-5]\d){2}")
_UNIX_TIME = re.compile(r"(?<![\d.])1\d{9}")
_LABEL = re.compile(r"(?<=\d)[_ -](?=\d*[^\W\d_])[^\W_]+$")
"""An ending such as `_cam0` or `_16bit`, whose digits say nothing of the frame."""
_BAG = re.compile(r"\.(bag(\.active)?|(db3|mcap)(\.zstd)?)$", re.IGNORECASE)
_EPOCH_S = (1e9, 2e9)
_FASTEST_HZ, _SLOWEST_S = 250, 10
_EVEN_HZ = 63
"""Above this rate, perfectly even steps are taken for frame numbers and not milliseconds."""


def bag_files(path: Path) -> list[Path]:
    """In order, the files of a ROS bag or RealSense recording. Empty if `path` is neither."""
    files = [path] if path.is_file() else list(path.glob("[!.]*"))
    return sorted(
        (file for file in files if _BAG.search(file.name) and file.is_file()),
        key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file.name),
    )


def refuse_bag(path: Path) -> None:
    """Raise `InputError`, with the command that converts it, for a bag in place of a session."""
    if bag_files(path) and not any(path.glob("*/")) and not (path.is_dir() and list_pictures(path)):
        name = shlex.quote(f"{path.resolve().name.partition('.')[0]}-session")
        raise InputError(
            f"{path}: is a bag, not a session. Run `mmsr capture {name} --source "
            f"{shlex.quote(str(path))}`, and then give {name} in its place."
        )


def read_capture_log(folder: Path) -> dict[str, Any]:
    """What `mmsr capture` noted. Empty for a session that was made otherwise."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / CAPTURE_LOG).read_bytes()))
    return {}


def refuse_unfinished(folder: Path) -> None:
    """Raise `InputError` if the folder holds only the first part of a bag."""
    if recording := read_capture_log(folder).get("converting"):
        raise InputError(
            f"{folder}: holds only a part of {recording}, because its conversion has not finished. "
            "If it has stopped, run the same `mmsr capture` command again."
        )


def find_streams(folder: Path) -> dict[str, list[Path]]:
    """The pictures of every stream that has any, under the stream's standard name."""
    refuse_bag(folder)
    refuse_unfinished(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give one that holds visible/ and thermal/.")
    children = sorted(path for path in folder.iterdir() if path.is_dir())
    streams = {}
    for stream, names in FOLDER_NAMES.items():
        found = {path: list_pictures(path) for path in children if path.name.lower() in names}
        filled = [path for path, files in found.items() if files]
        if len(filled) > 1:
            raise InputError(
                f"{folder}: {filled[0].name}/ and {filled[1].name}/ could both be the {stream} "
                "stream. Move one away."
            )
        if filled:
            streams[stream] = found[filled[0]]
    for path in children:
        if "thermal" not in streams and path.name.lower() in ("ir", "infrared"):
            raise InputError(
                f"{path}: may be thermal, or a depth camera's near-infrared. "
                "Rename it to thermal or to depth-ir."
            )
    return streams


def capture_times(files: Sequence[Path]) -> np.ndarray:
    """Seconds, from stems in seconds, milli-, micro- or nanoseconds, with or without a prefix."""
    if files and all(_DATE.search(f.stem) and not _UNIX_TIME.search(f.stem) for f in files):
        raise InputError(
            f"{files[0]}: is named by date and time of day, which is not read as a capture time. "
            "Name frames like 1700000000.033333.png, or pass --stills for independent shots."
        )
    numbers = []
    for file, stem in zip(files, _unlabelled(files), strict=True):
        if not (match := _NUMBER.search(stem)):
            raise InputError(
                f"{file}: its name holds no capture time. Name frames like "
                "1700000000.033333.png, or pass --stills for independent shots."
            )
        numbers.append(match[1])
    # ROS users write seconds and nanoseconds as two whole numbers, often without leading zeros.
    parts = [re.split("[_-]", number) for number in numbers]
    width = max((len(own[1]) for own in parts if len(own) > 1), default=0)
    numbers = [
        f"{own[0]}.{own[1].zfill(width)}" if len(own) > 1 else own[0].replace(",", ".")
        for own in parts
    ]
    times = np.array(numbers, np.float64)
    order = np.argsort(times, kind="stable")
    steps = np.diff(times[order])
    if (steps == 0).any():
        first, second = (files[i] for i in order[np.argmin(steps) :][:2])
        raise InputError(f"{first}: has the same capture time as {second.name}. Remove one.")
    if any("." in number for number in numbers):
        return times
    for per_second in (1, 1e3, 1e6, 1e9):
        seconds = times / per_second
        # A clock that counts from boot passes these values too, but not at a camera's pace.
        paced = not len(steps) or np.median(steps) / per_second <= _SLOWEST_S
        if paced and _EPOCH_S[0] <= seconds.min() < _EPOCH_S[1]:
            return seconds
    # Every fifth or tenth frame of a video would pass for a fast camera's milliseconds.
    thinned = len(steps) and steps.min() < 1000 / _EVEN_HZ and not (steps % steps.min()).any()
    if len(steps) and np.median(steps) >= 1000 / _FASTEST_HZ and not thinned:
        return times / 1000.0 ** np.floor(np.log10(np.median(steps) * _FASTEST_HZ) / 3)
    raise InputError(
        f"{files[0].parent}: its files are numbered, not named by capture time. Pass --stills if "
        "files of one name are one shot; otherwise name them like 1700000000.033333.png."
    )


def match_shots(streams: Mapping[str, Sequence[Path]]) -> dict[str, dict[str, Path]]:
    """Shot name to stream to file. Files match by stem, or by the part that is left of it
    without their folder's common prefix and suffix (`thermal_0007`, `zed_0007`)."""
    by_stem = _group({name: [(f.stem, f) for f in files] for name, files in streams.items()})
    by_core = _group({name: _cores(files) for name, files in streams.items()})
    return by_core if len(by_core) < len(by_stem) else by_stem


def _unlabelled(files: Sequence[Path]) -> list[str]:
    """The stems, without a label that all of several end in."""
    stems = [file.stem for file in files]
    label = _LABEL.search(stems[0]) if len(stems) > 1 else None
    if label and all(stem.endswith(label[0]) for stem in stems):
        return [stem.removesuffix(label[0]) for stem in stems]
    return stems


def _cores(files: Sequence[Path]) -> list[tuple[str, Path]]:
    stems = _unlabelled(files)
    start = _shared_length(stems, r".*[^\W\d_]\d?[_\-. ]|\D*")
    cut = _shared_length([stem[::-1] for stem in stems], r"\D*")
    return [(stem[start : len(stem) - cut], file) for stem, file in zip(stems, files, strict=True)]


def _shared_length(stems: Sequence[str], pattern: str) -> int:
    """How much of the start that all stems share matches the pattern."""
    match = re.match(pattern, os.path.commonprefix(stems))  # noqa: RUF071 (letters, not folders)
    return match.end() if match else 0


def _group(keyed: Mapping[str, Sequence[tuple[str, Path]]]) -> dict[str, dict[str, Path]]:
    shots: dict[str, dict[str, Path]] = {}
    for stream, files in keyed.items():
        for key, file in files:
            other = shots.setdefault(key, {}).setdefault(stream, file)
            if other != file:
                raise InputError(f"{file}: is the same shot as {other.name}. Remove one.")
    return dict(sorted(shots.items()))
