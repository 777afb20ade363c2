"""Batches of patches: cut on the device when the pictures fit there, else read from disk."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import psutil
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from mmsr.data.patches import ORIENTATIONS, Patch, draw_patches

MEMORY_SHARE = 0.3
"""Pictures are held on the device if they take less than this share of its free memory."""
_WHOLE = slice(None)
_CORNERS = [
    Patch(0, 0, 0, 2, turn).orient(np.indices((2, 2)))[:, [0, 1, 0], [0, 0, 1]].T.tolist()
    for turn in range(ORIENTATIONS)
]
"""Where each orientation finds its first pixel, the one below and the one beside, in a 2×2."""


class Picture(Protocol):
    """Layers of one size, such as a thermal picture, its mask and its guide."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def window(self, rows: slice, columns: slice) -> Sequence[np.ndarray]:
        """That part of each layer, C×h×w."""


def to_device(
    values: ArrayLike, device: torch.device, dtype: torch.dtype = torch.float32
) -> Tensor:
    """Values on a device, without waiting for the work that is queued there."""
    return torch.as_tensor(values, dtype=dtype).to(device, non_blocking=True)


class Batches:
    """Draws patches from pictures whose layers have the same types and channels."""

    def __init__(self, pictures: Sequence[Picture], device: torch.device) -> None:
        self._pictures, self._device = pictures, device
        self.shapes = np.array([picture.shape for picture in pictures])
        self._usual_side = int(np.median(self.shapes.min(axis=1)))
        self._starts = np.cumsum([0, *(height * width for height, width in self.shapes)])
        pixel = pictures[0].window(slice(1), slice(1))
        size = self._starts[-1] * sum(layer.nbytes for layer in pixel)
        self._held = self._load(pixel) if size < MEMORY_SHARE * _free_bytes(device) else None

    def cut(self, size: int, zooms: Sequence[float], rng: np.random.Generator) -> int:
        """The side that one of `zooms` shrinks to `size`, or the nearest that half the pictures
        have."""
        return max(size, min(round(size / rng.choice(zooms)), self._usual_side))

    def draw(
        self, size: int, count: int, rng: np.random.Generator, weights: ArrayLike = 1
    ) -> list[Tensor]:
        """Each layer as N×C×size×size, the same whether it is held or read."""
        patches = draw_patches(self.shapes, size, count, rng, weights)
        if self._held is None:
            cuts = zip(*map(self._read, patches), strict=True)
            return [torch.from_numpy(np.array(layer)).to(self._device) for layer in cuts]
        # Each orientation is a corner to start from and a step along each of the patch's axes.
        walks = to_device([self._walk(patch) for patch in patches], self._device, torch.int64)
        start, down, across = walks.T[..., None, None]
        steps = torch.arange(size, device=self._device)
        places = (start + down * steps[:, None] + across * steps).flatten()
        return [
            layer.index_select(0, places).view(count, size, size, -1).permute(0, 3, 1, 2)
            for layer in self._held
        ]

    def _load(self, pixel: Sequence[np.ndarray]) -> list[Tensor]:
        """Each layer as one row for every pixel of every picture."""
        held = [
            torch.from_numpy(np.array(layer)).new_empty(
                self._starts[-1], len(layer), device=self._device
            )
            for layer in pixel
        ]
        for picture, start, end in zip(
            self._pictures, self._starts, self._starts[1:], strict=False
        ):
            for rows, layer in zip(held, picture.window(_WHOLE, _WHOLE), strict=True):
                rows[start:end] = torch.from_numpy(np.array(layer.reshape(len(layer), -1).T))
        return held

    def _read(self, patch: Patch) -> list[np.ndarray]:
        layers = self._pictures[patch.picture].window(*patch.window)
        return [patch.orient(layer) for layer in layers]

    def _walk(self, patch: Patch) -> list[int]:
        width = self.shapes[patch.picture][1]
        corner, below, beside = (y * width + x for y, x in _CORNERS[patch.orientation])
        first = self._starts[patch.picture] + patch.top * width + patch.left
        return [int(first + corner * (patch.size - 1)), int(below - corner), int(beside - corner)]


def _free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return int(psutil.virtual_memory().available)
