"""`pairs.h5`: thermal pictures with their pixel-aligned visible guides."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from mmsr import __version__
from mmsr.data.hdf5 import write_hdf5
from mmsr.errors import InputError

FORMAT = "mmsr-pairs"
FORMAT_VERSION = 1
SPLITS = ("train", "val", "test")
_ARRAYS = ("thermal", "visible", "valid", "thermal_valid", "depth")


@dataclass(frozen=True)
class Pair:
    """One thermal picture and its guide.

    Attributes:
        thermal: H×W, as recorded.
        visible: SH×SW×3 uint8 RGB on the thermal camera's grid, S being the guide scale.
        valid: SH×SW bool, where the guide can be trusted.
        thermal_valid: H×W bool, false where the thermal is saturated or missing.
        depth: H×W metres, seen from the thermal camera; 0 where unknown.
        attributes: what else is known, such as `kelvin_per_count`, `time_s` and `error_px`.
    """

    name: str
    thermal: np.ndarray
    visible: np.ndarray
    valid: np.ndarray
    scene: str
    thermal_file: str = ""
    split: str | None = None
    thermal_valid: np.ndarray | None = None
    depth: np.ndarray | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def guide_scale(self) -> int:
        """How many times larger the guide is than the thermal picture."""
        return int(self.visible.shape[0] // self.thermal.shape[0])

    def __post_init__(self) -> None:
        if self.thermal.ndim != 2 or not self.thermal.size:
            raise InputError(f"pair {self.name}: thermal must be H×W, not {self.thermal.shape}.")
        guide = tuple(side * max(self.guide_scale, 1) for side in self.thermal.shape)
        shapes = (self.thermal.shape, (*guide, 3), guide, self.thermal.shape, self.thermal.shape)
        for key, shape in zip(_ARRAYS, shapes, strict=True):
            array = getattr(self, key)
            if array is not None and array.shape != shape:
                raise InputError(f"pair {self.name}: {key} must be {shape}, not {array.shape}.")
        if self.visible.dtype != np.uint8:
            raise InputError(f"pair {self.name}: visible must be uint8, not {self.visible.dtype}.")
        if self.split not in (None, *SPLITS):
            raise InputError(f"pair {self.name}: split must be one of {SPLITS}, not {self.split}.")


@dataclass(frozen=True)
class PairInfo:
    """What is known of a pair without reading its pixels. `shape` and `dtype` are the thermal's."""

    name: str
    scene: str
    split: str | None
    shape: tuple[int, int]
    dtype: np.dtype
    attributes: Mapping[str, Any]


class PairsWriter:
    """Adds pairs to a file opened by `write_pairs`. `provenance` holds its root attributes."""

    def __init__(self, file: h5py.File) -> None:
        self._pairs = file.create_group("pairs")
        self.provenance = file.attrs

    def free_name(self, wanted: str) -> str:
        """The name that a pair would be stored under: it gains `~2`, `~3`… if it is taken."""
        name = stem = wanted.replace("/", "_")
        copy = 1
        while name in self._pairs:
            copy += 1
            name = f"{stem}~{copy}"
        return name

    def extend(self, other: "PairsFile") -> None:
        """Store all the pairs of another file as they are, each under its `free_name`."""
        for name in other.names:
            self._pairs.copy(other._file["pairs"][name], self.free_name(name))

    def add(self, pair: Pair) -> str:
        """Store a pair under its `free_name`, and return that."""
        name = self.free_name(pair.name)
        group = self._pairs.create_group(name)
        for key in _ARRAYS:
            array = getattr(pair, key)
            if array is None:
                continue
            # Sensor noise barely compresses, and plain arrays let training read patches in place.
            if array.dtype == bool:
                group.create_dataset(
                    key, data=array, chunks=array.shape, compression="gzip", compression_opts=1
                )
            else:
                group.create_dataset(key, data=array)
        group.attrs.update(pair.attributes)
        group.attrs.update(scene=pair.scene, thermal_file=pair.thermal_file)
        if pair.split:
            group.attrs["split"] = pair.split
        return name


@contextmanager
def write_pairs(path: Path, **provenance: Any) -> Iterator[PairsWriter]:
    """Write a dataset, which appears under `path` only once the block has ended well."""
    with write_hdf5(path) as file:
        file.attrs.update(provenance)
        file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, mmsr_version=__version__)
        yield PairsWriter(file)


class PairsFile:
    """A dataset open for reading: index it by name, or iterate over its pairs.

    Raises:
        InputError: the file is missing, damaged, or of another format.
    """

    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise InputError(f"{path}: no such file. Make one with `mmsr data import` or `align`.")
        try:
            self._file = h5py.File(path, "r", locking=False)
        except OSError as error:
            raise InputError(
                f"{path}: is not a readable HDF5 file. Make it again with `mmsr data import`."
            ) from error
        with ExitStack() as on_failure, self._reading():
            on_failure.callback(self.close)
            self.provenance = _plain(self._file.attrs)
            if self.provenance.get("format") != FORMAT or "pairs" not in self._file:
                raise InputError(
                    f"{path}: is not a pairs dataset. Make one with `mmsr data import`."
                )
            if self.provenance.get("format_version") != FORMAT_VERSION:
                raise InputError(f"{path}: has a format version unknown here. Upgrade mmsr.")
            self.names: list[str] = list(self._file["pairs"])
            on_failure.pop_all()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError, KeyError, UnicodeError) as error:
            raise InputError(f"{self.path}: is damaged ({error}). Make it again.") from error

    def info(self, name: str) -> PairInfo:
        """A pair's description, read without its pixels."""
        with self._reading():
            group = self._file["pairs"][name]
            for key in ("thermal", "visible", "valid"):
                if key not in group:
                    raise InputError(f"{self.path}: pair {name} has no `{key}`. Make it again.")
            attributes, thermal = _plain(group.attrs), group["thermal"]
        scene, split = str(attributes.pop("scene", name)), attributes.pop("split", None)
        if split not in (None, *SPLITS):
            raise InputError(
                f"{self.path}: pair {name} has the split {split!r}. Set it to train, val or test."
            )
        return PairInfo(name, scene, split, thermal.shape, thermal.dtype, attributes)

    def infos(self) -> list[PairInfo]:
        """Every pair's description, in the order of `names`."""
        return [self.info(name) for name in self.names]

    def __getitem__(self, name: str) -> Pair:
        info = self.info(name)
        with self._reading():
            group = self._file["pairs"][name]
            arrays = {key: group[key][()] for key in _ARRAYS if key in group}
        attributes = dict(info.attributes)
        try:
            return Pair(
                name,
                scene=info.scene,
                split=info.split,
                thermal_file=attributes.pop("thermal_file", ""),
                attributes=attributes,
                **arrays,
            )
        except InputError as error:
            raise InputError(f"{self.path}: is damaged: {error} Make it again.") from error

    def __iter__(self) -> Iterator[Pair]:
        return (self[name] for name in self.names)

    def __len__(self) -> int:
        return len(self.names)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _plain(attributes: h5py.AttributeManager) -> dict[str, Any]:
    """Attributes with Python scalars for NumPy's, and text for fixed-length strings."""
    values = {k: v.item() if isinstance(v, np.generic) else v for k, v in attributes.items()}
    return {k: v.decode() if isinstance(v, bytes) else v for k, v in values.items()}
