"""Which file goes where, settled from names alone before any work."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from mmsr.data import thermal
from mmsr.data.container import is_dataset
from mmsr.data.import_cubes.folders import find_cubes
from mmsr.data.import_pairs.folders import mixed_pictures, nearby_views, view_name
from mmsr.data.readers import cube_paths
from mmsr.errors import InputError, OutputError
from mmsr.formats import CUBE_READERS, WRITERS, images, output_files
from mmsr.outputs.claim import refuse_inputs

PREVIEW, PICTURE = ".preview.png", ".picture.png"
DATASETS = (".h5", ".hdf5")
_LOSSY = (".jpg", ".jpeg")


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
    def guide_files(self) -> tuple[Path, ...]:
        """The guide, with its data if it is an ENVI header."""
        if self.guide and self.guide.suffix.lower() == ".hdr" and self.guide.is_file():
            return cube_paths(self.guide)
        return (self.guide,) if self.guide else ()

    @property
    def preview(self) -> Path:
        """Where its before-and-after picture goes."""
        return self.output.with_name(self.output.name + PREVIEW)


def list_inputs(folder: Path) -> list[Path]:
    """The pictures, cubes and recordings directly in a folder. Raises `InputError` if none."""
    files, photos = thermal.list_thermal(folder, tuple(CUBE_READERS)), mixed_pictures(folder)[1]
    found = [
        path
        for path in sorted(set(files) - set(photos))
        if not path.name.endswith((PREVIEW, PICTURE))
        and not (path.suffix in DATASETS and is_dataset(path))
    ]
    if not found:
        raise InputError(
            f"{folder}: holds no pictures or cubes. Give the folder that they lie directly in."
        )
    return found


def input_files(path: Path) -> tuple[Path, ...]:
    """The files that an input is read from. Raises `InputError`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    return (path,) if thermal.is_thermal_file(path) else cube_paths(path)


def job_in_folder(inputs: tuple[Path, ...], folder: Path, guide: Path | None, float32: bool) -> Job:
    """The job that keeps the input's stem, and its format if that holds the values."""
    first, suffix = inputs[0], inputs[0].suffix.lower()
    whole_numbers = suffix in images.SUFFIXES and suffix not in CUBE_READERS
    if suffix in WRITERS and suffix not in _LOSSY and not (float32 and whole_numbers):
        return Job(inputs, folder / first.name, guide)
    return Job(inputs, folder / f"{first.stem}.tif", guide, float32=suffix not in CUBE_READERS)


def band_jobs(source: Path, folder: Path, guide: Path | None) -> list[Job]:
    """A TIFF for each series of numbered band pictures in a tree. A `guide` file, which may be one
    of the series as a panchromatic band is, serves a lone series. Raises `InputError`."""
    series = [cube for cube in find_cubes(source, "cube").cubes if cube.layout == "bands"]
    if not (guide and series):
        return [Job(cube.paths, folder / f"{cube.name}.tif") for cube in series]
    if len(series) > 1 or not guide.is_file():
        raise InputError(f"{source}: holds band files. Give one cube's folder, and one guide file.")
    bands = tuple(path for path in series[0].paths if not path.samefile(guide))
    return [Job(bands or series[0].paths, folder / f"{series[0].name}.tif", guide)]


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
            raise InputError(
                f"{folder}: is not a folder. Give a folder of guides for a folder, "
                "or --as cube if its files are the bands of one cube."
            )
        self._guides = defaultdict(list)
        for path in images.list_pictures(folder):
            self._guides[view_name(path)].append(path)

    def find(self, picture: Path) -> Path | None:
        """A picture's guide, if it has one. Raises `InputError` if it has two."""
        named = (self._guides[view] for view in nearby_views(view_name(picture)))
        others = ([path for path in paths if not path.samefile(picture)] for paths in named)
        found: list[Path] = next(filter(None, others), [])
        if len(found) > 1:
            raise InputError(f"{picture}: could be guided by {found[0]} or {found[1]}. Remove one.")
        return found[0] if found else None


def check_apart(jobs: list[Job]) -> None:
    """Raise `OutputError` if an output would replace an input or another output."""
    read = (path for job in jobs for path in (*job.inputs, *job.guide_files))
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
