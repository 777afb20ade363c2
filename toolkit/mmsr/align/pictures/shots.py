"""The thermal pictures of a folder, each with its photo: another file, or one inside its own."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmsr.data.import_pairs import read_pair_thermal
from mmsr.data.import_pairs.folders import (
    CameraFolders,
    FoundPairs,
    PairFiles,
    find_pairs,
    holds_pairs,
    walk_folders,
)
from mmsr.data.thermal import read_thermal
from mmsr.errors import InputError
from mmsr.formats.guide import open_guide
from mmsr.formats.images import list_pictures
from mmsr.formats.source import readable
from mmsr.formats.thermal import ThermalPicture

if TYPE_CHECKING:
    from mmsr.registration.pyramid import Pyramid

_JPEG = (".jpg", ".jpeg")
_HEAD_BYTES = 2**18
_NO_RIG = "If it is a recording, rig.yaml is missing: run `mmsr calibrate`, or pass --rig FILE."


@dataclass(frozen=True)
class Shot:
    """A thermal picture and its uint8 RGB photo.

    Attributes:
        guess: the map between them that the files state, if any.
        shown: where the photo holds a picture, unless everywhere.
    """

    thermal: ThermalPicture
    photo: np.ndarray
    guess: np.ndarray | None = None
    shown: np.ndarray | None = None

    @property
    def device(self) -> tuple[object, ...]:
        """What the shots of one device have in common."""
        own = self.thermal.photo
        return self.thermal.values.shape, self.photo.shape, own and own.real_to_ir

    def pyramid(self) -> Pyramid:
        """The pictures, ready to be matched."""
        from mmsr.registration.pyramid import Pyramid

        values, valid = self.thermal.values, self.thermal.valid
        known = values if valid is None else np.where(valid, values, np.nan)
        return Pyramid(known, self.photo, self.shown)


def find_shots(source: Path | CameraFolders) -> FoundPairs:
    """The pairs that `data import` would take, or else the FLIR JPEGs in the tree.

    Raises:
        InputError: there are neither.
    """
    if isinstance(source, CameraFolders):
        return find_pairs(source)
    try:
        return find_pairs(source)
    except InputError as error:
        jpegs = [path for folder in walk_folders(source) for path in list_pictures(folder, _JPEG)]
        if flir := [path for path in jpegs if _is_flir(path)]:
            return FoundPairs(_own_photos(flir, source), tuple(sorted({*jpegs} - {*flir})))
        if holds_pairs(source):
            raise InputError(f"{str(error).split(' For other data')[0]} {_NO_RIG}") from None
    raise InputError(
        f"{source}: has no rig.yaml, no pairs of pictures and no FLIR JPEGs. Put the pictures in "
        "thermal/ and visible/, or pass --thermal DIR --visible DIR."
    )


def read_shot(files: PairFiles, guide_scale: int) -> Shot:
    """Raises `InputError` if a file is damaged, or a FLIR JPEG has no photo."""
    from mmsr.registration import centred_guess
    from mmsr.registration.geometry import rescaling, size_of

    if files.thermal == files.visible and files.thermal.suffix.lower() in _JPEG:
        thermal = read_thermal(files.thermal, upright=True)
        if (own := thermal.photo) is None:
            raise InputError(
                f"{files.thermal}: holds no photo. Put such files in thermal/, and their photos "
                "under the same names in visible/."
            )
        sizes = size_of(thermal.values), size_of(own.rgb)
        guess = centred_guess(*sizes, own.real_to_ir, own.offset_xy) if own.real_to_ir else None
        return Shot(thermal, own.rgb, guess)
    thermal = read_pair_thermal(files)
    guide = open_guide(files.visible, thermal.as_cube(files.thermal), guide_scale)
    if not guide.georeferenced:
        return Shot(thermal, guide.photo())
    return Shot(
        thermal, guide.photo(), rescaling(size_of(thermal.values), guide.size), guide.seen()
    )


def _is_flir(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b"FLIR\0\x01" in file.read(_HEAD_BYTES)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check it.") from None


def _own_photos(paths: list[Path], source: Path) -> tuple[PairFiles, ...]:
    """Each sub-folder is a scene; where there is only one folder, each picture is."""
    stems, has_scenes = Counter(p.stem for p in paths), len({p.parent for p in paths}) > 1
    pairs = []
    for path in paths:
        folders = path.parent.relative_to(source).parts
        name = "_".join((*folders, path.stem)) if stems[path.stem] > 1 else path.stem
        scene = "/".join(folders) if has_scenes and folders else name
        pairs.append(PairFiles(readable(name), readable(scene), None, path, path))
    return tuple(pairs)
