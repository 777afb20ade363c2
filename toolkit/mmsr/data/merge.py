"""Several pairs datasets into one."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mmsr.data.hdf5 import is_finished
from mmsr.data.pairs import PairInfo, PairsFile, write_pairs
from mmsr.errors import InputError
from mmsr.fingerprint import files_fingerprint, fingerprint
from mmsr.progress import Progress, silent


@dataclass(frozen=True)
class Merged:
    """`written` is false if the output was up to date. `joined_scenes` were in several inputs."""

    written: bool
    joined_scenes: tuple[str, ...]


def merge_pairs(
    inputs: Sequence[Path],
    output: Path,
    *,
    separate_scenes: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Merged:
    """Copy every pair, with its split and attributes. A name that is taken gains `~2`, `~3`…

    Scenes of one name are one place, so that no later split can part them, unless
    `separate_scenes` is set. A scene that is merely named after its one picture says nothing of a
    place, so it joins its namesake only if the thermal pixels are the same.

    Raises:
        InputError: an input is damaged or repeated, or a joined scene would be on two sides.
        OutputError: `output` cannot be written, or holds something else.
    """
    if not inputs:
        raise InputError("There is nothing to merge. Give at least one dataset.")
    infos, provenances = [], []
    for path in inputs:
        with PairsFile(path) as file:
            infos.append(file.infos())
            provenances.append(file.provenance)
    if len({path.resolve() for path in inputs}) < len(inputs):
        twice = max(inputs, key=lambda path: sum(map(path.samefile, inputs)))
        raise InputError(f"{twice}: is given twice. Name each dataset once.")
    joined = () if separate_scenes else _joined_scenes(inputs, infos)
    digest = fingerprint("merge", separate_scenes, files_fingerprint(inputs))
    if is_finished(output, digest, overwrite):
        return Merged(False, joined)

    source = ", ".join(path.name for path in inputs)
    done, total = 0, sum(map(len, infos))
    scene_of_picture: dict[tuple[str, bytes], str] = {}
    with write_pairs(output, **_agreed(provenances)) as writer:
        writer.provenance.update(fingerprint=digest, source=source)
        for number, path in enumerate(inputs, 1):
            with PairsFile(path) as file:
                for pair in file:
                    progress("Merging pairs", done, total)
                    scene = pair.scene
                    if scene == pair.name:
                        picture = scene, hashlib.sha256(pair.thermal.tobytes()).digest()
                        scene = scene_of_picture.setdefault(picture, writer.free_name(pair.name))
                    elif separate_scenes:
                        scene = f"{number}/{scene}"
                    writer.add(replace(pair, scene=scene))
                    done += 1
    return Merged(True, joined)


def _joined_scenes(inputs: Sequence[Path], infos: list[list[PairInfo]]) -> tuple[str, ...]:
    holders: dict[str, set[Path]] = defaultdict(set)
    sides: dict[str, set[str | None]] = defaultdict(set)
    for path, pairs in zip(inputs, infos, strict=True):
        for info in pairs:
            if info.scene != info.name:
                holders[info.scene].add(path)
                sides[info.scene].add(info.split)
    joined = tuple(sorted(scene for scene, paths in holders.items() if len(paths) > 1))
    for scene in joined:
        if len(sides[scene] - {None}) > 1:
            raise InputError(
                f"{' and '.join(map(str, sorted(holders[scene])))}: each has a scene `{scene}`, "
                "which would lie in more than one split. If these are different places, pass "
                "--separate-scenes; otherwise merge the unsplit files, and split afterwards."
            )
    return joined


def _agreed(provenances: list[dict[str, Any]]) -> dict[str, Any]:
    """The root attributes that are true of every input."""
    return {
        key: value
        for key, value in provenances[0].items()
        if all(key in other and np.array_equal(other[key], value) for other in provenances[1:])
    }
