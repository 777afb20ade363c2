"""The guide: its values, its tone curve, and what it shows of a window of the cube."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mmsr.errors import InputError
from mmsr.filters import fill_pixels
from mmsr.fusion.filters import smooth
from mmsr.registration.geometry import (
    Mapping,
    Size,
    inside,
    magnification,
    rescaling,
    size_of,
    translation,
)

MAX_CHANNELS = 32
_BRIGHTEST = 1e4
"""In whites. Beyond it lies no light, but a fill value that the file does not declare."""
_ALIASING = 1.3
"""A guide that is more than this many times as fine as the output is averaged down first."""


@dataclass(frozen=True)
class ToneCurve:
    """From a guide's values, 0 to 1, to light: (x + toe)^gamma · exp(shoulder · x²), scaled.

    The default is linear. sRGB has a gamma of 2.4 and a toe of 0.055.
    """

    gamma: float = 1.0
    toe: float = 0.0
    shoulder: float = 0.0

    def __call__(self, values: np.ndarray) -> np.ndarray:
        lifted = (np.maximum(values, 1e-6) + self.toe) / (1 + self.toe)
        bend = self.shoulder * (np.square(np.minimum(values, 1)) - 1)
        return np.asarray(np.exp(self.gamma * np.log(lifted) + bend))


@dataclass(frozen=True)
class Softening:
    """What undoes a camera's sharpening: it takes `amount` of the detail finer than a Gaussian of
    `radius` cube pixels away. A negative amount sharpens a guide that is softer than the cube."""

    amount: float = 0.0
    radius: float = 0.4

    def __call__(self, values: np.ndarray, scale: int) -> np.ndarray:
        if not self.amount:
            return values
        return values + self.amount * (smooth(values, self.radius * scale) - values)


@dataclass(frozen=True)
class CubeGuide:
    """A finer picture of a cube's scene.

    Attributes:
        name: what messages call it.
        values: H×W×channels, of any real type and range. NaN and infinity are missing.
        georeferenced: its map coordinates have put it on the cube's ground.

    Raises:
        InputError: it is not such a picture.
    """

    name: str
    values: np.ndarray
    georeferenced: bool = False

    def __post_init__(self) -> None:
        shape = self.values.shape
        if len(shape) != 3 or min(shape[:2]) < 2 or not 1 <= shape[2] <= MAX_CHANNELS:
            raise InputError(
                f"{self.name}: has the shape {shape}. Give H×W, or H×W×channels with up to "
                f"{MAX_CHANNELS} channels."
            )
        if self.values.dtype.kind not in "buif":
            raise InputError(f"{self.name}: holds {self.values.dtype}. Give real numbers.")

    @property
    def size(self) -> Size:
        """Its width and height."""
        return size_of(self.values)

    @cached_property
    def eight_bit(self) -> bool:
        """Whether it holds whole numbers up to 255, as a photo does."""
        known = self._sample[np.isfinite(self._sample)]
        whole = np.all(np.abs(known - np.rint(known.clip(0, 255))) < 1e-3)
        return bool(whole and known.max(initial=0) > 1)

    @cached_property
    def channels(self) -> list[int]:
        """Those that show something, which an opaque alpha or an empty band does not."""
        return self._varying or [0]

    @property
    def blank(self) -> bool:
        """Whether no channel shows anything."""
        return not self._varying

    @cached_property
    def _varying(self) -> list[int]:
        known = [plane[np.isfinite(plane)] for plane in self._sample.transpose(2, 0, 1)]
        return [index for index, own in enumerate(known) if (own != own[:1]).any()]

    @cached_property
    def known_xy(self) -> np.ndarray:
        """n×2: an even sample of the pixels that have data."""
        known = np.isfinite(self._sample[..., self.channels]).all(axis=2)
        return np.argwhere(known)[:, ::-1] * float(self._step)

    @property
    def _step(self) -> int:
        return max(1, min(self.size) // 256)

    @cached_property
    def _sample(self) -> np.ndarray:
        return self.values[:: self._step, :: self._step].astype(np.float64)

    @cached_property
    def range(self) -> tuple[np.ndarray, np.ndarray]:
        """Each channel's black level, and how far above that its white lies."""
        black, span = np.zeros(self.values.shape[2]), np.full(self.values.shape[2], 255.0)
        if not self.eight_bit:
            for index, sample in enumerate(self._sample.transpose(2, 0, 1)):
                known = sample[np.isfinite(sample)]
                low, high = np.percentile(known, [0.1, 99.9]) if known.size else (0, 0)
                black[index] = low - (high - low) / 2 if low < -0.02 * high else 0
                span[index] = high - black[index] or 1
        return black, span

    def standard(self, window: tuple[slice, slice], channel: int) -> np.ndarray:
        """Part of a channel as float32, with black at 0 and white at 1."""
        black, span = self.range
        values = (self.values[(*window, channel)] - black[channel]) / span[channel]
        values[np.abs(values) > _BRIGHTEST] = np.nan
        return np.asarray(values, np.float32)

    def reduced(self, size: Size) -> np.ndarray:
        """All the `standard` channels, averaged down to a size."""
        planes, width = [], size[0]
        for channel in self.channels:
            strips = (
                self.standard(np.s_[top : top + 512, :], channel)
                for top in range(0, self.size[1], 512)
            )
            narrow = [cv2.resize(s, (width, len(s)), interpolation=cv2.INTER_AREA) for s in strips]
            planes.append(cv2.resize(np.vstack(narrow), size, interpolation=cv2.INTER_AREA))
        return np.array(planes)


