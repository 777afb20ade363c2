"""The files of a finished alignment, written so that an earlier result outlasts a failure."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mmsr.align.checkpoint import Checkpoint
from mmsr.align.outcome import SegmentOutcome
from mmsr.align.page import write_report
from mmsr.align.rendering.mesh import write_mesh
from mmsr.align.result import AlignResult, Verdict
from mmsr.align.settings import AlignSettings
from mmsr.data.pairs import PairsFile, write_pairs
from mmsr.errors import InputError
from mmsr.outputs.atomic import write_text, writing
from mmsr.outputs.claim import refuse_existing
from mmsr.progress import Progress
from mmsr.session import Session

_FAILED = ".no-pairs"
"""Marks a report that the next attempt may replace."""


def refuse_existing_outputs(output: Path, settings: AlignSettings, overwrite: bool) -> None:
    """Raise `OutputError` if a file that goes beside `pairs.h5` is there and has to stay."""
    refuse_existing(output / "report.html", overwrite or (output / _FAILED).exists())
    for name in ("trajectory.txt", *["mesh.ply"] * settings.mesh):
        refuse_existing(output / name, overwrite)


def write_outputs(
    output: Path,
    session: Session,
    settings: AlignSettings,
    digest: str,
    result: AlignResult,
    verdict: Verdict,
    saved: Checkpoint,
    progress: Progress,
) -> None:
    """Write the files and remove the checkpoint. With no pairs, raise `InputError` and say why."""
    folder, failed = session.folder, output / _FAILED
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


def _came_with_mesh(path: Path) -> bool:
    """Whether the `mesh.ply` beside an earlier dataset is that run's, and not a user's own."""
    with suppress(InputError, KeyError, ValueError), PairsFile(path) as file:
        return AlignSettings.model_validate_json(file.provenance["settings"]).mesh
    return False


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
        done = 0
        for file, names in saved.kept():
            progress("Writing pairs", done, result.pairs)
            done += len(names)
            if names == file.names:
                writer.extend(file)
            else:
                for name in names:
                    writer.copy(file, name)
