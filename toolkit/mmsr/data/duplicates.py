"""Copies and near-duplicates among the pictures of datasets."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mmsr.data import likeness
from mmsr.data.cubes import CubeInfo, CubesFile
from mmsr.data.glance import glance
from mmsr.data.pairs import PairInfo, PairsFile
from mmsr.data.split import OWN_SCENE, PICTURE, Splits, assign_splits, awaits_split
from mmsr.progress import Progress, silent

PROPOSALS = 8
"""How many of its nearest thumbnails each picture is verified against."""
Info = TypeVar("Info", PairInfo, CubeInfo)
Stored = tuple[PairsFile | CubesFile, str]


@dataclass(frozen=True)
class Match:
    """The positions of two pictures. `identical` ones are equal in every value."""

    first: int
    second: int
    identical: bool


class Gallery:
    """Pictures to search, at 17 kB of memory each. Blank ones are evidence of nothing."""

    def __init__(self, stored: Sequence[Stored], progress: Progress = silent) -> None:
        self._stored, self._progress = stored, progress
        self._grey = lru_cache(64)(self._read)
        self._verdicts: dict[tuple[int, int], bool] = {}
        self._features, thumbnails = [], []
        self.digests: list[bytes | None] = []
        for index, (file, name) in enumerate(stored):
            progress("Describing pictures", index, len(stored))
            grey = self._grey(index)
            self.digests.append(file.digest(name) if grey.any() else None)
            self._features.append(likeness.features(grey))
            thumbnails.append(likeness.thumbnail(grey))
        self._thumbnails = np.array(thumbnails)

    def matches(self, groups: Sequence[Hashable]) -> Iterator[Match]:
        """Pictures of different `groups` that are identical or show the same view."""
        copies: dict[bytes, dict[Hashable, int]] = {}
        for index, (digest, group) in enumerate(zip(self.digests, groups, strict=True)):
            if digest:
                earlier = copies.setdefault(digest, {})
                yield from (Match(i, index, True) for at, i in earlier.items() if at != group)
                earlier.setdefault(group, index)
        proposed = self._proposals(groups)
        for done, pair in enumerate(proposed):
            self._progress("Comparing pictures", done, len(proposed))
            if pair not in self._verdicts:
                self._verdicts[pair] = self._same_view(*pair)
            if self._verdicts[pair]:
                yield Match(*pair, False)

    def _proposals(self, groups: Sequence[Hashable]) -> list[tuple[int, int]]:
        """Only this step is quadratic, at one product of short vectors for each two pictures."""
        usable = np.flatnonzero([each is not None for each in self._features])
        numbers = {group: number for number, group in enumerate(set(groups))}
        labels, thumbnails = (
            np.array([numbers[groups[i]] for i in usable.tolist()]),
            self._thumbnails[usable],
        )
        proposed, count = set(), min(PROPOSALS, len(usable))
        for start in range(0, len(usable), 256):
            block = slice(start, start + 256)
            distances = -thumbnails[block] @ thumbnails.T
            distances[labels[block, None] == labels] = np.inf
            nearest = usable[np.argpartition(distances, count - 1)[:, :count]]
            for one, others in zip(usable[block].tolist(), nearest.tolist(), strict=True):
                proposed |= {(min(one, i), max(one, i)) for i in others if groups[i] != groups[one]}
        return sorted((a, b) for a, b in proposed if self.digests[a] != self.digests[b])

    def _same_view(self, *pair: int) -> bool:
        # By content, so that the order of the files cannot change the verdict.
        first, second = sorted(pair, key=lambda index: self.digests[index] or b"")
        one, other = self._features[first], self._features[second]
        if not (one and other) or (motion := likeness.motion(one, other)) is None:
            return False
        return likeness.agree(self._grey(first), self._grey(second), motion)

    def _read(self, index: int) -> np.ndarray:
        picture = glance(*self._stored[index])
        return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def join_scenes(
    files: Sequence[PairsFile | CubesFile],
    infos: Sequence[Info],
    progress: Progress = silent,
    assign: Callable[[Sequence[Info]], Splits] = assign_splits,
) -> list[Info]:
    """The `infos` for `assign`, in which scenes that share a view have one name.

    `files[i]` holds `infos[i]`. Where a test set is given, scenes stay as they are, except that a
    scene with no split joins a held-out one that it duplicates.

    Raises:
        InputError: a file is damaged, or there are too few pictures to split.
    """
    tested = any(info.split == "test" for info in infos)
    if tested and not any(awaits_split(info) and not info.low_resolution for info in infos):
        return list(infos)
    gallery = Gallery([(f, info.name) for f, info in zip(files, infos, strict=True)], progress)
    scenes = [info.scene for info in infos]
    places = DisjointSet(scenes)

    def join(groups: Sequence[Hashable]) -> int:
        return sum(places.merge(scenes[m.first], scenes[m.second]) for m in gallery.matches(groups))

    def renamed() -> list[Info]:
        names = _held_out_names(places, infos) if tested else _first_names(places)
        return [
            _marked(info, names.get(info.scene, info.scene), None if tested else digest)
            for info, digest in zip(infos, gallery.digests, strict=True)
        ]

    # A burst's frames at first propose only each other, so the search repeats. The last one is
    # across the split itself, as that of `find_leaks` will be.
    while join([places[scene] for scene in scenes]) or join(assign(renamed()).of):
        pass
    return renamed()


def _first_names(places: DisjointSet) -> dict[str, str]:
    return {scene: name for place in places.subsets() for name in [min(place)] for scene in place}


def _held_out_names(places: DisjointSet, infos: Sequence[Info]) -> dict[str, str]:
    """For each scene with no split, the test or else the validation scene of its place."""
    held_out = {places[i.scene]: i.scene for s in ("val", "test") for i in infos if i.split == s}
    free = {info.scene for info in infos} - {info.scene for info in infos if info.split}
    return {scene: held_out.get(places[scene], scene) for scene in free}


def _marked(info: Info, scene: str, digest: bytes | None) -> Info:
    attributes = dict(info.attributes)
    if digest:
        attributes[PICTURE] = digest
    if scene != info.scene:
        attributes[OWN_SCENE] = info.scene
    return replace(info, scene=scene, attributes=attributes)
