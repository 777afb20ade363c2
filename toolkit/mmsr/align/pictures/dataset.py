"""Correcting the guides of a roughly aligned `pairs.h5`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmsr.align.pictures.job import REVISION, Aligned, Work, refuse_session_settings, run_job
from mmsr.align.pictures.outcome import Outcome
from mmsr.align.result import AlignResult
from mmsr.align.settings import AlignSettings
from mmsr.data.pairs import Pair, PairsFile
from mmsr.outputs.fingerprint import files_fingerprint, fingerprint
from mmsr.progress import Progress, silent


def align_dataset(
    source: str | Path,
    output: str | Path,
    settings: AlignSettings | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> AlignResult:
    """Move each guide onto its thermal picture, into `pairs.h5` in the folder `output`.

    Thermal pictures, names, scenes and splits stay as they are. So does a guide that is in place,
    or too dark to tell. One whose edges meet the thermal picture's nowhere is dropped.

    Raises:
        InputError: `source` is not a pairs dataset, or no pair could be aligned.
        OutputError: `output` cannot be written, or holds the result of another job.
    """
    source, settings = Path(source), settings or AlignSettings()
    with PairsFile(source) as file:
        refuse_session_settings(source, settings, "max_error_px")
        digest = fingerprint(
            "dataset", REVISION, settings.max_error_px, files_fingerprint([source])
        )
        work = Work(
            len(file),
            lambda index: _corrected(index, file[file.names[index]], settings.max_error_px),
            "As given",
            (),
            {key: value for key, value in file.provenance.items() if key != "settings"},
        )
        return run_job(source, [source], Path(output), digest, lambda: work, overwrite, progress)


def _corrected(index: int, pair: Pair, limit_px: float | None) -> Aligned:
    from mmsr.registration.photo import BlankError, NoMatchError
    from mmsr.registration.refinement import Refinement, place

    thermal, valid = pair.thermal, pair.valid.astype(bool)
    if pair.thermal_valid is not None:
        thermal = np.where(pair.thermal_valid, thermal, np.nan)
    outcome = Outcome(index=index, name=pair.name, placed_by="edges")
    try:
        found = place(thermal, pair.visible, valid)
    except BlankError:
        outcome.placed_by, outcome.remark = "given", "It is dark or blank, and left as it was."
        return Aligned(outcome, replace(pair, valid=valid), thermal, pair.visible)
    except NoMatchError as error:
        outcome.dropped, outcome.remark = "unmatched", str(error)
        return Aligned(outcome, None, thermal, pair.visible)
    if isinstance(found, Refinement):
        outcome.offset_px = found.offset_px
        visible, valid = found.apply(pair.visible), found.apply(valid)
    else:
        outcome.remark = "It was far off, and found by a search."
        visible, valid = (found.warp(one, pair.guide_scale) for one in (pair.visible, valid))
    outcome.error_px = found.error_px
    corrected = replace(pair, visible=visible, valid=valid)
    return Aligned(outcome.within(limit_px, thermal.shape[1]), corrected, thermal, pair.visible)
