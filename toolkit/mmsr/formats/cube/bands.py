"""A cube as numbered grey pictures, one for each band."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmsr.errors import InputError
from mmsr.formats import tiff
from mmsr.formats.images import read_picture
from mmsr.formats.source import Band, CubeSource, Place, ReadOptions

_NUMBERED = re.compile(
    r"(?P<prefix>.*?)(?P<number>(?<=B)8A|\d+(\.\d+(?= ?nm))?) ?(?P<nm>nm)?", re.IGNORECASE
)
_B8A = 8.5
"""Sentinel-2's band 8A lies between its bands 8 and 9."""


def group_bands(pictures: Sequence[Path]) -> dict[str, list[Path]]:
    """The pictures whose stems end in a number, by what comes before it, in numeric order."""
    groups = defaultdict(list)
    for path in pictures:
        if match := _NUMBERED.fullmatch(path.stem):
            groups[match["prefix"]].append((_number(match), path))
    return {prefix: [path for _, path in sorted(found)] for prefix, found in groups.items()}


def is_grey(picture: np.ndarray) -> bool:
    """Whether a picture has one channel, or three equal ones beside any alpha."""
    return picture.ndim == 2 or bool(np.all(picture[..., :3] == picture[..., :1]))


def open_bands(pictures: Sequence[Path]) -> CubeSource:
    """One of `group_bands`' lists. Stems such as `band_450nm` give the wavelengths."""
    matches = [match for path in pictures if (match := _NUMBERED.fullmatch(path.stem))]
    numbers = np.array([_number(match) for match in matches])
    for before, after, step in zip(pictures, pictures[1:], np.diff(numbers), strict=False):
        if step == 0:
            raise InputError(f"{after}: has the same number as {before.name}. Remove one of them.")
        # Sentinel-2's products leave bands out by design.
        if step > 1 and numbers[0] <= 1 and _B8A not in numbers:
            raise InputError(
                f"{after}: follows {before.name}, so a band is missing. Add it, or move "
                "the later ones out."
            )
    # A TIFF is read by windows. Other pictures are decoded whole, so they are not kept.
    tiffs = {path: _open_band(path) for path in pictures if path.suffix.lower() in tiff.SUFFIXES}
    first = tiffs.get(pictures[0]) or _open_band(pictures[0])

    def read(place: Place) -> np.ndarray:
        window = np.empty([part.stop - part.start for part in place], first.dtype)
        for index, path in enumerate(pictures[place[0]]):
            band = tiffs.get(path) or _open_band(path)
            if _kind(band) != _kind(first):
                raise InputError(
                    f"{path}: is {_kind(band)}, but {pictures[0].name} is {_kind(first)}. "
                    "Save all bands alike, or pass --as rgb if these are photographs."
                )
            window[index] = band.read(*place[1:])[0]
        return window

    bands = [(*tiffs.get(path, first).metadata.bands, Band())[0] for path in pictures]
    return CubeSource(
        tuple(pictures),
        "bands",
        read,
        (len(pictures), *first.shape[1:]),
        first.dtype,
        "BHW",
        wavelengths_nm=numbers if all(match["nm"] for match in matches) else None,
        full_scale=255.0 if first.dtype == np.uint8 else None,
        no_data=first.no_data,
        valid=first.valid,
        georeference=first.georeference,
        metadata=replace(first.metadata, bands=tuple(bands)),
    )


def _number(match: re.Match[str]) -> float:
    return _B8A if match["number"].upper() == "8A" else float(match["number"])


def _open_band(path: Path) -> CubeSource:
    if path.suffix.lower() in tiff.SUFFIXES:
        band = tiff.open_tiff(path, ReadOptions())
    else:
        pixels = np.atleast_3d(read_picture(path))
        band = CubeSource((path,), "picture", pixels.__getitem__, pixels.shape, pixels.dtype, "HWB")
    if band.shape[0] > 1 and not is_grey(band.read().transpose(1, 2, 0)):
        raise InputError(f"{path}: is in colour, so it is no band. Remove it, or pass --as rgb.")
    return band


def _kind(band: CubeSource) -> str:
    marked = "" if band.no_data is None else f" with {band.no_data:g} for no data"
    return f"{band.shape[1:]} {band.dtype}{marked}"
