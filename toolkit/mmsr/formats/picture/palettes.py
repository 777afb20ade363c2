"""False colour back into the levels that a standard palette was applied to."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from mmsr.errors import InputError
from mmsr.formats.picture.bleeding import fit_levels, is_plain_around, sharpened_hue
from mmsr.formats.thermal import ThermalPicture

MAX_MEDIAN_DISTANCE = 12
"""In RGB, from a picture's pixels to its palette."""
MARK_DISTANCE, MAX_MARKED = 60, 0.05
"""A pixel that far from the palette is a cursor or a caption, and this share of them may be."""

BLED_DISTANCE, MAX_SPOT_PX = 20, 26
"""In a JPEG, a pixel that far from the palette may have taken on its neighbours' hue. A patch of
such pixels up to this size is a spot in the scene, and a larger one an edge."""

_NEAR_THE_TOP = 208
_PACKING = np.array([1 << 16, 1 << 8, 1], np.int32)
_LOSSY = (".jpg", ".jpeg", ".webp")
_OPENCV = ("inferno", "magma", "plasma", "viridis", "cividis", "parula", "hot", "jet", "turbo")
_IRONBOW = (
    "000000 08006c 34008c 640098 90009c b40094 c81084 d82c5c e44814 f06004 f47c00 f89800 fcb800 "
    "fcd004 fce83c fcf4ac fcfcfc"
)
_CAMERAS = {
    "iron": "001f25 1d1167 480b8e 6e0aa0 8e11a1 aa1d95 c12d7f d24063 e05646 ea6e2a f18616 f39d0a "
    "f5b40c f3c821 efda4a e8e78d e1efef",
    "rainbow": "111350 0f256a 104496 0e5abc 0f70d2 1488ae 43a248 86ba16 c2c80e dbc413 ebab1c "
    "ed8228 eb3340 e82453 e9636e eda090 ecd6bf",
    "high-contrast rainbow": "101010 d90ed9 101096 0cd6d6 0f550f d5d707 790f0f cc3838 e9e5e4",
    "iron red": "110b32 260f57 481070 710f81 95128e b41c7b cb2f4f dd4228 e65815 ea6e0f eb840e "
    "ec9b0d ebb20e ebc90e ecdd17 f2e651 f3ed9b",
}
"""Evenly spaced colours from cold to hot, as FLIR's files state them and DJI's pictures show."""


class FalseColourError(InputError):
    """A picture in colours that stand for no known levels."""


def invert_palette(path: Path, colour: np.ndarray) -> ThermalPicture:
    """Levels from 0 to 255 for H×W×3 uint8 RGB. Pixels of other colours are not `valid`.

    Raises:
        FalseColourError: no palette fits, or two do that would order the pixels differently,
            or compression has left it open whether a spot is hot or cold.
    """
    packed = colour @ _PACKING
    sample = np.random.default_rng(0).choice(packed.ravel(), 1024)
    fits = []
    for name, palette in _palettes():
        levels, distance = _nearest(sample, palette)
        # A photograph of one hue lies near a short stretch of some palette, by chance.
        short = np.ptp(np.percentile(levels, [5, 95])) < 48
        if np.median(distance) <= MAX_MEDIAN_DISTANCE / (2 if short else 1):
            fits.append((distance.clip(max=MARK_DISTANCE).mean(), name, palette, levels))
    fits.sort(key=lambda fit: fit[0])
    rivals = [fit[3] for fit in fits[1:] if fit[0] < 1.25 * fits[0][0] + 0.25]
    # Grey with coloured alarms lies near the grey middle of cividis, but nearer still to grey.
    from_grey = np.std(sample[:, None] >> [16, 8, 0] & 255, axis=1) * 3**0.5
    fits = [fit for fit in fits if fit[0] < from_grey.clip(max=MARK_DISTANCE).mean()]
    if fits and all(_rise_together(fits[0][3], rival) for rival in rivals):
        _, name, palette, _ = fits[0]
        colours, places = np.unique(packed, return_inverse=True)
        levels, distance = (values[places] for values in _nearest(colours, palette))
        valid = distance < MARK_DISTANCE
        coloured = np.ptp(colour, axis=2) > MARK_DISTANCE
        explained = 2 * (valid & coloured).sum() >= coloured.sum()
        if explained and valid.mean() >= 1 - MAX_MARKED and path.suffix.lower() in _LOSSY:
            levels, valid = _without_bleeding(path, colour, palette, levels, distance)
        if explained and valid.mean() >= 1 - MAX_MARKED and np.ptp(levels[valid]) >= 32:
            masked = f"{path}: {(~valid).sum()} pixels have no clear level, so they are masked."
            return ThermalPicture(
                levels,
                tinted=True,
                uncalibrated=f"levels of the {name} palette",
                valid=None if valid.all() else valid,
                notes=() if valid.all() else (masked,),
            )
    raise FalseColourError(
        f"{path}: is in false colour, wholly or in part, and its palette cannot be told. "
        "Export the camera's counts, or a grey (white-hot) picture with no coloured marks."
    )


