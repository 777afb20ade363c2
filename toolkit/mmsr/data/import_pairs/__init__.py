"""Folders of aligned pictures into a pairs dataset."""

import math
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import h5py
import numpy as np

from mmsr.data.container import claim_dataset
from mmsr.data.guide import read_guide
from mmsr.data.import_pairs.folders import CameraFolders, PairFiles, find_pairs
from mmsr.data.pairs import Pair, write_pairs
from mmsr.data.thermal import KELVIN_PER_DEGREE, ThermalPicture, read_thermal, refusal, valid_pixels
from mmsr.errors import InputError
from mmsr.formats.radiometric import UndecodableError
from mmsr.outputs.fingerprint import files_fingerprint, fingerprint
from mmsr.pictures import read_picture
from mmsr.progress import Progress, silent


@dataclass(frozen=True)
class Imported:
    """`written` is false if the output was up to date. `unpaired` pictures were left out.

    So were the files that cannot be decoded, for each of which `refused` has a message.
    """

    written: bool
    unpaired: tuple[Path, ...]
    refused: tuple[str, ...] = ()


@dataclass(frozen=True)
class ThermalUnit:
    """What the values mean in files that do not say: degrees `K`, `C` or `F`, or counts."""

    degrees: str | None = None
    kelvin_per_count: float | None = None

    def __post_init__(self) -> None:
        if self.degrees not in (None, *KELVIN_PER_DEGREE):
            raise InputError(f"--unit must be K, C or F, not {self.degrees}.")
        if self.kelvin_per_count is None:
            return
        if self.degrees:
            raise InputError("--unit and --kelvin-per-count both set the unit. Give one of them.")
        if not 0 < self.kelvin_per_count < math.inf:
            raise InputError(f"--kelvin-per-count must be above 0, not {self.kelvin_per_count}.")

    def attributes(self, thermal: ThermalPicture) -> dict[str, object]:
        """A pair's attributes. The file's own unit wins, and luma has none."""
        if thermal.tinted:
            return {"tinted": True}
        unit, step = thermal.unit, thermal.kelvin_per_count
        if step is None:
            unit = self.degrees
            step = KELVIN_PER_DEGREE[unit] if unit else self.kelvin_per_count
        known = {"unit": unit, "kelvin_per_count": step}
        return {key: value for key, value in known.items() if value}


def import_pairs(
    source: Path | CameraFolders,
    output: Path,
    *,
    scene: str | None = None,
    guide_scale: int = 1,
    unit: ThermalUnit | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Imported:
    """Store the pairs that `find_pairs` finds, with their thermal values unchanged.

    Videos, bags and radiometric JPEGs that cannot be decoded are left out and reported.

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
    unit = unit or ThermalUnit()
    digest = fingerprint("import", guide_scale, astuple(unit), contents)
    recordings = tuple(map(refusal, found.recordings))
    inputs = astuple(source) if isinstance(source, CameraFolders) else (source,)
    inputs += tuple(path for files in pairs for path in (files.thermal, files.visible))
    with claim_dataset(output, digest, inputs, overwrite) as finished:
        if finished:
            with h5py.File(output, "r", locking=False) as file:
                earlier = tuple(file.attrs.get("refused", "").splitlines())
            return Imported(False, found.unpaired, recordings + earlier)
        root = source.thermal.parent if isinstance(source, CameraFolders) else source
        refused: list[str] = []
        with write_pairs(output, fingerprint=digest, source=root.resolve().name) as writer:
            for done, files in enumerate(pairs):
                progress("Importing pairs", done, len(pairs))
                try:
                    writer.add(_read_pair(files, root, guide_scale, unit))
                except UndecodableError as error:
                    refused.append(str(error))
            if len(refused) == len(pairs):
                raise InputError(f"{refused[0]} No other pair can be read either.")
            if refused:
                writer.provenance["refused"] = "\n".join(refused)
    return Imported(True, found.unpaired, (*recordings, *refused))


def _read_pair(files: PairFiles, source: Path, guide_scale: int, unit: ThermalUnit) -> Pair:
    if files.thermal == files.visible:
        thermal = _alpha(files.thermal)
    else:
        thermal = read_thermal(files.thermal, upright=True)
    visible = read_guide(files.visible, thermal.values.shape, guide_scale)
    valid = valid_pixels(thermal.values)
    return Pair(
        files.name,
        thermal.values,
        visible,
        valid=np.ones(visible.shape[:2], bool),
        scene=files.scene,
        thermal_file=files.thermal.relative_to(source).as_posix(),
        split=files.split,
        thermal_valid=None if valid.all() else valid,
        attributes=unit.attributes(thermal),
    )


def _alpha(path: Path) -> ThermalPicture:
    """MFNet's fourth channel, even where it is so flat that it could be transparency."""
    picture = read_picture(path)
    if picture.shape[2:] != (4,):
        raise InputError(f"{path}: has no fourth channel, where MFNet keeps thermal. Remove it.")
    return ThermalPicture(picture[..., 3])
