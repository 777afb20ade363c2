"""Which file goes where, settled from names alone before any work."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from mmsr import pictures
from mmsr.data import thermal
from mmsr.data.import_cubes.folders import find_cubes
from mmsr.data.import_pairs.folders import THERMAL_NAMES, VISIBLE_NAMES
from mmsr.errors import InputError, OutputError
from mmsr.formats import WRITERS, output_files
from mmsr.formats.envi import envi_files
from mmsr.outputs.claim import refuse_inputs

PREVIEW = ".preview.png"
_LOSSY = (".jpg", ".jpeg")
_OWN_FILES = (*thermal.SUFFIXES, *thermal.REFUSED, ".mat")


@dataclass(frozen=True)
class Job:
    """One output. `inputs` is a file, an ENVI header and its data, or a picture for each band.

    Attributes:
        float32: the input's format cannot hold the values, so the output is float32 TIFF.
    """

    inputs: tuple[Path, ...]
    output: Path
    guide: Path | None = None
    float32: bool = False

    @property
    def outputs(self) -> tuple[Path, ...]:
        """The files that it writes."""
        return output_files(self.output, self.inputs)

    @property
    def preview(self) -> Path:
        """Where its before-and-after picture goes."""
        return self.output.with_name(self.output.name + PREVIEW)


def list_inputs(folder: Path) -> list[Path]:
    """The pictures, cubes and recordings directly in a folder. Raises `InputError` if none."""
    files = pictures.list_pictures(folder, (*_OWN_FILES, ".hdr"))
    found = [path for path in files if not path.name.endswith(PREVIEW)]
    if not found:
        raise InputError(
            f"{folder}: holds no pictures or cubes. Give the folder that they lie directly in."
        )
    return found


def input_files(path: Path) -> tuple[Path, ...]:
    """The files that an input is read from. Raises `InputError`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    return (path,) if path.suffix.lower() in _OWN_FILES else envi_files(path)


def job_in_folder(inputs: tuple[Path, ...], folder: Path, guide: Path | None) -> Job:
    """The job that keeps the input's stem, and its format if that holds the values."""
    first = inputs[0]
    if first.suffix.lower() in WRITERS and first.suffix.lower() not in _LOSSY:
        return Job(inputs, folder / first.name, guide)
    return Job(inputs, folder / f"{first.stem}.tif", guide, float32=True)


def band_jobs(source: Path, folder: Path) -> list[Job]:
    """A TIFF for each series of numbered band pictures in a tree. Raises `InputError`."""
    cubes = find_cubes(source, "cube").cubes
    return [Job(c.paths, folder / f"{c.name}.tif") for c in cubes if c.layout == "bands"]


def names_file(output: Path) -> bool:
    """Whether OUTPUT is a file and not a folder. Raises `OutputError` for an unknown format."""
    if output.is_dir() or not output.suffix[1:2].isalpha():
        return False
    if output.suffix.lower() not in WRITERS:
        raise OutputError(
            f"{output}: is of no format that is written. End it in one of {', '.join(WRITERS)}, "
            "or name a folder."
        )
    return True


class GuideFolder:
    """Guides by stem, in which words such as `thermal` and `rgb` do not count."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: is not a folder. Give a folder of guides for a folder.")
        self._guides = defaultdict(list)
        for path in pictures.list_pictures(folder):
            self._guides[_view(path)].append(path)

    def find(self, picture: Path) -> Path | None:
        """A picture's guide, if it has one. Raises `InputError` if it has two."""
        found = [path for path in self._guides[_view(picture)] if not path.samefile(picture)]
        if len(found) > 1:
            raise InputError(f"{picture}: could be guided by {found[0]} or {found[1]}. Remove one.")
        return found[0] if found else None


def check_apart(jobs: list[Job]) -> None:
    """Raise `OutputError` if an output would replace an input or another output."""
    read = (path for job in jobs for path in (*job.inputs, job.guide) if path)
    refuse_inputs((path for job in jobs for path in job.outputs), read)
    makers: dict[str, Job] = {}
    for job in jobs:
        for path in job.outputs:
            first = makers.setdefault(path.name.casefold(), job)
            if first is not job:
                raise OutputError(
                    f"{job.inputs[0]}: would be written to {path}, as {first.inputs[0].name} "
                    "would. Rename or move one of the two."
                )


def _view(path: Path) -> tuple[str, ...]:
    words = path.stem.replace("-", "_").replace(" ", "_").split("_")
    return tuple(word for word in words if word.lower() not in THERMAL_NAMES + VISIBLE_NAMES)
