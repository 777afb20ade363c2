"""One picture or cube through a network, tile by tile, and back into its own units and type."""

from collections import deque
from collections.abc import Iterator
from itertools import product

import numpy as np
import torch

from mmsr.data.fill import fill_bands, fill_pixels
from mmsr.data.readers.source import CubeSource
from mmsr.data.readers.survey import Survey
from mmsr.data.writers.enlarged import Enlarged, Tile
from mmsr.errors import InputError
from mmsr.models.thermal import guide_tensor, input_statistics
from mmsr.progress import Progress, silent
from mmsr.upscale.guides import Guide, vet_guide
from mmsr.upscale.model import Models
from mmsr.upscale.settings import UpscaleSettings
from mmsr.upscale.tiling import Span, choose_tiling

_EQUIVARIANT = ("bicubic", "mmsr-spectral")


class Enlarger:
    """Masked samples never reach the network, and come out repeated as they were stored.

    Attributes:
        guide: the guide that is used, at the output's size.
        notes: what the user should be told.

    Raises:
        InputError: the model or the guide does not suit the source.
    """

    def __init__(
        self, source: CubeSource, guide: Guide | None, models: Models, settings: UpscaleSettings
    ) -> None:
        bands, _, width = source.shape
        if guide and bands > 1:
            raise InputError(f"{source.path}: is a cube, and cubes take no guide. Drop --guide.")
        self.source = source
        self.model = model = models.choose(
            source.path,
            settings.kind or ("thermal" if guide or source.format == "picture" else "cube"),
            bands,
            guide.colour.shape[1] / width if guide else 0,
        )
        self.dtype = np.dtype(np.float32) if settings.float32 else source.dtype
        self.guide: np.ndarray | None = None
        self.notes: list[str] = []
        self._tiling = choose_tiling(model.architecture, bands, model.scale, settings.tile)
        self._units: tuple[float, float] | None = None
        if model.kind == "thermal":
            self._prepare_thermal(guide)
        elif model.architecture not in _EQUIVARIANT:
            full_scale = settings.full_scale or source.full_scale or _peak(source)
            self._units = 0.0, full_scale
            self.notes.append(f"{source.path}: {full_scale:g} is taken as full scale.")
        if guide and model.kind != "thermal":
            self.notes.append(f"{guide.name}: is not used, since {model.name} takes no guide.")

    def enlarged(self, progress: Progress = silent) -> Enlarged:
        """The whole output, computed as its tiles are consumed."""
        return Enlarged(self.source, self.model.scale, self.dtype, self.tiles(progress=progress))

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
        stored = self.source.read(rows, columns)
        valid = ~self.source.missing(stored)
        if self.source.valid is not None:
            valid &= self.source.valid[rows, columns]
        if self.source.band_valid is not None:
            valid &= self.source.band_valid[:, None, None]
        return stored, valid

    def _prepare_thermal(self, guide: Guide | None) -> None:
        stored, valid = self.read(slice(None), slice(None))
        values = _filled(stored, valid)
        self._units = mean, deviation = input_statistics(values[valid] if valid.any() else values)
        if guide:
            self.guide, note = vet_guide(guide, (values[0] - mean) / deviation, self.model.scale)
            self.notes += [note] if note else []

    def _tile(self, down: Span, across: Span) -> np.ndarray:
        stored, valid = self.read(down.seen, across.seen)
        kept, scale = np.s_[:, down.inner(), across.inner()], self.model.scale
        if not valid[kept].any():
            return _repeated(stored[kept], scale).astype(self.dtype)
        low = _filled(stored, valid)
        offset, unit = self._units or _own_units(low)
        standard = self._run((low - offset) / unit, down.seen, across.seen)
        high = standard[:, down.inner(scale), across.inner(scale)].astype(np.float64)
        high *= unit
        high += offset
        values = _as_type(high, self.dtype, self.source.no_data)
        if not valid[kept].all():
            masked = _repeated(~valid[kept], scale)
            np.copyto(values, _repeated(stored[kept], scale), "unsafe", masked)
        return values

    @torch.inference_mode()
    def _run(self, low: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
        scale, device = self.model.scale, self.model.device
        inputs = [torch.tensor(low[None], dtype=torch.float32, device=device)]
        if self.guide is not None:
            window = tuple(slice(part.start * scale, part.stop * scale) for part in (rows, columns))
            inputs.append(guide_tensor(self.guide[window].transpose(2, 0, 1)[None], device))
        elif self.model.kind == "thermal":  # A black guide means none.
            inputs.append(inputs[0].new_zeros(1, 3, low.shape[1] * scale, low.shape[2] * scale))
        return self.model.network(*inputs)[0].float().cpu().numpy()


def _filled(stored: np.ndarray, valid: np.ndarray) -> np.ndarray:
    bands = [fill_pixels(band, mask) for band, mask in zip(stored, valid, strict=True)]
    return fill_bands(np.array(bands, np.float64), np.array([mask.any() for mask in valid]))


def _own_units(low: np.ndarray) -> tuple[np.ndarray, float]:
    """Offsets and a unit that bring a tile near 1, for networks whose output follows both."""
    offsets = low.mean(axis=(1, 2), keepdims=True)
    return offsets, float(np.abs(low - offsets).max()) or 1e-300


def _peak(source: CubeSource) -> float:
    survey = Survey(source)
    deque(survey.tiles(), maxlen=0)
    return survey.peak or 1.0


def _repeated(values: np.ndarray, scale: int) -> np.ndarray:
    return values.repeat(scale, 1).repeat(scale, 2)


def _as_type(high: np.ndarray, dtype: np.dtype, no_data: float | None) -> np.ndarray:
    """The nearest values of a type, apart from the one that would mark them as missing."""
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    rounded = high if dtype.kind == "f" else np.rint(high)
    values = rounded.clip(limits.min, limits.max).astype(dtype, copy=False)
    with np.errstate(over="ignore"):
        taken = values == no_data if no_data is not None else np.False_
    if taken.any():
        marks = values[taken]
        up = ((high[taken] > marks) | (marks == limits.min)) & (marks != limits.max)
        if dtype.kind == "f":
            values[taken] = np.nextafter(marks, np.where(up, np.inf, -np.inf).astype(dtype))
        else:
            values[taken] = np.where(up, marks + 1, marks - 1)
    return values