class Sampler:
    """Reads a guide on a grid `scale` times as fine as the cube's, near a known `mapping`."""

    def __init__(self, guide: CubeGuide, mapping: Mapping, scale: int) -> None:
        self.guide, self.scale = guide, scale
        self._size, self._reduced = guide.size, None
        step = magnification(mapping.homography, mapping.size) / scale
        if step > _ALIASING:
            self._size = max(2, round(guide.size[0] / step)), max(2, round(guide.size[1] / step))
            self._reduced = guide.reduced(self._size)

    def __call__(self, mapping: Mapping) -> tuple[np.ndarray, np.ndarray]:
        """The standard channels over a cube or its window, and the h×w pixels that they cover."""
        (width, height), scale = mapping.size, self.scale
        to_own = rescaling(self.guide.size, self._size)
        xy = mapping.coordinates((width * scale, height * scale), to_own)
        shown = inside(xy, self._size)
        (left, right), (top, bottom) = (
            np.clip([xy[..., i].min() - 5, xy[..., i].max() + 6], [0, 1], [n - 1, n]).astype(int)
            for i, n in enumerate(self._size)
        )
        xy -= np.array([left, top], np.float32)
        window, planes = np.s_[top:bottom, left:right], []
        for index, channel in enumerate(self.guide.channels):
            if self._reduced is None:
                plane = self.guide.standard(window, channel)
            else:
                plane = self._reduced[index][window]
            if not (known := np.isfinite(plane)).all():
                shown &= _read(known.astype(np.float32), xy, cv2.INTER_LINEAR) > 0.5
                plane = fill_pixels(plane, known)
            planes.append(_read(plane, xy, cv2.INTER_CUBIC))
        covered = cv2.resize(shown.astype(np.float32), mapping.size, interpolation=cv2.INTER_AREA)
        return np.array(planes), covered > 0.7

    def unclipped(self, values: np.ndarray) -> np.ndarray:
        """The cube's pixels under which few of these standard `values` are an 8-bit white."""
        white = (values.max(axis=0) > 0.98) & self.guide.eight_bit
        size = white.shape[1] // self.scale, white.shape[0] // self.scale
        return cv2.resize(white.astype(np.float32), size, interpolation=cv2.INTER_AREA) < 0.1


def _read(plane: np.ndarray, xy: np.ndarray, interpolation: int) -> np.ndarray:
    return cv2.remap(plane, xy, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


def cropped(mapping: Mapping, rows: slice, columns: slice) -> Mapping:
    """The mapping of a window of the cube. A field has one shift for each of its pixels."""
    (left, right, _), (top, bottom, _) = map(slice.indices, (columns, rows), mapping.size)
    field = None if mapping.field is None else mapping.field[rows, columns]
    return Mapping((right - left, bottom - top), mapping.homography @ translation(left, top), field)