def _without_bleeding(
    path: Path, colour: np.ndarray, palette: np.ndarray, levels: np.ndarray, distance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The levels of a JPEG, and which are valid, given the nearest ones and their `distance`."""
    above = levels.astype(np.int16) - cv2.medianBlur(levels, 5)
    doubtful = (distance > BLED_DISTANCE) | (np.abs(above) > 24)
    widened = cv2.dilate(doubtful.astype(np.uint8), np.ones((3, 3), np.uint8))
    _, patches, boxes, _ = cv2.connectedComponentsWithStats(widened)
    white = (colour.min(2) > 180) & (distance >= MARK_DISTANCE)
    # Only spots are refitted. Along edges, the colours may have been blurred by resizing too.
    clear = (distance > 1.5 * BLED_DISTANCE) | (np.abs(above) > 24)
    is_spot = (boxes[:, 2:4].max(1) <= MAX_SPOT_PX) & np.isin(range(len(boxes)), patches[clear])
    _, strokes, lengths, _ = cv2.connectedComponentsWithStats(white.astype(np.uint8))
    is_spot[patches[white & (lengths[strokes, 2:4].max(2) > 6)]] = False  # a cursor or a caption
    spots = is_spot[patches] & (patches > 0)
    valid = (distance < MARK_DISTANCE) & ~((distance > BLED_DISTANCE) & (above < -64))
    if not spots.any():
        return levels, valid
    levels = levels.copy()
    levels[spots] = _nearest(sharpened_hue(colour)[spots] @ _PACKING, palette)[0]
    levels, misfit, may_be_hot = fit_levels(colour, palette, levels, spots)
    valid[spots] = np.minimum(distance, misfit)[spots] < MARK_DISTANCE
    # Among fine detail many pixels are in doubt, and are masked. A lone one is likely a hot spot,
    # if nothing else in the scene explains why the camera's scale reaches so high.
    is_lone = may_be_hot & is_plain_around(levels)
    if is_lone.any() and np.percentile(levels, 99.5) < _NEAR_THE_TOP:
        y, x = np.argwhere(is_lone)[0]
        raise FalseColourError(
            f"{path}: is a false-colour JPEG, and compression has left it open whether the spot at "
            f"x={x}, y={y} is hot or cold. Export the camera's counts, a grey image, or a PNG."
        )
    return levels, valid & ~may_be_hot


@cache
def _palettes() -> list[tuple[str, np.ndarray]]:
    """Each as 256×3 RGB. Cameras show theirs in video levels, or stretched to the full."""
    ramp = np.arange(256, dtype=np.uint8)[None]
    found = [
        (name, cv2.applyColorMap(ramp, getattr(cv2, f"COLORMAP_{name.upper()}"))[0, :, ::-1])
        for name in _OPENCV
    ]
    found.append(("ironbow", _interpolated(_IRONBOW)))
    for name, listed in _CAMERAS.items():
        video = _interpolated(listed)
        found += [(name, video), (name, ((video - 16) * 255 / 219).clip(0, 255))]
    return [(name, palette.astype(np.float32)) for name, palette in found]


def _interpolated(listed: str) -> np.ndarray:
    knots = np.frombuffer(bytes.fromhex(listed), np.uint8).reshape(-1, 3)
    places = np.linspace(0, 255, len(knots))
    return np.stack([np.interp(range(256), places, channel) for channel in knots.T], 1)


def _nearest(packed: np.ndarray, palette: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For colours such as 0xff8000, the level of the nearest entry, and the distance to it."""
    colours = (packed[:, None] >> [16, 8, 0] & 255).astype(np.float32)
    lengths = np.square(palette).sum(1) / 2
    blocks = np.array_split(colours, 1 + len(colours) // 4096)
    levels = np.concatenate([(lengths - block @ palette.T).argmin(1) for block in blocks])
    return levels.astype(np.uint8), np.linalg.norm(colours - palette[levels], axis=1)


def _rise_together(levels: np.ndarray, others: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.corrcoef(levels, others)[0, 1] > 0.95)
