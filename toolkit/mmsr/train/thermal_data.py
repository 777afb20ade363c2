"""Pairs datasets, read together and divided for training, validation and test."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmsr.data.pairs import SPLITS, PairsFile
from mmsr.data.split import assign_splits
from mmsr.errors import InputError
from mmsr.fingerprint import fingerprint
from mmsr.models.weights import DataSummary
from mmsr.progress import Progress, silent
from mmsr.train.thermal_example import ThermalExample

SMALLEST_USEFUL_INPUT = 16
"""Low-resolution pictures whose shorter side is below this teach a network little."""


@dataclass(frozen=True)
class ThermalData:
    """The examples of each split, in memory."""

    train: list[ThermalExample]
    val: list[ThermalExample]
    test: list[ThermalExample]
    summary: DataSummary
    warnings: list[str]


def load_thermal_data(
    paths: Sequence[Path], scale: int, progress: Progress = silent
) -> ThermalData:
    """Read datasets, splitting by scene what has no split.

    The split does not follow a run's seed, so that runs with any seed share their test scenes.

    Raises:
        InputError: a file is unreadable, empty or given twice.
    """
    names = _dataset_names(paths)
    examples: dict[str, list[ThermalExample]] = {split: [] for split in SPLITS}
    unusable, simulated = [], False
    with ExitStack() as stack:
        files = [stack.enter_context(PairsFile(path)) for path in paths]
        for file in files:
            if not len(file):
                raise InputError(f"{file.path}: holds no pairs. Import or align some first.")
        entries = [
            (file, dataset, file.info(name))
            for file, dataset in zip(files, names, strict=True)
            for name in file.names
        ]
        splits = assign_splits([info for *_, info in entries])
        for done, ((file, dataset, info), split) in enumerate(zip(entries, splits.of, strict=True)):
            progress("Reading pairs", done, len(entries))
            if split is None:
                continue
            simulated |= bool(info.attributes.get("simulated") or file.provenance.get("simulated"))
            if example := ThermalExample.from_pair(file[info.name], dataset, scale):
                examples[split].append(example)
            else:
                unusable.append(info.name)
    summary = DataSummary(
        names=names,
        fingerprint=fingerprint([[_digest(each) for each in examples[split]] for split in SPLITS]),
        simulated=simulated,
        split=splits.method,
        **{split: len(examples[split]) for split in SPLITS},
    )
    return ThermalData(**examples, summary=summary, warnings=_warnings(examples["train"], unusable))


def _dataset_names(paths: Sequence[Path]) -> tuple[str, ...]:
    """Each file's stem, with as many of its folders as tell the files apart."""
    whole = [Path(path).resolve() for path in paths]
    if not whole:
        raise InputError("No dataset was given. Name one with --data.")
    for path in whole:
        if whole.count(path) > 1:
            raise InputError(f"{path}: is given twice. Name each dataset once.")
    for depth in range(1, max(len(path.parts) for path in whole)):
        names = tuple("/".join((*path.parts[-depth:-1], path.stem)) for path in whole)
        if len(set(names)) == len(names):
            return names
    return tuple(map(str, whole))


def _digest(example: ThermalExample) -> str:
    """Of the content alone, so that a dataset may be renamed or imported again."""
    digest = hashlib.sha256(repr((example.truth.shape, example.kelvin_per_count)).encode())
    for layer in (example.truth, example.valid, example.guide):
        digest.update(np.ascontiguousarray(layer).data)
    return digest.hexdigest()


def _warnings(train: Sequence[ThermalExample], unusable: Sequence[str]) -> list[str]:
    warnings = []
    if unusable:
        warnings.append(
            f"{len(unusable)} pair(s) are left out as too small, flat or without valid pixels: "
            f"{', '.join(unusable[:5])}{', …' if len(unusable) > 5 else ''}."
        )
    small = [each.low.shape for each in train if min(each.low.shape) < SMALLEST_USEFUL_INPUT]
    if small:
        height, width = min(small)
        warnings.append(
            f"{len(small)} training picture(s) are so small that the model learns from "
            f"{width}×{height} inputs. Larger pictures or a smaller scale would teach it more."
        )
    return warnings
