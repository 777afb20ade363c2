"""Whether a guide shows what the thermal picture shows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mmsr.data.edges import edge_agreement
from mmsr.data.guide import fit_guide
from mmsr.formats.source import CubeSource
from mmsr.inference.upscaler import as_rgb
from mmsr.models.thermal import input_statistics

MIN_AGREEMENT = 0.12
"""Between the edge agreement of real guides a few pixels off, and that of another scene's."""


@dataclass(frozen=True)
class Guide:
    """Upright H×W×channels uint8 of any size, usually RGB, and what messages call it."""

    name: str
    colour: np.ndarray


def is_cube(source: CubeSource, kind: str | None) -> bool:
    """Whether a source's guide is fused with it, and not given to a thermal network."""
    return source.shape[0] > 1 or kind == "cube"


def vet_guide(
    guide: Guide, thermal: np.ndarray, scale: int
) -> tuple[np.ndarray | None, str | None]:
    """A guide at the output's size, or None if it is of no use, and what to tell the user.

    `thermal` is H×W, with no gaps.

    Raises:
        InputError: the guide has another aspect ratio.
    """
    parts = np.split(guide.colour, range(3, guide.colour.shape[2], 3), 2)  # as OpenCV resizes them
    fitted = np.dstack([fit_guide(part, thermal.shape, scale, guide.name) for part in parts])
    colour = np.ascontiguousarray(as_rgb(fitted.transpose(2, 0, 1)).transpose(1, 2, 0))
    if all(edge_agreement(view, colour) < MIN_AGREEMENT for view in _views(thermal)):
        return None, (
            f"{guide.name}: its edges do not match the thermal picture's, so it is not used. "
            "It is dark, of another scene, or not aligned; `mmsr align` makes aligned guides."
        )
    if guide.colour.shape[1] <= thermal.shape[1]:
        return fitted, (
            f"{guide.name}: is no larger than the thermal picture, so it adds little. "
            f"Give one {scale} times as large, as `mmsr align --guide-scale {scale}` makes."
        )
    return fitted, None


def _views(thermal: np.ndarray) -> Iterator[np.ndarray]:
    """The picture standardised; then with its extremes cut, since a hot spot drowns other edges."""
    for view in (thermal, thermal.clip(*np.percentile(thermal, [2, 98]))):
        mean, deviation = input_statistics(view)
        yield (view - mean) / deviation
