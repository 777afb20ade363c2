"""mmsr's HDF5 files as PyTorch `Dataset`s, with the splits and inputs of `train` and `bench`.

A sample depends on its index alone, so it is the same with any number of loader workers, forked or
spawned.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Generic, NotRequired, TypedDict, TypeVar, get_args

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from mmsr.data.container import SPLITS
from mmsr.data.resize import Degradation, shrink
from mmsr.errors import InputError
from mmsr.train.cubes.data import load_cube_data
from mmsr.train.cubes.example import StoredCube
from mmsr.train.patches.places import ORIENTATIONS, Patch
from mmsr.train.patches.windows import Windows
from mmsr.train.task import Files, as_paths
from mmsr.train.thermal.camera import interpolated
from mmsr.train.thermal.data import StoredPair, load_thermal_data
from mmsr.train.thermal.degradation import degrade

_Stored = TypeVar("_Stored", StoredPair, StoredCube)


class Sample(TypedDict):
    """One image or patch. C is 1 for a pair, and the number of bands for a cube.

    Attributes:
        truth: C×H×W float32. Invalid pixels hold their nearest valid neighbour.
        low: C × H/scale × W/scale float32, the input that the degradation gives.
        valid: 1×H×W bool, the pixels that may count in a loss.
        guide: 3×H×W float32 RGB from 0 to 1, for pairs.
        band_valid: C bools, for cubes.
    """

    name: str
    scene: str
    truth: Tensor
    low: Tensor
    valid: Tensor
    guide: NotRequired[Tensor]
    band_valid: NotRequired[Tensor]


class _Samples(Dataset[Sample], Generic[_Stored]):
    _degradations: tuple[Degradation, ...] = ("bicubic",)

    def __init__(
        self,
        data: Files,
        split: str = "train",
        *,
        scale: int,
        patch: int | None = None,
        repeats: int = 1,
        seed: int = 0,
        degradation: Degradation = "bicubic",
    ) -> None:
        """
        Args:
            data: one or more datasets. Data without a split is split as `mmsr train` does it.
            split: `train`, `val` or `test`.
            scale: how many times smaller `low` is. Images are cropped to a multiple of it.
            patch: the side of square patches in output pixels, each flipped and rotated at random.
                None gives whole images, which can be batched only if they are of one size.
            repeats: how many samples each image gives.
            seed: chooses the patches.
            degradation: how `low` is made from `truth`. Cubes take only `bicubic`.

        Raises:
            InputError: a file is unusable, the split is empty, or the patch does not fit.
            OutputError: the temporary folder has no room for the images that need filling.
        """
        if split not in SPLITS or min(scale, repeats) < 1:
            raise InputError(
                f"Give a split from {SPLITS}, and a scale and repeats of 1 or more; "
                f"not {split!r}, {scale} and {repeats}."
            )
        if degradation not in self._degradations:
            raise InputError(f"Give a degradation from {self._degradations}, not {degradation!r}.")
        paths, self.degradation = as_paths(data), degradation
        self.scale, self.patch, self.repeats = scale, patch, repeats
        self._seed = torch.tensor(seed).share_memory_()
        self._stored: Sequence[_Stored] = self._load(paths, split)
        source = ", ".join(map(str, paths))
        if not self._stored:
            raise InputError(f"{source}: has nothing usable in `{split}`. See `mmsr data split`.")
        smallest = min(min(each.shape) for each in self._stored)
        if patch is not None and (patch % scale or not 0 < patch <= smallest):
            raise InputError(
                f"{source}: cannot give patches of {patch}. Choose a multiple of {scale} up to "
                f"{smallest}, the shortest side."
            )
        self._windows = Windows(self._stored) if patch else None

    @property
    def seed(self) -> int:
        """Set it between epochs for new patches. Persistent loader workers see the change too."""
        return int(self._seed.item())

    @seed.setter
    def seed(self, seed: int) -> None:
        self._seed.fill_(seed)

    def __len__(self) -> int:
        return len(self._stored) * self.repeats

    def __getitem__(self, index: int) -> Sample:
        index = range(len(self))[index]
        picture = index % len(self._stored)
        stored = self._stored[picture]
        if not (self.patch and self._windows):
            return self._sample(stored, stored.layers())
        step = stored.patch_step if isinstance(stored, StoredPair) else 1
        height, width = ((side - self.patch) // step + 1 for side in stored.shape)
        rng = np.random.default_rng([self.seed, index])
        top, left, orientation = rng.integers((height, width, ORIENTATIONS)).tolist()
        patch = Patch(picture, top * step, left * step, self.patch, orientation)
        layers = self._windows.cut(picture, *patch.window)
        return self._sample(stored, [patch.orient(layer) for layer in layers])

    def _load(self, paths: Sequence[Path], split: str) -> Sequence[_Stored]:
        raise NotImplementedError

    def _sample(self, stored: _Stored, layers: Sequence[np.ndarray]) -> Sample:
        raise NotImplementedError


class PairsDataset(_Samples[StoredPair]):
    """Thermal images in their recorded units, with their guides.

    Example: PairsDataset("pairs.h5", "train", scale=8, patch=96, repeats=100)
    """

    _degradations = get_args(Degradation)

    def _load(self, paths: Sequence[Path], split: str) -> Sequence[StoredPair]:
        data = load_thermal_data(paths, self.scale, degradation=self.degradation)
        pairs = getattr(data, split).stored
        return pairs if self.patch else [replace(pair, interpolation=None) for pair in pairs]

    def _sample(self, stored: StoredPair, layers: Sequence[np.ndarray]) -> Sample:
        truth, valid, guide, *own = layers
        if own:
            low = own[0][:, :: self.scale, :: self.scale]
        elif stored.interpolation:
            low = interpolated(_tensor(truth)[None], self.scale, stored.interpolation)[0].numpy()
        else:
            low = degrade(truth[0], self.scale, self.degradation)[None]
        sample = _common(stored.name, stored.scene, truth, low, valid)
        sample["guide"] = _tensor(guide) / 255
        return sample


class CubesDataset(_Samples[StoredCube]):
    """Cubes scaled to a full scale of 1. Those that exist only at low resolution are left out.

    Example: CubesDataset("cave.h5", "train", scale=4, patch=64, repeats=100)
    """

    def _load(self, paths: Sequence[Path], split: str) -> Sequence[StoredCube]:
        return getattr(load_cube_data(paths, self.scale), split)

    def _sample(self, stored: StoredCube, layers: Sequence[np.ndarray]) -> Sample:
        truth, valid = stored.scaled(layers)
        low = shrink(truth.astype(np.float64), self.scale)
        sample = _common(stored.name, stored.scene, truth, low, valid)
        sample["band_valid"] = torch.tensor([b not in stored.bad_bands for b in range(len(truth))])
        return sample


def _common(name: str, scene: str, truth: np.ndarray, low: np.ndarray, valid: np.ndarray) -> Sample:
    return Sample(
        name=name, scene=scene, truth=_tensor(truth), low=_tensor(low), valid=_tensor(valid, bool)
    )


def _tensor(array: np.ndarray, dtype: type = np.float32) -> Tensor:
    return torch.from_numpy(array.astype(dtype, order="C"))
