"""Loading datasets of pairs together, and splitting them for training, validation and testing."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mmsr.data.duplicates import join_scenes
from mmsr.data.guide_offsets import guide_offsets
from mmsr.data.leaks import Placed
from mmsr.data.origin import refuse_estimate
from mmsr.data.pairs import SPLITS, UNGUIDED, PairInfo, PairsFile
from mmsr.data.resize import Degradation
from mmsr.data.split import Splits, assign_splits
from mmsr.errors import InputError
from mmsr.models.thermal import input_statistics
from mmsr.models.weights import DataSummary
from mmsr.outputs.fingerprint import fingerprint
from mmsr.progress import Progress, silent
from mmsr.train.task import dataset_names
from mmsr.train.thermal.camera import INTERPOLATIONS
from mmsr.train.thermal.degradation import matching_interpolations
from mmsr.train.thermal.example import ThermalExample

SMALLEST_USEFUL_INPUT = 16
"""Low-resolution images whose shorter side is below this teach a network little."""
_MAPPED = "thermal", "visible"


@dataclass(frozen=True)
class StoredPair:
    """A usable pair on disk. As a `Picture`, its layers are the ground truth, mask and guide.

    A stored input is a fourth layer, in which each pixel is repeated to cover its part of the
    ground truth.

    Attributes:
        mappable: it has no pixel to fill and no guide to resize, and can be memory-mapped.
        interpolation: the one that made the stored input of every training pair, if there is one.
            The fourth layer is then left out, and each patch's input is interpolated again. A patch
            can then start at any pixel, which gives scale² times as many different inputs.
    """

    file: PairsFile
    name: str
    scene: str
    dataset: str
    scale: int
    shape: tuple[int, int]
    statistics: tuple[float, float]
    mappable: bool
    digest: str
    degradation: Degradation
    interpolation: str | None = None

    @property
    def plain(self) -> bool:
        return self.mappable and not self._has_input_layer

    @property
    def patch_step(self) -> int:
        """Patches start at multiples of this, so that they hold whole pixels of a stored input."""
        return self.scale if self._has_input_layer else 1

    @property
    def _has_input_layer(self) -> bool:
        return self.degradation == "stored" and not self.interpolation

    def example(self) -> ThermalExample:
        example = ThermalExample.from_pair(
            self.file[self.name], self.dataset, self.scale, self.degradation
        )
        assert example, "it was usable when it was listed"
        return example

    def layers(self) -> Sequence[np.ndarray]:
        if not self.plain:
            example = self.example()
            layers = [example.truth[None], example.valid[None], example.guide]
            if self._has_input_layer:
                layers.append(example.low.repeat(self.scale, 0).repeat(self.scale, 1)[None])
            return layers
        kept = np.s_[: self.shape[0], : self.shape[1]]
        truth, guide = (self.file.mapped(self.name, key)[kept] for key in _MAPPED)
        return truth[None], np.broadcast_to(True, (1, *self.shape)), guide.transpose(2, 0, 1)

    def scaled(self, layers: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        (truth, valid, guide, *low), (mean, deviation) = layers, self.statistics
        truth, *low = (
            ((each.astype(np.float64) - mean) / deviation).astype(np.float32)
            for each in (truth, *low)
        )
        return truth, valid, guide, *low


@dataclass(frozen=True)
class Examples(Sequence[ThermalExample]):
    """The examples of one split, each read when it is asked for."""

    stored: list[StoredPair]

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Examples(self.stored[index])
        return self.stored[index].example()


@dataclass(frozen=True)
class ThermalData:
    """The examples of each split. Their files stay open for as long as they live."""

    train: Examples
    val: Examples
    test: Examples
    summary: DataSummary
    warnings: list[str]
    guided: bool

    @property
    def interpolation(self) -> str | None:
        """The `interpolation` that the training pairs share."""
        return next((pair.interpolation for pair in self.train.stored), None)

    @property
    def placed(self) -> list[Placed]:
        """Every pair that is used, with its split."""
        return [Placed(p.file, p.name, side) for side in SPLITS for p in getattr(self, side).stored]

    def guide_faults(self, progress: Progress = silent) -> list[str]:
        """A warning for each dataset whose guides are misaligned with its thermal images."""
        files = {p.dataset: p.file for side in SPLITS for p in getattr(self, side).stored}
        faults = {name: guide_offsets(file, progress).fault for name, file in files.items()}
        return [f"{name}: {fault}" for name, fault in faults.items() if fault]


def load_thermal_data(
    paths: Sequence[Path],
    scale: int,
    progress: Progress = silent,
    degradation: Degradation = "bicubic",
    test_name: str = "",
) -> ThermalData:
    """Read datasets. Pairs that have no split are split by scene.

    The split does not follow a run's seed, so that runs with any seed share their test scenes.
    With a `test_name`, the single file gets that name, and all its pairs are test pairs.

    Raises:
        InputError: a file is unreadable, empty, upscaled or given twice, or lacks stored inputs.
    """
    names = (test_name,) if test_name else dataset_names(paths)
    stored: dict[str, list[StoredPair]] = {split: [] for split in SPLITS}
    unusable, unchecked, simulated, inputs = [], 0, False, []
    made_by = set(INTERPOLATIONS if degradation == "stored" else ())
    files = [PairsFile(path) for path in paths]
    for file in files:
        if not len(file):
            raise InputError(f"{file.path}: holds no pairs. Import or align some first.")
    entries = [
        (file, dataset, info)
        for file, dataset in zip(files, names, strict=True)
        for info in file.infos()
    ]
    for file, _, info in entries:
        refuse_estimate(file.path, info)
        if degradation == "stored" and info.input_scale != scale:
            raise InputError(_no_input(file.path, info, scale))
    infos = [info for *_, info in entries]
    if test_name:
        splits = Splits(("test",) * len(infos), "all for testing", added="")
    else:
        splits = assign_splits(join_scenes([file for file, *_ in entries], infos, progress))
    for done, ((file, dataset, info), split) in enumerate(zip(entries, splits.of, strict=True)):
        progress("Reading pairs", done, len(entries))
        if split is None:
            continue
        simulated |= bool(info.attributes.get("simulated") or file.provenance.get("simulated"))
        pair = file[info.name]
        if example := ThermalExample.from_pair(pair, dataset, scale, degradation):
            if degradation == "stored":
                inputs.append(hashlib.sha256(example.low.tobytes()).hexdigest())
            if made_by and split == "train":
                made_by &= matching_interpolations(example.truth, example.low, scale)
            as_stored = pair.guide_scale == 1 and bool(example.valid.all())
            mappable = as_stored and file.mappable(info.name, *_MAPPED)
            facts = (example.truth.shape, input_statistics(example.low), mappable, _digest(example))
            unchecked += bool(info.attributes.get("unchecked"))
            stored[split].append(
                StoredPair(file, info.name, pair.scene, dataset, scale, *facts, degradation)
            )
        else:
            unusable.append(info.name)
    if made_by:
        stored["train"] = [replace(each, interpolation=min(made_by)) for each in stored["train"]]
    digest = fingerprint([[each.digest for each in stored[split]] for split in SPLITS])
    digest += "" if degradation == "bicubic" else f"+{fingerprint(degradation, sorted(inputs))}"
    summary = DataSummary(
        names=names,
        fingerprint=digest,
        degradation=degradation,
        simulated=simulated,
        split=splits.method,
        **{split: len(stored[split]) for split in SPLITS},
    )
    examples = {split: Examples(stored[split]) for split in SPLITS}
    warnings = _warnings(stored["train"], unusable, unchecked)
    if unguided := sum(UNGUIDED in info.attributes for info in infos):
        warnings.append(f"{unguided} pair(s) have no guide, so guided networks get a black one.")
    return ThermalData(**examples, summary=summary, warnings=warnings, guided=unguided < len(infos))


def _no_input(path: Path, info: PairInfo, scale: int) -> str:
    if info.input_scale:
        return (
            f"{path}: the stored input of {info.name} is at ×{info.input_scale}, not ×{scale}. "
            f"Pass --scale {info.input_scale}, or import the set with --input-scale {scale}."
        )
    return (
        f"{path}: {info.name} has no stored input. Import the set again with its inputs in a "
        "folder `low` beside the thermal one, or pass --degradation bicubic."
    )


def _digest(example: ThermalExample) -> str:
    """A digest of the content alone, so that a dataset may be renamed or imported again."""
    digest = hashlib.sha256(repr((example.truth.shape, example.kelvin_per_count)).encode())
    for layer in (example.truth, example.valid, example.guide):
        digest.update(np.ascontiguousarray(layer).data)
    return digest.hexdigest()


def _warnings(train: Sequence[StoredPair], unusable: Sequence[str], unchecked: int) -> list[str]:
    warnings = []
    if unusable:
        warnings.append(
            f"{len(unusable)} pair(s) are left out as too small, flat or without valid pixels: "
            f"{', '.join(unusable[:5])}{', …' if len(unusable) > 5 else ''}."
        )
    inputs = [(each.shape[0] // each.scale, each.shape[1] // each.scale) for each in train]
    small = [shape for shape in inputs if min(shape) < SMALLEST_USEFUL_INPUT]
    if small:
        height, width = min(small)
        warnings.append(
            f"{len(small)} training image(s) are so small that the model learns from "
            f"{width}×{height} inputs. Larger images or a smaller scale would teach it more."
        )
    if unchecked:
        warnings.append(
            f"{unchecked} pair(s) are unchecked: `mmsr align` found no edges with which to confirm "
            "their alignment."
        )
    return warnings
