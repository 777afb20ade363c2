"""What a run reports, and the hidden record beside each output that tells a finished job."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from mmsr.errors import InputError
from mmsr.inference.check import Check
from mmsr.inference.extremes import Extremes
from mmsr.inference.files.jobs import Job
from mmsr.inference.guides import GuideUse
from mmsr.outputs.atomic import write_text
from mmsr.outputs.claim import is_finished
from mmsr.outputs.fingerprint import files_fingerprint

if TYPE_CHECKING:
    from mmsr.inference.enlarger import Enlarger


@dataclass(frozen=True)
class Output:
    """One result. `shape` is its bands, height and width; `written` is false if it was there.

    `unit` is what the input says of its values, such as `K` or `uncalibrated grey levels`.
    `explained` is the share of a cube's detail that came from its guide, from 0 to 1.
    """

    input: str
    output: Path
    model: str
    scale: int
    shape: tuple[int, ...]
    dtype: str
    guided: bool
    notes: tuple[str, ...]
    written: bool = True
    preview: Path | None = None
    unit: str = ""
    explained: float | None = None
    check: Check | None = None
    guide: GuideUse | None = None
    extremes: Extremes | None = None
    picture: Path | None = None


@dataclass(frozen=True)
class Failure:
    """A file in a folder that could not be used."""

    input: Path
    message: str


@dataclass(frozen=True)
class UpscaleResult:
    """All that a run made, and all that it left out."""

    outputs: tuple[Output, ...]
    failures: tuple[Failure, ...] = ()


def describe(enlarger: Enlarger, output: Path) -> Output:
    """The report of an output that has just been written."""
    model, guided = enlarger.model, enlarger.guided
    shape, notes = enlarger.enlarged().shape, tuple(enlarger.notes)
    name, unit = str(enlarger.source.path), enlarger.source.metadata.unit
    facts = model.name, model.scale, shape, enlarger.dtype.name
    explained = enlarger.fusion.explained if enlarger.fusion else None
    return Output(
        name,
        output,
        *facts,
        guided,
        notes,
        unit=unit,
        explained=explained,
        guide=enlarger.guide_use,
        extremes=enlarger.extremes,
    )


def record(job: Job, digest: str, output: Output) -> None:
    """Note that a job's files, as they are now, were made from what `digest` stands for."""
    content = {"fingerprint": digest, "files": files_fingerprint(job.outputs), **asdict(output)}
    write_text(_record_path(job), json.dumps(content, default=str))


def finished(job: Job, digest: str, overwrite: bool) -> Output | None:
    """The report of a job that is done already.

    Raises:
        OutputError: something else is in its place, and may not be replaced.
    """
    earlier = None if overwrite else _recorded(job, digest)
    return earlier if is_finished(job.outputs, lambda: earlier is not None, overwrite) else None


def _recorded(job: Job, digest: str) -> Output | None:
    with suppress(OSError, ValueError, KeyError, TypeError, InputError):
        content = json.loads(_record_path(job).read_bytes())
        if content.pop("fingerprint") == digest and (
            content.pop("files") == files_fingerprint(job.outputs)
        ):
            old = TypeAdapter(Output).validate_python(content)
            return replace(old, output=job.output, written=False)
    return None


def _record_path(job: Job) -> Path:
    return job.output.with_name(f".{job.output.name}.mmsr")
