"""Doing jobs once each, under one choice of settings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from mmsr import __version__
from mmsr.errors import InputError
from mmsr.formats import stale_files, write_enlarged
from mmsr.inference.check import check
from mmsr.inference.files.jobs import Job
from mmsr.inference.files.memory import SMALLER
from mmsr.inference.files.outcome import Output, describe, finished, record
from mmsr.inference.settings import UpscaleSettings
from mmsr.models.runtime.choice import Models
from mmsr.models.runtime.device import within_memory
from mmsr.outputs.claim import refuse_existing, refuse_inputs
from mmsr.outputs.fingerprint import fingerprint
from mmsr.outputs.lock import locked
from mmsr.progress import Progress

if TYPE_CHECKING:
    from mmsr.inference.enlarger import Enlarger


@dataclass(frozen=True)
class Runner:
    """What the jobs of one run share. `evidence` asks for a `Check` of each."""

    settings: UpscaleSettings
    models: Models
    preview: bool
    overwrite: bool
    evidence: bool = False

    @cached_property
    def _digest(self) -> str:
        chosen = {"model": str(self.settings.model), "recipe": None, "device": ""}
        return fingerprint(__version__, self.models.digest, asdict(self.settings) | chosen)

    def digest(self, *inputs: str) -> str:
        """The fingerprint of a job, given those of its inputs."""
        return fingerprint(self._digest, inputs)

    def check(self, job: Job, digest: str) -> Output | None:
        """The report of a finished job. Raises `OutputError` if it would replace a user's file."""
        done = finished(job, digest, self.overwrite)
        for path in [] if done else stale_files(job.output, job.inputs):
            refuse_inputs([path], job.guide_files)
            refuse_existing(path, self.overwrite)
        if self.preview and not done:
            refuse_inputs([job.preview], filter(None, (*job.inputs, job.guide)))
            refuse_existing(job.preview, self.overwrite)
        return done

    def run(
        self,
        job: Job,
        digest: str,
        done: Output | None,
        prepare: Callable[[], Enlarger],
        progress: Progress,
    ) -> Output:
        """Write what is missing of a job, given what `check` found."""
        with locked(job.output), within_memory(job.inputs[0], SMALLER):
            # Another command may have written it since it was checked.
            enlarger, done = None, done or self.check(job, digest)
            if self.evidence:
                enlarger = prepare()
            if done is None:
                enlarger = enlarger or prepare()
                write_enlarged(job.output, enlarger.enlarged(progress))
                done = describe(enlarger, job.output)
                record(job, digest, done)
            if enlarger and self.evidence:
                try:
                    checked = check(enlarger, self.models, self.settings)
                    notes = tuple(dict.fromkeys((*done.notes, *enlarger.notes)))
                    done = replace(done, check=checked, notes=notes)
                except InputError as error:  # which is no reason to withhold the output
                    done = replace(done, notes=(*done.notes, str(error)))
            if not self.preview:
                return done
            if done.written or not job.preview.exists():
                from mmsr.inference.files.preview import write_preview

                write_preview(job.preview, enlarger or prepare())
            return replace(done, preview=job.preview)
