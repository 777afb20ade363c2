"""A session in, `pairs.h5`, `trajectory.txt` and `report.html` out.

1. `opening` reads the session, and `checks.request` refuses what cannot be done.
2. `segment` takes a few seconds at a time: `tracking` finds the poses and clocks (Eq. 1 and 2),
   and `rendering` fuses depth, chooses views and renders each pair (Eq. 3). For stills, and
   without depth, `static` renders from the rig's own transforms.
3. `checks.correction` measures each pair by its own edges, and corrects it.
4. `checks.diagnosis` drops the pairs that share a fault, and names its cause.
5. `outputs` writes the files.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from mmsr.align.checks.request import check_request
from mmsr.align.opening import open_recording
from mmsr.align.result import AlignResult
from mmsr.align.settings import AlignSettings
from mmsr.data.container import claim_dataset
from mmsr.data.merge import merge_datasets
from mmsr.data.pairs import PairsFile
from mmsr.errors import InputError
from mmsr.outputs.fingerprint import files_fingerprint, fingerprint
from mmsr.progress import Progress, silent
from mmsr.session import Session

if TYPE_CHECKING:
    from mmsr.align.checkpoint import Checkpoint

_MOST_THREADS = 8
_DENSE = (1, 2, 3)
"""With `every` among these, most of the frames that are tracked are rendered too."""
_REVISION = 3
"""Raise it when the same inputs give other pairs, so that older results are not up to date."""


def align_session(
    folder: str | Path,
    output: str | Path | None = None,
    settings: AlignSettings | None = None,
    *,
    rig_file: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> AlignResult:
    """Align a recording into `output`, by default its own `aligned` folder.

    Run again, an unfinished job resumes and a finished one does nothing.

    Raises:
        InputError: the session or its rig is faulty, or no frame gave a pair. In that last case
            the report is written, and says why.
        OutputError: `output` cannot be written, or holds the result of another job.
    """
    output, settings = Path(output or Path(folder, "aligned")), settings or AlignSettings()
    session, notes = open_recording(folder, rig_file, settings)
    check_request(session, settings, tracked=_method(session, settings)[1])
    digest = _fingerprint(session, settings)
    with claim_dataset(output / "pairs.h5", digest, [session.rig_file], overwrite) as finished:
        if not finished:
            return _align(session, notes, output, settings, digest, overwrite, progress)
        with PairsFile(output / "pairs.h5") as file:
            result = AlignResult.model_validate_json(file.provenance["alignment"])
    return result.model_copy(update={"output": output, "written": False})


def _align(
    session: Session,
    notes: list[str],
    output: Path,
    settings: AlignSettings,
    digest: str,
    overwrite: bool,
    progress: Progress,
) -> AlignResult:
    from mmsr.align.checkpoint import Checkpoint
    from mmsr.align.checks.diagnosis import screen
    from mmsr.align.checks.summary import summarise
    from mmsr.align.outputs import refuse_existing_outputs, write_outputs

    through_depth, tracked = _method(session, settings)
    saved = Checkpoint(output, digest, overwrite)
    if not saved.begun:
        refuse_existing_outputs(output, settings, overwrite)
    try:
        _align_segments(session, settings, saved, tracked, progress)
    except InputError:
        saved.remove()
        raise

    verdict = screen(session, settings, saved.segments, through_depth, tracked)
    scene = settings.scene or session.folder.resolve().name
    result = summarise(session, scene, saved.segments, verdict)
    result.notes += notes
    write_outputs(output, session, settings, digest, result, verdict, saved, progress)
    return result.model_copy(update={"output": output})


def align_sessions(
    folders: Sequence[str | Path],
    output: str | Path | None = None,
    settings: AlignSettings | None = None,
    *,
    rig_file: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[AlignResult]:
    """Align several recordings, each as `align_session` does.

    With `output`, each gets a folder of its name there, and `output/pairs.h5` holds all the pairs.
    """
    names = [Path(folder).resolve().name for folder in folders]
    gathered = Path(output) if output and len(folders) > 1 else None
    for folder, name in zip(folders, names, strict=True):
        open_recording(folder, rig_file, settings or AlignSettings())
        if gathered and names.count(name) > 1:
            raise InputError(f"{folder}: another session is named {name} too. Rename one.")
    results = [
        align_session(
            folder,
            gathered / name if gathered else output,
            settings,
            rig_file=rig_file,
            overwrite=overwrite,
            progress=progress,
        )
        for folder, name in zip(folders, names, strict=True)
    ]
    if gathered:
        files = [result.output / "pairs.h5" for result in results]
        merge_datasets(files, gathered / "pairs.h5", overwrite=overwrite, progress=progress)
    return results


def _method(session: Session, settings: AlignSettings) -> tuple[bool, bool]:
    """Whether the guide is rendered through depth, and whether the camera is tracked."""
    through_depth = settings.method == "3d" and "depth" in session.streams
    return through_depth, through_depth and not session.stills


def _fingerprint(session: Session, settings: AlignSettings) -> str:
    files = [file for stream in session.streams.values() for file in stream.files]
    rig = session.rig.model_dump()
    return fingerprint(_REVISION, rig, settings.model_dump(), files_fingerprint(files))


def _align_segments(
    session: Session, settings: AlignSettings, saved: Checkpoint, tracked: bool, progress: Progress
) -> None:
    from mmsr.align.frames import Frames
    from mmsr.align.segment import SegmentAligner
    from mmsr.align.static import StaticAligner

    # Once it has freed a block this large, glibc stops unmapping each picture's memory after use.
    np.empty(30 * 2**20, np.uint8)
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    frames = Frames(session, threads, reread=tracked and settings.every in _DENSE)
    # The threads already fill the cores, and BLAS's own would spin between small matrices.
    with threadpool_limits(1, "blas"), closing(frames):
        aligner = (SegmentAligner if tracked else StaticAligner)(frames, settings)
        while (done := saved.segments[-1].next_index if saved.segments else 0) < aligner.total:
            progress(f"Aligning {session.folder.resolve().name}", done, aligner.total)
            saved.add(aligner.align)
