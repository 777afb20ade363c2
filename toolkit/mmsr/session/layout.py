"""What the folders and file names of a recording mean."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mmsr.errors import InputError
from mmsr.pictures import list_pictures

FOLDER_NAMES = {
    "visible": ("visible", "rgb", "color", "colour"),
    "depth": ("depth",),
    "thermal": ("thermal", "lwir"),
    "depth-ir": ("depth-ir",),
}
_NUMBER = re.compile(r"(\d{10}[_,-]\d{3,9}|\d+(?:\.\d+)?)\D*$")
_FASTEST_HZ = 250


def find_streams(folder: Path) -> dict[str, list[Path]]:
    """The pictures of every stream that has any, under the stream's standard name."""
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
    numbers = []
    for file in files:
        if not (match := _NUMBER.search(file.stem)):
            raise InputError(
                f"{file}: its name holds no capture time. Name frames like "
                "1700000000.033333.png, or pass --stills for independent shots."
            )
        numbers.append(re.sub("[_,-]", ".", match[1]))
    times = np.array(numbers, np.float64)
    order = np.argsort(times, kind="stable")
    steps = np.diff(times[order])
    if (steps == 0).any():
        first, second = (files[i] for i in order[np.argmin(steps) :][:2])
        raise InputError(f"{first}: has the same capture time as {second.name}. Remove one.")
    if any("." in number for number in numbers):
        return times
    if len(steps) and np.median(steps) >= 1000 / _FASTEST_HZ:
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


def _cores(files: Sequence[Path]) -> list[tuple[str, Path]]:
    stems = [file.stem for file in files]
    start = _shared_length(stems, r".*[^\W\d_]\d?[_\-. ]|\D*")
    cut = _shared_length([stem[::-1] for stem in stems], r"\D*")
    return [(file.stem[start : len(file.stem) - cut], file) for file in files]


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
