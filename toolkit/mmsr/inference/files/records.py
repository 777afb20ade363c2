"""Outputs as files, each with a hidden record beside it by which a finished job is known."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from mmsr.errors import InputError, OutputError
from mmsr.formats import dropped, stale_files, write_enlarged
from mmsr.inference.files.jobs import Job
from mmsr.inference.outcome import Output
from mmsr.inference.upscaling import Upscaling
from mmsr.outputs.atomic import write_text
from mmsr.outputs.claim import is_finished, refuse_existing, refuse_inputs
from mmsr.outputs.fingerprint import files_fingerprint
from mmsr.outputs.lock import locked
from mmsr.progress import Progress


@dataclass(frozen=True)
class Files:
    """The `Destination` that writes a file for each job that has an output.

    `stated_no_data`: the user named the missing value, and so needs no file to keep it.
    """

    overwrite: bool
    stated_no_data: bool

    def finished(self, job: Job, digest: str) -> Output | None:
        if job.output is None or job.output.is_dir():
            return None
        earlier = None if self.overwrite else _recorded(job, job.output, digest)
        if is_finished(job.outputs, lambda: earlier is not None, self.overwrite):
            return earlier
        for path in stale_files(job.output, job.inputs):
            refuse_inputs([path], job.guide_files)
            refuse_existing(path, self.overwrite)
        return None

    @contextmanager
    def held(self, job: Job) -> Iterator[None]:
        if job.output and job.output.is_dir():
            raise OutputError(f"{job.output}: is a folder, so it cannot be written. Move it away.")
        with locked(job.output) if job.output else nullcontext():
            yield

    def write(self, job: Job, digest: str, upscaling: Upscaling, progress: Progress) -> Output:
        if job.output is None:
            return upscaling.report(None)
        lost = dropped(job.output, upscaling.enlarged())
        if lost := [name for name in lost if not (name == "no-data value" and self.stated_no_data)]:
            upscaling.notes += (
                f"{job.output}: has no room for the {' or '.join(lost)}. A .tif has.",
            )
        write_enlarged(job.output, upscaling.enlarged(progress))
        report = upscaling.report(job.output)
        content = {"fingerprint": digest, "files": files_fingerprint(job.outputs), **asdict(report)}
        write_text(_record_path(job.output), json.dumps(content, default=str))
        return report


def _recorded(job: Job, output: Path, digest: str) -> Output | None:
    with suppress(OSError, ValueError, KeyError, TypeError, InputError):
        content = json.loads(_record_path(output).read_bytes())
        if content.pop("fingerprint") == digest and (
            content.pop("files") == files_fingerprint(job.outputs)
        ):
            old = TypeAdapter(Output).validate_python(content)
            return replace(old, output=output, written=False)
    return None


def _record_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.mmsr")
