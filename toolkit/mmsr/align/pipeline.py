"""A session in, `pairs.h5`, `trajectory.txt` and `report.html` out."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from threadpoolctl import threadpool_limits

from mmsr.align.checkpoint import Checkpoint
from mmsr.align.checks.diagnosis import Verdict, judge
from mmsr.align.checks.mistakes import find_depth_mistake
from mmsr.align.checks.screening import Limits, drop_unconfirmed, has_common_fault
from mmsr.align.outcome import SegmentOutcome
from mmsr.align.page import write_report
from mmsr.align.rendering.mesh import write_mesh
from mmsr.align.result import AlignResult, summarise
from mmsr.align.segment import SegmentAligner
from mmsr.align.settings import AlignSettings
from mmsr.align.static import StaticAligner
from mmsr.data.container import claim_dataset
from mmsr.data.merge import merge_datasets
from mmsr.data.pairs import PairsFile, write_pairs
from mmsr.errors import InputError
from mmsr.outputs.atomic import write_text, writing
from mmsr.outputs.claim import refuse_existing
from mmsr.outputs.fingerprint import files_fingerprint, fingerprint
from mmsr.progress import Progress, silent
from mmsr.session import Session, open_session

MAX_GUIDE_PIXELS = 25_000_000
_MOST_THREADS = 8
_APART_S = 1.0


def align_session(
    folder: Path,
    output: Path | None = None,
    settings: AlignSettings | None = None,
    *,
    rig_file: Path | None = None,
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
    output, settings = output or folder / "aligned", settings or AlignSettings()
    session = open_session(folder, rig_file=rig_file, stills=settings.stills)
    _check_request(session, settings, tracked=_method(session, settings)[1])
    digest = _fingerprint(session, settings)
    with claim_dataset(output / "pairs.h5", digest, [session.rig_file], overwrite) as finished:
        if not finished:
            return _align(session, output, settings, digest, overwrite, progress)
        with PairsFile(output / "pairs.h5") as file:
            result = AlignResult.model_validate_json(file.provenance["alignment"])
    return result.model_copy(update={"output": output, "written": False})


def _align(
    session: Session,
    output: Path,
    settings: AlignSettings,
    digest: str,
    overwrite: bool,
    progress: Progress,
) -> AlignResult:
    folder, scene = session.folder, settings.scene or session.folder.resolve().name
    through_depth, tracked = _method(session, settings)
    saved = Checkpoint(output, digest, overwrite)
    failed = output / ".no-pairs"  # marks a report that the next attempt may replace
    if not saved.begun:
        refuse_existing(output / "report.html", overwrite or failed.exists())
        for name in ("trajectory.txt", *["mesh.ply"] * settings.mesh):
            refuse_existing(output / name, overwrite)
    try:
        _align_segments(session, settings, saved, tracked, progress)
    except InputError:
        saved.remove()
        raise

    verdict = _screen(session, settings, saved.segments, through_depth, tracked)
    result = summarise(session, scene, saved.segments, verdict)
    if not result.pairs and (output / "pairs.h5").exists():
        saved.remove()
        raise InputError(f"{folder}: {verdict.summary} {verdict.cause} {output} is unchanged.")
    if result.pairs:  # First, so that the earlier result is untouched if this is interrupted.
        _assemble(saved.assembled, session, settings, digest, result, saved, progress)
    write_report(output / "report.html", session, result, saved)
    if not result.pairs:
        write_text(failed, "")
        saved.remove()
        raise InputError(f"{folder}: {verdict.summary} {verdict.cause} See {output}/report.html.")
    write_text(output / "trajectory.txt", _trajectory_text(saved.segments))
    if settings.mesh:
        write_mesh(output / "mesh.ply", session, saved.segments, saved.pairs())
    elif _came_with_mesh(output / "pairs.h5"):
        (output / "mesh.ply").unlink(missing_ok=True)
    with writing(output / "pairs.h5"):
        saved.assembled.replace(output / "pairs.h5")
    saved.remove()
    failed.unlink(missing_ok=True)
    return result.model_copy(update={"output": output})


def align_sessions(
    folders: Sequence[Path],
    output: Path | None = None,
    settings: AlignSettings | None = None,
    *,
    rig_file: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[AlignResult]:
    """Align several recordings, each as `align_session` does.

    With `output`, each gets a folder of its name there, and `output/pairs.h5` holds all the pairs.
    """
    names = [folder.resolve().name for folder in folders]
    gathered = output if len(folders) > 1 else None
    for folder, name in zip(folders, names, strict=True):
        open_session(folder, rig_file=rig_file, stills=bool(settings and settings.stills))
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


def _check_request(session: Session, settings: AlignSettings, tracked: bool) -> None:
    width, height = session.rig.cameras["thermal"].size
    if width * height * settings.guide_scale**2 > MAX_GUIDE_PIXELS:
        raise InputError(
            f"{session.folder}: --guide-scale {settings.guide_scale} makes guides of over "
            f"{MAX_GUIDE_PIXELS // 10**6} megapixels. Choose a smaller one."
        )
    thermal_s = session.streams["thermal"].times_s
    for name in ("visible", "depth") if tracked else ("visible",) * (not session.stills):
        times_s = session.streams[name].times_s + session.offset_s(name, "thermal")
        if max(times_s[0] - thermal_s[-1], thermal_s[0] - times_s[-1]) > _APART_S:
            raise InputError(
                f"{session.folder}: the thermal and {name} frames share no time; their starts are "
                f"{abs(times_s[0] - thermal_s[0]):.3f} s apart. Name them by one clock, or set "
                f"time_offset_s in {session.rig_file}."
            )
    if settings.mesh and not tracked:
        raise InputError(
            f"{session.folder}: --mesh needs a moving recording with depth, aligned in 3-D. "
            "Leave it out."
        )


def _came_with_mesh(path: Path) -> bool:
    """Whether the `mesh.ply` beside an earlier dataset is that run's, and not a user's own."""
    with suppress(InputError, KeyError, ValueError), PairsFile(path) as file:
        return AlignSettings.model_validate_json(file.provenance["settings"]).mesh
    return False


def _fingerprint(session: Session, settings: AlignSettings) -> str:
    files = [file for stream in session.streams.values() for file in stream.files]
    return fingerprint(session.rig.model_dump(), settings.model_dump(), files_fingerprint(files))


def _align_segments(
    session: Session, settings: AlignSettings, saved: Checkpoint, tracked: bool, progress: Progress
) -> None:
    # The threads already fill the cores, and BLAS's own would spin between small matrices.
    with threadpool_limits(1, "blas"):
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            aligner = (SegmentAligner if tracked else StaticAligner)(session, settings, pool)
            while (done := saved.segments[-1].next_index if saved.segments else 0) < aligner.total:
                progress(f"Aligning {session.folder.resolve().name}", done, aligner.total)
                saved.add(aligner.align)
        finally:
            pool.shutdown(cancel_futures=True)


def _screen(
    session: Session,
    settings: AlignSettings,
    segments: Sequence[SegmentOutcome],
    through_depth: bool,
    tracked: bool,
) -> Verdict:
    """Drop the pairs that passed alone but share a fault with the rest, and give the verdict."""
    frames = [frame for segment in segments for frame in segment.frames]
    limits = Limits.of(session.rig.camera("thermal"), settings)
    if faulty := has_common_fault(frames, limits, flat=not through_depth):
        drop_unconfirmed(frames, limits, flat=not through_depth)
    kept = [frame for frame in frames if not frame.dropped]
    checks_depth = through_depth and not limits.lifted
    if checks_depth and (cause := find_depth_mistake(session, kept, tracked)):
        for frame in kept:
            frame.dropped = "misaligned"
        return Verdict("bad", "The pairs are off: their depth does not fit the pictures.", cause)
    return judge(session, segments, limits, faulty, flat=not through_depth)


def _trajectory_text(segments: Sequence[SegmentOutcome]) -> str:
    lines = ["# time tx ty tz qx qy qz qw: world from depth camera"]
    for segment in segments:
        if segment.trajectory and not segment.continues and len(lines) > 1:
            lines.append("# tracking was lost: what follows starts from the last known pose")
        lines += segment.trajectory
    return "\n".join(lines) + "\n"


def _assemble(
    path: Path,
    session: Session,
    settings: AlignSettings,
    digest: str,
    result: AlignResult,
    saved: Checkpoint,
    progress: Progress,
) -> None:
    with write_pairs(
        path,
        fingerprint=digest,
        source=session.folder.resolve().name,
        simulated=session.rig.simulated,
        rig=session.rig.model_dump_json(exclude_none=True),
        settings=settings.model_dump_json(),
        alignment=result.model_dump_json(exclude={"output", "written"}),
    ) as writer:
        for done, pair in enumerate(saved.pairs()):
            progress("Writing pairs", done, result.pairs)
            writer.add(pair)
