"""Evidence on the user's own file: shrink it, restore it, and compare with it (Wald's protocol)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from mmsr.data.resize import enlarge, shrink
from mmsr.errors import InputError
from mmsr.filters import fill_samples
from mmsr.formats.source import CubeSource
from mmsr.inference.guides import Guide
from mmsr.inference.settings import UpscaleSettings
from mmsr.models.runtime.choice import Models

if TYPE_CHECKING:
    from mmsr.fusion.guide import CubeGuide
    from mmsr.inference.enlarger import Enlarger

_SIDE, _SAMPLES, _GUIDE_SIDE = 640, 2**23, 2560
"""The most that is checked of a large input: pixels a side, samples, and guide pixels a side."""
_WANTED_SIDE, _LEAST_SIDE = 16, 4
"""Of the shrunken input. It is shrunk less than it is enlarged, if that leaves the first."""
_NEGLIGIBLE_DB = 0.005
"""A loss that is printed as 0.00 dB."""


@dataclass(frozen=True)
class Check:
    """Gains in PSNR over bicubic, averaged over bands, on an input shrunk `scale` times.

    `guided_db` is None if no guide is used, or if the shrunken input cannot be matched with it.
    `size` is the width and height that were compared.
    """

    scale: int
    size: tuple[int, int]
    unguided_db: float
    guided_db: float | None = None

    @property
    def loss(self) -> str:
        """What was lost and what to do about it, for the user. It is empty if nothing was."""
        guided_db = self.unguided_db if self.guided_db is None else self.guided_db
        if max(self.unguided_db, guided_db) < -_NEGLIGIBLE_DB:
            return (
                f"the check found the model {-guided_db:.2f} dB worse than bicubic on this input. "
                "Pass --model bicubic."
            )
        if guided_db < self.unguided_db - _NEGLIGIBLE_DB:
            return (
                f"the check found that the guide costs {self.unguided_db - guided_db:.2f} dB on "
                "this input. Drop --guide, or pass --no-guide if the file holds its own photo."
            )
        return ""


def check(enlarger: Enlarger, models: Models, settings: UpscaleSettings) -> Check:
    """Check what `enlarger` does, on the middle of its input. The guide keeps its registration.

    What the user should be told of the result is added to the enlarger's notes.

    Raises:
        InputError: the input is too small, or has no detail there.
    """
    checked = _measured(enlarger, models, settings)
    if checked.loss:
        enlarger.notes.append(f"{enlarger.source.path}: {checked.loss}")
    return checked


def _measured(enlarger: Enlarger, models: Models, settings: UpscaleSettings) -> Check:
    from mmsr.inference.enlarger import Enlarger

    source, scale = enlarger.source, enlarger.model.scale
    if not models.fixes_scale:
        scale = max(2, min(scale, min(source.shape[1:]) // _WANTED_SIDE))
    refusal = InputError(
        f"{source.path}: is too small to be shrunk ×{scale}, or its middle is blank, so "
        "nothing can be checked. Drop --check."
    )
    rows, columns = _middle(enlarger, scale)
    if min(part.stop - part.start for part in (rows, columns)) < _LEAST_SIDE * scale:
        raise refusal
    stored, valid = enlarger.read(rows, columns)
    truth = fill_samples(stored, valid)
    low = shrink(truth, scale)
    baseline = _squared_errors(enlarge(low, scale), truth, valid)
    counted = baseline > 1e-20 * _squared_errors(0 * truth, truth, valid)
    if not counted.any():
        raise refusal
    shrunk = CubeSource(source.files, source.format, low.__getitem__, low.shape, low.dtype, "BHW")
    shrunk = replace(shrunk, full_scale=source.full_scale)

    own = replace(settings, scale=scale, float32=False, kind=enlarger.model.kind)

    def errors_of(restorer: Enlarger) -> np.ndarray:
        return _squared_errors(restorer.enlarged().whole(), truth, valid)

    def gain_db(errors: np.ndarray) -> float:
        return float(10 * np.log10(baseline[counted] / errors[counted]).mean())

    unguided = errors_of(Enlarger(shrunk, None, models, own))
    alone = Check(scale, (truth.shape[2], truth.shape[1]), gain_db(unguided))
    if not enlarger.guided:
        return alone
    guided = Enlarger(shrunk, _guide(enlarger, rows, columns), models, own)
    if not guided.guided:
        enlarger.notes.append(f"{source.path}: once shrunk, is too small to check its guide on.")
        return alone
    # Shrinking hides a photo's noise and blur, so only its clear share of a gain is claimed.
    clarity = enlarger.fusion.quality.clarity if enlarger.fusion else 1
    errors = errors_of(guided)
    errors += (1 - clarity) * np.maximum(unguided - errors, 0)
    return replace(alone, guided_db=gain_db(errors))


def _middle(enlarger: Enlarger, scale: int) -> tuple[slice, slice]:
    bands, *lengths = enlarger.source.shape
    side = min(_SIDE, int((_SAMPLES / bands) ** 0.5))
    side = min(side, _GUIDE_SIDE // enlarger.model.scale) if enlarger.fusion else side
    kept = [min(length, side) // scale * scale for length in lengths]
    rows, columns = (slice((n - k) // 2, (n + k) // 2) for n, k in zip(lengths, kept, strict=True))
    return rows, columns


def _guide(enlarger: Enlarger, rows: slice, columns: slice) -> Guide | CubeGuide | None:
    from mmsr.fusion.guide import CubeGuide

    if enlarger.fusion:
        return CubeGuide("guide", enlarger.fusion.shrunk(rows, columns), georeferenced=True)
    if enlarger.guide is None:
        return None
    finer = enlarger.model.guide_scale
    window = tuple(slice(part.start * finer, part.stop * finer) for part in (rows, columns))
    return Guide("guide", np.ascontiguousarray(enlarger.guide[window]))


def _squared_errors(estimate: np.ndarray, truth: np.ndarray, valid: np.ndarray) -> np.ndarray:
    return np.asarray(np.square(estimate - truth).sum(axis=(1, 2), where=valid))
