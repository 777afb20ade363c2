"""A cube as numbered grey pictures, one for each band."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmsr.errors import InputError
from mmsr.formats import tiff
from mmsr.formats.source import CubeSource, Place, ReadOptions
from mmsr.pictures import read_picture

_NUMBERED = re.compile(r"(?P<prefix>.*?)(?P<number>\d+(\.\d+(?= ?nm))?) ?(?P<nm>nm)?", re.I)


def group_bands(pictures: Sequence[Path]) -> dict[str, list[Path]]:
    """The pictures whose stems end in a number, by what comes before it, in numeric order."""
    groups = defaultdict(list)
    for path in pictures:
        if match := _NUMBERED.fullmatch(path.stem):
            groups[match["prefix"]].append((float(match["number"]), path))
    return {prefix: [path for _, path in sorted(found)] for prefix, found in groups.items()}


def is_grey(picture: np.ndarray) -> bool:
    """Whether a picture has one channel, or three equal ones beside any alpha."""
    return picture.ndim == 2 or bool(np.all(picture[..., :3] == picture[..., :1]))


def open_bands(pictures: Sequence[Path]) -> CubeSource:
    """One of `group_bands`' lists. Stems such as `band_450nm` give the wavelengths."""
    matches = [match for path in pictures if (match := _NUMBERED.fullmatch(path.stem))]
    numbers = np.array([float(match["number"]) for match in matches])
    for before, after, step in zip(pictures, pictures[1:], np.diff(numbers), strict=False):
        if step == 0:
            raise InputError(f"{after}: has the same number as {before.name}. Remove one of them.")
        if step > 1 and numbers[0] <= 1:
            raise InputError(f"{after}: follows {before.name}, so a band is missing. Add it.")
    first = _read_band(pictures[0])

    def read(place: Place) -> np.ndarray:
        window = np.empty([part.stop - part.start for part in place], first.dtype)
        for index, path in enumerate(pictures[place[0]]):
            band = _read_band(path)
            if (band.shape, band.dtype) != (first.shape, first.dtype):
                raise InputError(
                    f"{path}: is {band.shape} {band.dtype}, but {pictures[0].name} is "
                    f"{first.shape} {first.dtype}. Save all bands alike, or pass --as rgb if "
                    "these are photographs."
                )
            window[index] = band[place[1:]]
        return window

    return CubeSource(
        tuple(pictures),
        "bands",
        read,
        (len(pictures), *first.shape),
        first.dtype,
        "BHW",
        wavelengths_nm=numbers if all(match["nm"] for match in matches) else None,
        full_scale=255.0 if first.dtype == np.uint8 else None,
    )


def _read_band(path: Path) -> np.ndarray:
    if path.suffix.lower() in tiff.SUFFIXES:
        picture = np.moveaxis(tiff.open_tiff(path, ReadOptions()).read(), 0, 2)
    else:
        picture = read_picture(path)
    if not is_grey(picture):
        raise InputError(f"{path}: is in colour, so it is no band. Remove it, or pass --as rgb.")
    return picture if picture.ndim == 2 else picture[..., 0]
