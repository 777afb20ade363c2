"""Pictures that lie on two sides of a split."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mmsr.data.container import SPLITS
from mmsr.data.cubes import CubesFile
from mmsr.data.dataset import open_dataset
from mmsr.data.duplicates import Gallery
from mmsr.data.pairs import PairsFile
from mmsr.progress import Progress, silent


@dataclass(frozen=True)
class Placed:
    """A pair or a cube, and the split that it serves."""

    file: PairsFile | CubesFile
    name: str
    split: str


@dataclass(frozen=True)
class Leak:
    """Two pictures in different `splits`, ordered train, val, test.

    `identical` ones are equal in every value; the others are near-duplicates.
    """

    names: tuple[str, str]
    splits: tuple[str, str]
    files: tuple[Path, Path]
    identical: bool

    def __str__(self) -> str:
        apart = self.files[0] != self.files[1]
        return " and ".join(
            f"{name} ({split}{f', in {file.name}' if apart else ''})"
            for name, split, file in zip(self.names, self.splits, self.files, strict=True)
        )


def find_leaks(items: Sequence[Placed], progress: Progress = silent) -> list[Leak]:
    """The leaks among these items, identical pictures first."""
    if len({item.split for item in items}) < 2:
        return []
    items = sorted(items, key=lambda item: SPLITS.index(item.split))
    gallery = Gallery([(item.file, item.name) for item in items], progress)
    leaks = []
    for match in gallery.matches([item.split for item in items]):
        a, b = items[match.first], items[match.second]
        files = a.file.path, b.file.path
        leaks.append(Leak((a.name, b.name), (a.split, b.split), files, match.identical))
    return leaks


def stored_leaks(path: str | Path, progress: Progress = silent) -> list[Leak]:
    """The leaks between the splits that a dataset stores. Raises `InputError` if it is damaged."""
    with open_dataset(path) as file:
        return find_leaks(
            [Placed(file, i.name, i.split) for i in file.infos() if i.split], progress
        )
