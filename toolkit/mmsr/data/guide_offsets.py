"""Whether a dataset's guides lie on its thermal pictures."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mmsr.data.dataset import open_dataset
from mmsr.data.edges import edge_directions
from mmsr.data.fill import fill_pixels
from mmsr.data.pairs import Pair, PairsFile
from mmsr.progress import Progress, silent

SAMPLE = 40
"""The most pairs of a file that are compared, evenly spread."""
MIN_PROMINENCE = 7
"""How many deviations the best shift must stand out. Another scene's guide reaches about 6."""
_SIDE, _TOLERANCE = 360, 1.5
"""The longest side that is compared, and the offset that is let pass at that size."""
_SMALLEST = 96
"""In a picture with a shorter side than this, even a true shift may not stand out."""


@dataclass(frozen=True)
class GuideOffsets:
    """Of the `compared` pairs, the `shifted` match best with the guide moved, by a median of
    `offset_px` thermal pixels. The `unmatched` share no edges at any shift."""

    compared: int
    shifted: int
    offset_px: float | None
    unmatched: int

    @property
    def fault(self) -> str:
        """What is wrong with the dataset, and the remedy; empty if nothing much is."""
        of = f"of {self.compared} pairs compared"
        if self.shifted > self.compared / 5:
            return (
                f"guides are about {self.offset_px:.0f} px off in {self.shifted} {of}, which "
                "spoils guided models. Align the pictures with `mmsr align`."
            )
        if self.unmatched > self.compared / 2:
            return (
                f"guides share no edges with the thermal picture in {self.unmatched} {of}. Unless "
                "they are dark or bare, they are not aligned; `mmsr align` aligns them."
            )
        return ""


def guide_offsets(file: PairsFile, progress: Progress = silent) -> GuideOffsets:
    """Search a sample of the pairs for the shift at which their edges agree best."""
    sample = np.unique(np.linspace(0, len(file) - 1, min(SAMPLE, len(file))).round().astype(int))
    offsets, unmatched = [], 0
    for done, index in enumerate(sample):
        progress("Comparing guides", done, len(sample))
        pair = file[file.names[index]]
        factor = math.ceil(max(pair.thermal.shape) / _SIDE)
        offset = _offset(*_edge_fields(pair, factor))
        if offset is None:
            unmatched += min(pair.thermal.shape) >= _SMALLEST
        elif offset > _TOLERANCE:
            offsets.append(factor * offset)
    median = round(float(np.median(offsets)), 1) if offsets else None
    return GuideOffsets(len(sample), len(offsets), median, unmatched)


def stored_guide_offsets(path: Path, progress: Progress = silent) -> GuideOffsets | None:
    """`guide_offsets` of a dataset; None for cubes. Raises `InputError` if it is damaged."""
    with open_dataset(path) as file:
        return guide_offsets(file, progress) if isinstance(file, PairsFile) else None


def _edge_fields(pair: Pair, factor: int) -> list[np.ndarray]:
    """The thermal picture's and the guide's, `factor` times smaller, and 0 where not valid."""
    size = [math.ceil(side / factor) for side in pair.thermal.shape[::-1]]

    def shrunk(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_AREA)

    known = np.isfinite(pair.thermal)
    if pair.thermal_valid is not None:
        known &= pair.thermal_valid.astype(bool)
    heat = fill_pixels(pair.thermal, known) if known.any() else known
    grey = cv2.cvtColor(pair.visible, cv2.COLOR_RGB2GRAY)
    fields = [edge_directions(shrunk(picture)) for picture in (heat, grey)]
    return [
        (field - field.mean(axis=(0, 1))) * shrunk(valid)[..., None]
        for field, valid in zip(fields, (known, pair.valid), strict=True)
    ]


def _offset(heat: np.ndarray, light: np.ndarray) -> float | None:
    """The length of the best shift within a quarter of the picture, if it stands out."""
    reach = max(heat.shape[:2]) // 4 + 1
    padded = cv2.copyMakeBorder(light, reach, reach, reach, reach, cv2.BORDER_CONSTANT)
    agreement = cv2.matchTemplate(padded, heat, cv2.TM_CCORR)
    peaks = agreement - cv2.blur(agreement, (9, 9))
    y, x = (int(at) + 1 for at in divmod(peaks[1:-1, 1:-1].argmax(), 2 * reach - 1))
    if not peaks[y, x] > MIN_PROMINENCE * peaks.std():
        return None
    # A repeating pattern also agrees one period away, which says nothing if it agrees in place.
    if peaks[reach - 1 : reach + 2, reach - 1 : reach + 2].max() > 0.7 * peaks[y, x]:
        return 0.0
    across, down = peaks[y, x - 1 : x + 2], peaks[y - 1 : y + 2, x]
    return math.hypot(x - reach + _vertex(*across), y - reach + _vertex(*down))


def _vertex(before: float, peak: float, after: float) -> float:
    """Of the parabola through three samples, from the middle one."""
    bend = 2 * peak - before - after
    return float(np.clip((after - before) / (2 * bend), -1, 1)) if bend > 0 else 0.0
