"""One picture or cube through a network, tile by tile, and back into its own units and type."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from mmsr.errors import InputError
from mmsr.filters import fill_samples
from mmsr.formats.enlarged import Enlarged, Tile
from mmsr.formats.source import Band, CubeSource, with_fill_masked
from mmsr.inference.cubes import CubeNetwork, CubeSurvey, remove_negatives
from mmsr.inference.extremes import Extremes
from mmsr.inference.guides import Guide, GuideUse, place_guide
from mmsr.inference.settings import UpscaleSettings
from mmsr.inference.thermal import ThermalNetwork, ThermalSurvey
from mmsr.models.runtime.choice import Models
from mmsr.models.runtime.tiling import Span
from mmsr.progress import Progress, silent
from mmsr.threads import one_blas_thread

if TYPE_CHECKING:  # Fusion and registration load numba, which an unguided picture does not need.
    from mmsr.fusion.guide import CubeGuide
    from mmsr.inference.guided_cubes import GuidedCube


class Enlarger:
    """Masked samples never reach the network, and come out repeated as they were stored.

    A thermal picture stays within `bounds.limits`. A cube's band that has no negative values
    gets none.

    Attributes:
        guide: the guide that is used, H×W×channels at the model's `guide_scale`.
        fusion: a cube's guide, if it is used.
        guide_use: what became of the guide that was given.
        extremes: of a thermal picture, and of as much of its output as has been made.
        notes: what the user should be told.

    Raises:
        InputError: the model or the guide does not suit the source.
    """

    def __init__(
        self,
        source: CubeSource,
        guide: Guide | CubeGuide | None,
        models: Models,
        settings: UpscaleSettings,
    ) -> None:
        source = with_fill_masked(source)
        bands, _, width = source.shape
        self.source, self._valid, fusion = source, source.valid, None
        if guide is not None and not isinstance(guide, Guide):
            from mmsr.inference.guided_cubes import GuidedCube

            read = partial(_read, source, source.valid)  # A method would tie the guide in a cycle.
            fusion, guide = GuidedCube(source.shape, read, guide), None
            if not models.fixes_scale:
                settings = replace(settings, scale=settings.scale or fusion.scale)
        kind = settings.kind or ("thermal" if guide or source.format == "picture" else "cube")
        guide_scale = guide.colour.shape[1] / width if guide and not guide.embedded else 0
        self.model = model = models.choose(
            source.path, kind, bands, settings.scale, guide_scale, settings.deblur
        )
        self.dtype = np.dtype(np.float32) if settings.float32 else source.dtype
        self.guide: np.ndarray | None = None
        self.guide_use = GuideUse(guide.name, True) if guide else None
        self.extremes: Extremes | None = None
        self.notes = list(source.notes)
        self._tiling = model.tiling(bands, settings.tile)
        if guide and (model.kind != "thermal" or model.descriptor.guide_channels == 0):
            self._leave_out(guide, f"{model.name} takes no guide")
            guide = None
        self._thermal: ThermalSurvey | None = None
        self._network: ThermalNetwork | CubeNetwork
        if bands == 1 and "thermal" in (kind, model.kind):
            self._prepare_thermal(guide, settings.remove_dead_pixels)
        elif settings.remove_dead_pixels:
            raise InputError(f"{source.path}: is a cube. Drop --remove-dead-pixels.")
        if model.kind != "thermal":
            survey = CubeSurvey(source.shape, self.read)
            self._unsigned = survey.least >= 0
            self._network = CubeNetwork(model, survey, settings.full_scale or source.full_scale)
            if full_scale := self._network.full_scale:
                self.notes.append(f"{source.path}: {full_scale:g} is taken as full scale.")
        self.fusion = self._prepare_fusion(fusion) if fusion else None

    @property
    def guided(self) -> bool:
        """Whether a guide is used."""
        return self.guide is not None or self.fusion is not None

    def enlarged(self, progress: Progress = silent) -> Enlarged:
        """The whole output, computed as its tiles are consumed."""
        tiles = self.tiles(progress=progress)
        return Enlarged(self.source, self.model.scale, self.dtype, tiles, self.model.architecture)

    def tiles(
        self, rows: slice = slice(None), columns: slice = slice(None), progress: Progress = silent
    ) -> Iterator[Tile]:
        """The output over some of the input's rows and columns."""
        (_, height, width), scale = self.source.shape, self.model.scale
        spans = list(product(self._tiling.spans(height, rows), self._tiling.spans(width, columns)))
        for done, (down, across) in enumerate(spans, 1):
            yield down.kept.start * scale, across.kept.start * scale, self._tile(down, across)
            progress("Upscaling", done, len(spans))

    def read(self, rows: slice, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        """A window of the input, and which of its samples are valid."""
        return _read(self.source, self._valid, rows, columns)

    def _prepare_fusion(self, fusion: GuidedCube) -> GuidedCube | None:
        self.guide_use = GuideUse(fusion.guide.name, True)
        if self.model.architecture == "bicubic":
            self._leave_out(fusion.guide, "bicubic takes no guide")
            return None
        if not fusion.refusal:
            fusion.prepare(self.model.scale, partial(self._network, guide=None))
        if fusion.refusal:
            self._leave_out(fusion.guide, fusion.refusal)
            return None
        self._tiling = fusion.tiling(self._tiling)
        return fusion

    def _prepare_thermal(self, guide: Guide | None, remove_dead_pixels: bool) -> None:
        stored, valid = self.read(slice(None), slice(None))
        band, whole = (*self.source.metadata.bands, Band())[0], self.dtype.kind != "f"
        self._thermal = survey = ThermalSurvey(stored, valid, band, whole, remove_dead_pixels)
        self._valid, self.extremes = survey.valid[0], survey.extremes
        if self.model.kind == "thermal":
            self._network = ThermalNetwork(self.model, survey.picture, survey.counted)
        if guide:
            self._place(guide, np.where(survey.counted, survey.picture, np.nan)[0])

    def _place(self, guide: Guide, thermal: np.ndarray) -> None:
        from mmsr.registration import NoMatchError

        scale = self.model.guide_scale
        try:
            with one_blas_thread():
                self.guide = place_guide(guide, thermal, scale)
        except NoMatchError as error:
            self._leave_out(guide, str(error)[0].lower() + str(error)[1:].rstrip("."))
            return
        if guide.colour.shape[1] <= thermal.shape[1] and not guide.embedded:
            self.notes.append(
                f"{guide.name}: is no larger than the thermal picture, so it adds little. "
                f"Give one {scale} times as large, as `mmsr align --guide-scale {scale}` makes."
            )

    def _leave_out(self, guide: Guide | CubeGuide, reason: str) -> None:
        self.guide_use = GuideUse(guide.name, False, reason)
        self.notes.append(f"{guide.name}: is not used, since {reason}.")

    def _tile(self, down: Span, across: Span) -> np.ndarray:
        stored, valid = self.read(down.seen, across.seen)
        kept, scale = np.s_[:, down.inner(), across.inner()], self.model.scale
        if not valid[kept].any():
            return _repeated(stored[kept], scale).astype(self.dtype)
        low = (
            self._thermal.picture[:, down.seen, across.seen]
            if self._thermal
            else fill_samples(stored, valid)
        )
        window = down.outer(self.model.guide_scale), across.outer(self.model.guide_scale)
        guide = None if self.guide is None else self.guide[window].transpose(2, 0, 1)
        high = self._network(low, guide)
        if self.fusion:
            high = self.fusion(down, across, low, valid, high)
        if self._thermal:
            high = self._thermal.bounded(high, low, valid)
        elif self.model.architecture == "bicubic":
            np.maximum(high, np.where(self._unsigned, 0, -np.inf)[:, None, None], out=high)
        else:
            remove_negatives(high, self._unsigned, scale)
        high = high[:, down.inner(scale), across.inner(scale)]
        values = _as_type(high, self.dtype, self.source.no_data)
        restored = values
        if not valid[kept].all():
            masked = _repeated(~valid[kept], scale)
            restored = values[~masked]
            np.copyto(values, _repeated(stored[kept], scale), "unsafe", masked)
        if self.extremes:
            self.extremes = self.extremes.including(restored)
        return values


def _read(
    source: CubeSource, mask: np.ndarray | None, rows: slice, columns: slice
) -> tuple[np.ndarray, np.ndarray]:
    stored = source.read(rows, columns)
    valid = ~source.missing(stored)
    if mask is not None:
        valid &= mask[rows, columns]
    if source.band_valid is not None:
        valid &= source.band_valid[:, None, None]
    return stored, valid


def _repeated(values: np.ndarray, scale: int) -> np.ndarray:
    return values.repeat(scale, 1).repeat(scale, 2)


def _as_type(high: np.ndarray, dtype: np.dtype, no_data: float | None) -> np.ndarray:
    """The nearest values of a type, apart from the one that would mark them as missing.

    `high` may be clipped in place.
    """
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    rounded = high if dtype.kind == "f" else np.rint(high)
    values = rounded.clip(limits.min, limits.max, out=rounded).astype(dtype, copy=False)
    with np.errstate(over="ignore"):
        taken = values == no_data if no_data is not None else np.False_
    if taken.any():
        reserved = values[taken]
        up = ((high[taken] > reserved) | (reserved == limits.min)) & (reserved != limits.max)
        if dtype.kind == "f":
            values[taken] = np.nextafter(reserved, np.where(up, np.inf, -np.inf).astype(dtype))
        else:
            values[taken] = np.where(up, reserved + 1, reserved - 1)
    return values
