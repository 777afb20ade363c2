"""Running pairs through the cores, saving each as it is done, and writing the result."""

import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError
from threadpoolctl import threadpool_limits

from mmsr.align.pictures.outcome import Outcome, summarise
from mmsr.align.result import AlignResult
from mmsr.align.settings import AlignSettings
from mmsr.data.container import claim_dataset
from mmsr.data.pairs import Pair, PairsFile, write_pairs
from mmsr.errors import InputError, OutputError
from mmsr.outputs.atomic import write_text, writing
from mmsr.outputs.claim import refuse_existing
from mmsr.progress import Progress
from mmsr.report.before_after import BeforeAfter, before_after
from mmsr.report.page import write_page

REVISION = 2
"""Raise it when the same inputs give other pairs, so that older results are not up to date."""
_MOST_THREADS, _MOST_SHOWN = 8, 80
_FAILED = ".no-pairs"
"""Marks a report that the next attempt may replace."""
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Aligned:
    """A pair's outcome, and its pictures as far as there are any: `before` is uint8 RGB."""

    outcome: Outcome
    pair: Pair | None = None
    thermal: np.ndarray | None = None
    before: np.ndarray | None = None


@dataclass(frozen=True)
class Work:
    """What there is to align.

    Attributes:
        align: does the pair of an index, from 0 to `count`. Several threads call it.
        before: what the report calls a guide as it was given.
        provenance: root attributes of the new dataset.
    """

    count: int
    align: Callable[[int], Aligned]
    before: str
    notes: Sequence[str]
    provenance: Mapping[str, Any]


class _Saved(BaseModel):
    outcome: Outcome
    view: BeforeAfter | None


def run_job(
    source: Path,
    inputs: Sequence[Path],
    output: Path,
    digest: str,
    plan: Callable[[], Work],
    overwrite: bool,
    progress: Progress,
) -> AlignResult:
    """Write `pairs.h5` and `report.html` in `output`, unless they are this job's already.

    Raises:
        InputError: no pair could be aligned. The report then says why.
        OutputError: `output` cannot be written, or holds the result of another job.
    """
    dataset, report, folder = output / "pairs.h5", output / "report.html", output / ".registered"
    with claim_dataset(dataset, digest, inputs, overwrite) as finished:
        if finished:
            with PairsFile(dataset) as file:
                result = AlignResult.model_validate_json(file.provenance["alignment"])
            return result.model_copy(update={"output": output, "written": False})
        if not (folder / digest).is_dir():
            if folder.is_dir() and any(folder.iterdir()) and not overwrite:
                raise OutputError(
                    f"{output}: holds an unfinished run with other inputs or settings. "
                    "Choose another folder, or pass --overwrite."
                )
            refuse_existing(report, overwrite or (output / _FAILED).exists())
            shutil.rmtree(folder, ignore_errors=True)
        work, saved = plan(), folder / digest
        steps = in_threads(lambda index: _outcome(work, index, saved), range(work.count))
        outcomes = []
        for outcome in steps:
            outcomes.append(outcome)
            progress(f"Aligning {source.resolve().name}", len(outcomes), work.count)
        result = summarise(source.resolve().name, outcomes, work.notes)
        failure = f"{source}: {result.verdict.summary} {result.verdict.cause}"
        if not result.pairs and dataset.exists():
            shutil.rmtree(folder, ignore_errors=True)
            raise InputError(f"{failure} {output} is unchanged.")
        if result.pairs:  # First, so that the earlier result is untouched if this is interrupted.
            _assemble(saved, work, digest, result, outcomes, progress)
        _write_report(report, saved, work, result, outcomes)
        if not result.pairs:
            write_text(output / _FAILED, "")
            shutil.rmtree(folder, ignore_errors=True)
            raise InputError(f"{failure} See {report}.")
        with writing(dataset):
            (saved / "pairs.h5").replace(dataset)
        shutil.rmtree(folder, ignore_errors=True)
        (output / _FAILED).unlink(missing_ok=True)
    return result.model_copy(update={"output": output})


def in_threads(work: Callable[[int], _Result], indices: Iterable[int]) -> Iterator[_Result]:
    """The results in order. Only a few are begun ahead, so an interruption ends it soon."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    begun: deque[Future[_Result]] = deque()
    # The threads already fill the cores, and BLAS's own would spin between small matrices.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        for index in indices:
            begun.append(pool.submit(work, index))
            if len(begun) > 2 * threads:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()


def refuse_session_settings(source: Path, settings: AlignSettings, *allowed: str) -> None:
    """Raise `InputError` for a setting that is neither at its default nor `allowed`."""
    for name, value in settings:
        if name not in allowed and value != AlignSettings.model_fields[name].default:
            option = ("--no-" if value is False else "--") + name.replace("_", "-")
            raise InputError(
                f"{source}: is aligned from its pictures alone, where {option} has no meaning. "
                "Leave it out."
            )


def _outcome(work: Work, index: int, saved: Path) -> Outcome:
    """A pair's saved outcome, or that of aligning it now. It counts once its JSON file is there."""
    record, stored = saved / f"{index}.json", saved / f"{index}.h5"
    with suppress(OSError, ValidationError, InputError):
        outcome = _Saved.model_validate_json(record.read_bytes()).outcome
        if not outcome.dropped:
            with PairsFile(stored) as file:
                file.infos()
        return outcome
    done, view = work.align(index), None
    if done.pair is not None and not done.outcome.dropped:
        measured = done.outcome.model_dump(include={"placed_by", "error_px"}, exclude_none=True)
        known = {key: value for key, value in done.pair.attributes.items() if key != "unchecked"}
        measured |= {} if done.outcome.placed_by == "edges" else {"unchecked": True}
        with write_pairs(stored) as writer:
            writer.add(replace(done.pair, attributes=known | measured))
    if done.thermal is not None and done.before is not None:
        after = (done.pair.visible, done.pair.valid) if done.pair else (None, None)
        view = before_after(done.thermal, done.before, *after)
    write_text(record, _Saved(outcome=done.outcome, view=view).model_dump_json())
    return done.outcome


def _assemble(
    saved: Path,
    work: Work,
    digest: str,
    result: AlignResult,
    outcomes: Sequence[Outcome],
    progress: Progress,
) -> None:
    record = result.model_dump_json(exclude={"output", "written"})
    provenance = {**work.provenance, "fingerprint": digest, "alignment": record}
    with write_pairs(saved / "pairs.h5", **provenance) as writer:
        for done, outcome in enumerate(one for one in outcomes if not one.dropped):
            progress("Writing pairs", done, result.pairs)
            with PairsFile(saved / f"{outcome.index}.h5") as file:
                writer.add(file[file.names[0]])


def _write_report(
    path: Path, saved: Path, work: Work, result: AlignResult, outcomes: Sequence[Outcome]
) -> None:
    ranked = sorted(outcomes, key=lambda outcome: outcome.badness, reverse=True)
    # Many dropped pairs must not crowd out the worst of those that are kept.
    dropped = len(ranked) - result.pairs
    shown = ranked[: min(dropped, _MOST_SHOWN // 4)] + ranked[dropped:]
    typical = ranked[dropped + result.pairs // 2 :][:1]
    views = {}
    for outcome in shown[:_MOST_SHOWN] + typical:
        if view := _Saved.model_validate_json((saved / f"{outcome.index}.json").read_bytes()).view:
            views[outcome.index] = view
    write_page(
        path,
        "registration.html",
        result=result,
        outcomes=ranked,
        views=views,
        typical=typical[0] if typical else None,
        before=work.before,
        simulated=work.provenance.get("simulated"),
    )
