"""`mmsr upscale`: super-resolution of a file, a folder or a `pairs.h5`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmsr.data.container import is_dataset
from mmsr.data.cube_guide import read_cube_guide
from mmsr.errors import InputError, MissingDependencyError, OutputError
from mmsr.formats import check_holds, dropped
from mmsr.formats.gdal import side_files
from mmsr.inference.check import Check, check
from mmsr.inference.files import jobs
from mmsr.inference.files.memory import check_memory
from mmsr.inference.files.outcome import Failure, UpscaleResult
from mmsr.inference.files.pairs import upscale_pairs
from mmsr.inference.files.picture import PictureStyle, with_pictures
from mmsr.inference.files.runner import Runner
from mmsr.inference.files.sources import open_guide, open_source
from mmsr.inference.files.units import with_stated_unit
from mmsr.inference.guides import Guide, is_cube, own_photo
from mmsr.inference.settings import UpscaleSettings
from mmsr.models.runtime.choice import Models
from mmsr.outputs.fingerprint import files_fingerprint, slow_to_fingerprint
from mmsr.progress import Progress, silent

if TYPE_CHECKING:
    from mmsr.formats.source import CubeSource
    from mmsr.fusion.guide import CubeGuide
    from mmsr.inference.enlarger import Enlarger


def upscale_files(
    source: str | Path,
    output: str | Path,
    guide: str | Path | None = None,
    settings: UpscaleSettings | None = None,
    *,
    preview: bool = False,
    check: bool = False,
    picture: PictureStyle | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> UpscaleResult:
    """Super-resolve `source` into the file or folder `output`, skipping what is done already.

    For a folder, `guide` is a folder too, and files that cannot be used become `failures`.
    `check` also measures the gain over bicubic on each input.
    With `picture`, each thermal output is also drawn for a report.

    Raises:
        InputError: a lone input, its guide or the model is missing, damaged or unsuitable.
        OutputError: an output cannot hold its values, or would replace something.
    """
    source, output, guide = Path(source), Path(output), Path(guide) if guide else None
    settings = settings or UpscaleSettings()
    home = source if source.is_dir() else source.parent
    if output.is_dir() and output.resolve() in [
        folder.resolve() for folder in (home, guide) if folder
    ]:
        raise OutputError(
            f"{output}: holds the input, which outputs would replace or be mistaken for. "
            "Choose another folder."
        )
    if picture and output.suffix.lower() in jobs.DATASETS:
        raise OutputError(f"{output}: has no room for pictures. Name a folder, or drop --picture.")
    runner = Runner(settings, Models(settings, later=True), preview, overwrite, check)
    result = _upscale(source, output, guide, runner, progress)
    if picture:
        return with_pictures(result, picture, settings.no_data, overwrite, progress)
    return result


def _upscale(
    source: Path, output: Path, guide: Path | None, runner: Runner, progress: Progress
) -> UpscaleResult:
    if source.is_dir():
        return _upscale_folder(source, output, guide, runner, progress)
    if source.suffix.lower() in jobs.DATASETS and is_dataset(source):
        if guide:
            raise InputError(f"{source}: holds its own guides. Drop --guide.")
        return UpscaleResult(upscale_pairs(source, output, runner, progress))
    inputs = jobs.input_files(source)
    if guide and guide.is_dir():
        folder, guide = guide, jobs.GuideFolder(guide).find(source)
        if guide is None:
            raise InputError(f"{folder}: holds no guide named like {source.name}. Give its file.")
    job = jobs.Job(inputs, output, guide)
    if not jobs.names_file(output):
        job = jobs.job_in_folder(inputs, output, guide, runner.settings.float32)
    jobs.check_apart([job])
    digest = _digest(job, runner)
    done = runner.check(job, digest)
    return UpscaleResult((runner.run(job, digest, done, partial(_prepare, job, runner), progress),))


def check_file(
    source: str | Path, guide: str | Path | None = None, settings: UpscaleSettings | None = None
) -> tuple[Check, list[str]]:
    """The gain over bicubic on one file, and notes for the user. Raises `InputError`."""
    source, settings = Path(source), settings or UpscaleSettings()
    if source.is_dir() or (source.suffix.lower() in jobs.DATASETS and is_dataset(source)):
        raise InputError(f"{source}: holds several inputs. Give one file, or -o with a folder.")
    runner = Runner(settings, Models(settings, later=True), preview=False, overwrite=False)
    job = jobs.Job(jobs.input_files(source), Path("unwritten.tif"), Path(guide) if guide else None)
    enlarger = _prepare(job, runner)
    return check(enlarger, runner.models, settings), enlarger.notes


def _upscale_folder(
    source: Path, output: Path, guide: Path | None, runner: Runner, progress: Progress
) -> UpscaleResult:
    if output.is_file() or jobs.names_file(output):
        raise OutputError(f"{output}: names a file, and {source} is a folder. Name a folder.")
    series = jobs.band_jobs(source, output, guide) if runner.settings.kind == "cube" else []
    guides = jobs.GuideFolder(guide) if guide and not series else None
    digests = {job: _digest(job, runner) for job in series}
    failures, outputs = [], []
    for path in [] if series else jobs.list_inputs(source):
        try:
            partner = guides.find(path) if guides else None
            job = jobs.job_in_folder(
                jobs.input_files(path), output, partner, runner.settings.float32
            )
            digests[job] = _digest(job, runner)
        except (InputError, MissingDependencyError) as error:
            failures.append(Failure(path, str(error)))
    jobs.check_apart(list(digests))
    checked = {job: runner.check(job, digest) for job, digest in digests.items()}
    if not all(checked.values()):
        runner.models.get_ready()  # A fault of the model is not one of each file.
    for index, (job, done) in enumerate(checked.items()):

        def overall(stage: str, part: float, whole: float, index: int = index) -> None:
            progress(stage, index + part / whole, len(checked))

        try:
            made = runner.run(job, digests[job], done, partial(_prepare, job, runner), overall)
        except (InputError, MissingDependencyError) as error:
            failures.append(Failure(job.inputs[0], str(error)))
            continue
        if guides and not job.guide and not made.guided:
            alone = f"{made.input}: has no partner in {guide}, so it is enlarged without a guide."
            made = replace(made, notes=(*made.notes, alone))
        outputs.append(made)
    return UpscaleResult(tuple(outputs), tuple(failures))


def _digest(job: jobs.Job, runner: Runner) -> str:
    read = [*job.inputs, *job.guide_files]
    if slow_to_fingerprint(read):
        _open(job, runner)
    return runner.digest(files_fingerprint(read + [s for path in read for s in side_files(path)]))


def _open(
    job: jobs.Job, runner: Runner
) -> tuple[CubeSource, Guide | CubeGuide | None, UpscaleSettings]:
    settings = replace(runner.settings, float32=runner.settings.float32 or job.float32)
    source = open_source(job.inputs, settings.kind or runner.models.kind, settings.reading)
    if settings.no_data is not None:
        source = replace(source, no_data=settings.no_data)
    least = settings.scale or 2  # What is too large at any scale is refused before any work.
    bands, height, width = source.shape
    dtype = np.dtype(np.float32) if settings.float32 else source.dtype
    check_holds(job.output, (bands, height * least, width * least), dtype)
    check_memory(source)
    source = with_stated_unit(source, settings)
    return source, _guide(job, source, settings, settings.kind or runner.models.kind), settings


def _prepare(job: jobs.Job, runner: Runner) -> Enlarger:
    source, guide, settings = _open(job, runner)

    from mmsr.inference.enlarger import Enlarger

    enlarger = Enlarger(source, guide, runner.models, settings)
    lost = dropped(job.output, enlarger.enlarged())
    if lost := [name for name in lost if name != "no-data value" or settings.no_data is None]:
        enlarger.notes.append(f"{job.output}: has no room for the {' or '.join(lost)}. A .tif has.")
    return enlarger


def _guide(
    job: jobs.Job, source: CubeSource, settings: UpscaleSettings, kind: str | None
) -> Guide | CubeGuide | None:
    if job.guide and is_cube(source, kind):
        values, georeferenced = read_cube_guide(job.guide, source)

        from mmsr.fusion.guide import CubeGuide

        return CubeGuide(str(job.guide), values, georeferenced)
    if job.guide:
        return Guide(str(job.guide), open_guide(job.guide, source, settings.scale))
    return own_photo(source) if settings.own_photo else None
