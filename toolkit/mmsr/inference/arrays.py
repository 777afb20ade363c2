"""`mmsr.upscale`: super-resolution of an array."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mmsr.data.readers.band_axis import axis_in_doubt, may_be_frames
from mmsr.errors import InputError
from mmsr.formats.source import CubeSource, axes_with_bands_on
from mmsr.inference.enlarger import Enlarger
from mmsr.inference.files.sources import picture_source
from mmsr.inference.guides import Guide
from mmsr.inference.model import Models
from mmsr.inference.settings import UpscaleSettings


def upscale(
    values: ArrayLike,
    guide: ArrayLike | None = None,
    *,
    scale: int | None = None,
    model: str | Path | None = None,
    no_data: float | None = None,
    band_axis: int | None = None,
    full_scale: float | None = None,
    tile: int | None = None,
    remove_dead_pixels: bool = False,
) -> np.ndarray:
    """An H×W thermal picture or a bands×H×W cube, `scale` times as large, in its units and type.

    NaN, infinity, `no_data` and what a masked array masks stay so, and change no other value.
    So do 0 and the saturation count in a uint16 picture.
    A masked array gives one of float64.
    A guide that does not match the picture is left out, with a warning.

    Args:
        guide: an aligned visible picture of any size: RGB or grey, unsigned or from 0 to 1.
        scale: by default a weights file's own, else the guide's if that is 4 or 8, else 4.
        model: `bicubic`, a shipped model's name, or a weights file. By default `mmsr-thermal`
            for a picture and `mmsr-spectral` for a cube.
        band_axis: 0 for bands×H×W, or 2 or -1 for H×W×bands. The output's axes are the input's.
            Without it, an array that may be H×W×bands or a stack of frames is refused.
        full_scale: the value that stands for 1, for cube networks that depend on it.
        tile: the side of a tile in input pixels. Smaller ones need less memory.
        remove_dead_pixels: level the isolated pixels of a thermal picture, real ones too.

    Raises:
        InputError: the arguments do not fit each other.
    """
    if isinstance(values, np.ma.MaskedArray):
        high = upscale(
            np.ma.filled(values.astype(np.float64), np.nan),
            guide,
            scale=scale,
            model=model,
            no_data=no_data,
            band_axis=band_axis,
            full_scale=full_scale,
            tile=tile,
            remove_dead_pixels=remove_dead_pixels,
        )
        return np.ma.masked_invalid(high)
    array = np.asarray(values)
    source = replace(_source(array, band_axis), no_data=no_data)
    if array.ndim == 3 and band_axis is None:
        _refuse_doubt(source)
    name = None if model is None else str(model)
    settings = UpscaleSettings(
        name, scale, full_scale=full_scale, tile=tile, remove_dead_pixels=remove_dead_pixels
    )
    colour = None if guide is None else Guide("guide", _colour(np.asarray(guide)))
    enlarger = Enlarger(source, colour, Models(settings), settings)
    for note in enlarger.notes:
        warnings.warn(note, stacklevel=3)
    high = enlarger.enlarged().whole()
    return high[0] if array.ndim == 2 else np.moveaxis(high, 0, band_axis or 0)


def _source(array: np.ndarray, band_axis: int | None) -> CubeSource:
    name = Path("values")
    if array.ndim == 2:
        return picture_source(name, array)
    if array.ndim != 3:
        raise InputError(f"{name}: has the shape {array.shape}. Give H×W, or bands×H×W.")
    if band_axis is None and array.shape[2] <= 4 < array.shape[0]:
        raise InputError(
            f"{name}: has the shape {array.shape}, as a colour picture does, and colours are not "
            "temperatures. Give one channel, or pass band_axis if it is a cube."
        )
    axes = axes_with_bands_on(band_axis or 0)
    return CubeSource((name,), "npy", array.__getitem__, array.shape, array.dtype, axes)


def _refuse_doubt(cube: CubeSource) -> None:
    if axis_in_doubt(cube):
        raise InputError(
            f"{cube.path}: has the shape {cube.shape}, and its bands may not be its first axis. "
            "Pass band_axis=-1 (--band-axis) for H×W×bands, or band_axis=0 for bands×H×W."
        )
    if may_be_frames(cube):
        raise InputError(
            f"{cube.path}: its {cube.shape[0]} layers look like frames, not bands. Upscale each "
            "frame alone, or pass band_axis=0 (--band-axis) if it is a cube."
        )


def _colour(guide: np.ndarray) -> np.ndarray:
    if not guide.size or guide.ndim < 2 or guide.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(f"guide: has the shape {guide.shape}. Give H×W×3 RGB, or H×W grey.")
    if guide.dtype != np.uint8:
        shares = guide / (np.iinfo(guide.dtype).max if guide.dtype.kind == "u" else 1)
        if not np.all((shares > -0.5) & (shares < 1.5)):
            raise InputError(f"guide: holds {guide.dtype} beyond 0 to 1. Scale it, or give uint8.")
        guide = np.rint(255 * shares.clip(0, 1)).astype(np.uint8)
    return np.ascontiguousarray(
        np.broadcast_to(np.atleast_3d(guide)[..., :3], (*guide.shape[:2], 3))
    )
