"""Whether a guide shows what the thermal picture shows."""

from dataclasses import dataclass

import numpy as np

from mmsr.data.edges import edge_agreement
from mmsr.data.guide import fit_guide

MIN_AGREEMENT = 0.12
"""Between the edge agreement of real guides a few pixels off, and that of another scene's."""


@dataclass(frozen=True)
class Guide:
    """Upright H×W×3 uint8 RGB of any size, and what messages call it."""

    name: str
    colour: np.ndarray


def vet_guide(
    guide: Guide, standard: np.ndarray, scale: int
) -> tuple[np.ndarray | None, str | None]:
    """A guide at the output's size, or None if it is of no use, and what to tell the user.

    `standard` is the thermal picture, standardised and with no gaps.

    Raises:
        InputError: the guide has another aspect ratio.
    """
    fitted = fit_guide(guide.colour, standard.shape, scale, guide.name)
    if edge_agreement(standard, fitted) < MIN_AGREEMENT:
        return None, (
            f"{guide.name}: its edges do not match the thermal picture's, so it is not used. "
            "It is dark, of another scene, or not aligned; `mmsr align` makes aligned guides."
        )
    if guide.colour.shape[1] <= standard.shape[1]:
        return fitted, (
            f"{guide.name}: is no larger than the thermal picture, so it adds little. "
            f"Give one {scale} times as large, as `mmsr align --guide-scale {scale}` makes."
        )
    return fitted, None
