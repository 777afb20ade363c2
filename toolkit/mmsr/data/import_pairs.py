"""Folders of aligned pictures into a pairs dataset."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmsr.data.folders import PairFiles, find_pairs
from mmsr.data.guide import read_guide
from mmsr.data.hdf5 import is_finished
from mmsr.data.pairs import Pair, write_pairs
from mmsr.data.thermal import read_thermal
from mmsr.errors import InputError
from mmsr.fingerprint import files_fingerprint, fingerprint
from mmsr.progress import Progress, silent


@dataclass(frozen=True)
class Imported:
    """`written` is false if the output was up to date. `unpaired` pictures were left out."""

    written: bool
    unpaired: tuple[Path, ...]


def import_pairs(
    source: Path,
    output: Path,
    *,
    scene: str | None = None,
    guide_scale: int = 1,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Imported:
    """Store the pairs that `find_pairs` finds, with their thermal values unchanged.

    Args:
        scene: makes all pairs one scene of this name, as the frames of one video should be.
        guide_scale: how many times larger than the thermal pictures the guides are stored.

    Raises:
        InputError: a picture is damaged, in false colour, ambiguous or not of its partner's shape.
        OutputError: `output` cannot be written, or holds something else.
    """
    if not 1 <= guide_scale <= 16:
        raise InputError(f"The guide scale must be from 1 to 16, not {guide_scale}.")
    found = find_pairs(source)
    pairs = [replace(files, scene=scene or files.scene) for files in found.pairs]
    contents = []
    for done, files in enumerate(pairs):
        progress("Checking pictures", done, len(pairs))
        pictures = files_fingerprint((files.thermal, files.visible))
        contents.append((files.name, files.scene, files.split, pictures))
    digest = fingerprint("import", guide_scale, contents)
    if is_finished(output, digest, overwrite):
        return Imported(False, found.unpaired)
    with write_pairs(output, fingerprint=digest, source=source.resolve().name) as writer:
        for done, files in enumerate(pairs):
            progress("Importing pairs", done, len(pairs))
            writer.add(_read_pair(files, source, guide_scale))
    return Imported(True, found.unpaired)


def _read_pair(files: PairFiles, source: Path, guide_scale: int) -> Pair:
    thermal = read_thermal(files.thermal, upright=True)
    visible = read_guide(files.visible, thermal.values.shape, guide_scale)
    finite = np.isfinite(thermal.values)
    return Pair(
        files.name,
        thermal.values,
        visible,
        valid=np.ones(visible.shape[:2], bool),
        scene=files.scene,
        thermal_file=files.thermal.relative_to(source).as_posix(),
        split=files.split,
        thermal_valid=None if finite.all() else finite,
        attributes={"tinted": True} if thermal.tinted else {},
    )
