"""Laying a photo on a thermal picture, or finding that it does not belong there."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mmsr.data.guide import fit_guide, same_aspect
from mmsr.errors import InputError
from mmsr.formats.source import CubeSource, EmbeddedPhoto


@dataclass(frozen=True)
class Guide:
    """Upright H×W×channels uint8 of any size, usually RGB, and what messages call it.

    `embedded` is what a camera noted of the photo that it stored with its thermal picture.
    """

    name: str
    colour: np.ndarray
    embedded: EmbeddedPhoto | None = None


def own_photo(source: CubeSource) -> Guide | None:
    """The photo that a FLIR camera stored in a thermal JPEG. A damaged one is no loss to that."""
    if source.photo:
        with suppress(InputError):
            return Guide(f"{source.path}'s own photo", source.photo.rgb, source.photo)
    return None


def is_cube(source: CubeSource, kind: str | None) -> bool:
    """Whether a source's guide is fused with it, and not given to a thermal network."""
    return source.shape[0] > 1 or kind == "cube"


@dataclass(frozen=True)
class GuideUse:
    """Whether a guide was `used`, and if not, the `reason`."""

    name: str
    used: bool
    reason: str = ""


def place_guide(guide: Guide, thermal: np.ndarray, scale: int) -> np.ndarray:
    """The guide on the view of an H×W thermal picture, `scale` times as large. It is black, which
    means none, where it shows nothing of that view.

    One that lies roughly in place is only corrected. Any other is searched for.

    Raises:
        NoMatchError: it is dark, or of another scene.
    """
    from mmsr.models.runtime.upscaler import as_rgb
    from mmsr.registration import refine, register
    from mmsr.registration.photo import centred_guess

    colour = np.ascontiguousarray(as_rgb(guide.colour.transpose(2, 0, 1)).transpose(1, 2, 0))
    guess = None
    if guide.embedded:
        sizes = thermal.shape[::-1], colour.shape[1::-1]
        guess = centred_guess(*sizes, guide.embedded.real_to_ir or 1, guide.embedded.offset_xy)
    elif same_aspect(colour.shape, thermal.shape):
        found = refine(thermal, colour)
        if found.edges == "agree":
            parts = np.split(guide.colour, range(3, guide.colour.shape[2], 3), 2)  # for OpenCV
            fitted = (fit_guide(part, thermal.shape, scale, guide.name) for part in parts)
            return np.dstack([found.apply(part) for part in fitted])
    return register(thermal, colour, guess=guess).warp(guide.colour, scale)
