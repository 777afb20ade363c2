"""Finding the pairs in a tree of folders, from names alone."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mmsr.errors import InputError
from mmsr.pictures import list_pictures

THERMAL_NAMES = ("thermal", "lwir", "tir", "ir", "infrared", "cropinfrared")
VISIBLE_NAMES = ("visible", "vis", "vi", "rgb", "color", "colour", "crop_lr_visible")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class PairFiles:
    """Two pictures of one view. `name` is unique within its tree."""

    name: str
    scene: str
    split: str | None
    thermal: Path
    visible: Path


@dataclass(frozen=True)
class FoundPairs:
    """The pairs in a tree, and the pictures that have no partner."""

    pairs: tuple[PairFiles, ...]
    unpaired: tuple[Path, ...]


@dataclass(frozen=True, order=True)
class _View:
    """What a thermal picture's path shares with its guide's."""

    folders: tuple[str, ...]
    split: str
    stem: str


def holds_pairs(source: Path) -> bool:
    """Whether a tree is laid out for pairs: some folder in it is named after a camera."""
    return source.is_dir() and any(
        folder.name.lower() in THERMAL_NAMES + VISIBLE_NAMES
        for folder in walk_folders(source)
        if folder != source
    )


def find_pairs(source: Path) -> FoundPairs:
    """Match the pictures under thermal and visible folders, which may lie at any depth.

    Folders named after a split set it. Any other folders tell scenes apart; where there are none
    to do so, each pair is a scene of its own.

    Raises:
        InputError: there are no pairs, or a picture has two possible partners.
    """
    if not source.is_dir():
        raise InputError(f"{source}: is not a folder. Give one that holds thermal/ and visible/.")
    thermal: dict[_View, Path] = {}
    visible: dict[_View, Path] = {}
    for folder in walk_folders(source):
        _collect(source, folder, THERMAL_NAMES, thermal)
        _collect(source, folder, VISIBLE_NAMES, visible)
    for kind, pictures, names in (
        ("thermal", thermal, THERMAL_NAMES),
        ("visible", visible, VISIBLE_NAMES),
    ):
        if not pictures:
            raise InputError(
                f"{source}: has no {kind} pictures. Put them in a sub-folder with one of the "
                f"names {', '.join(names)}. For other data, pass --as cube or --as rgb."
            )
    views = sorted(thermal.keys() & visible.keys())
    if not views:
        raise InputError(
            f"{source}: no thermal picture is named like a visible one (compare "
            f"{min(thermal.values())} with {min(visible.values())}). Give partners the same stem."
        )
    stems = Counter(thermal[view].stem for view in views)
    has_scenes = len({view.folders for view in views}) > 1
    pairs = []
    for view in views:
        name = thermal[view].stem
        if stems[name] > 1:
            name = "_".join(filter(None, (view.split, *view.folders, name)))
        scene = "/".join(view.folders) if has_scenes and view.folders else name
        pairs.append(PairFiles(name, scene, view.split or None, thermal[view], visible[view]))
    unpaired = [thermal.get(view) or visible[view] for view in thermal.keys() ^ visible.keys()]
    return FoundPairs(tuple(pairs), tuple(sorted(unpaired)))


def walk_folders(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every folder that is not hidden, following links but not in circles."""
    if folder.resolve() in above:
        return
    if (folder / "rig.yaml").is_file():
        raise InputError(
            f"{folder}: is a recording (it has a rig.yaml), so its pictures are not aligned. "
            "Run `mmsr align` on it."
        )
    yield folder
    for child in sorted(folder.iterdir()):
        if not child.name.startswith(".") and child.is_dir():
            yield from walk_folders(child, (*above, folder.resolve()))


def _collect(source: Path, folder: Path, names: tuple[str, ...], found: dict[_View, Path]) -> None:
    """Add the pictures in `folder`, if the innermost camera on its path has one of `names`."""
    parts = list(folder.relative_to(source).parts)
    cameras = [part for part in parts if part.lower() in THERMAL_NAMES + VISIBLE_NAMES]
    if not cameras or cameras[-1].lower() not in names:
        return
    parts.remove(cameras[-1])
    splits = [SPLIT_NAMES[part.lower()] for part in parts if part.lower() in SPLIT_NAMES]
    folders = tuple(part for part in parts if part.lower() not in SPLIT_NAMES)
    split = splits[-1] if splits else _own_split(source)
    for path in list_pictures(folder):
        words = [word for word in re.split(r"[_\- ]", path.stem) if word.lower() not in names]
        first = found.setdefault(_View(folders, split, "_".join(words)), path)
        if first != path:
            raise InputError(
                f"{path}: stands for the same view as {first}, so the pair is ambiguous. "
                "Remove or rename one of the two, or its folder."
            )


def _own_split(source: Path) -> str:
    """A lone folder called `test` is somebody's trial; beside a `train` it is a split."""
    source = source.resolve()
    split = SPLIT_NAMES.get(source.name.lower(), "")
    if not split:
        return ""
    beside = {SPLIT_NAMES.get(path.name.lower()) for path in source.parent.iterdir()}
    return split if beside - {split, None} else ""
