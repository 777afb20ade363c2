"""What a pairs dataset holds, read without its pixels."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from mmsr.data.pairs import SPLITS, PairsFile
from mmsr.data.split import split_methods


@dataclass(frozen=True)
class Summary:
    """Counts of pairs, in all and by split, thermal size (`640x480`) and thermal type.

    Attributes:
        splits: pairs with no split count under `none`.
        split_method: how the splits came about; empty if there are none.
        shared_scenes: the scenes that lie in more than one split.
        calibrated: the pairs that have a `kelvin_per_count`.
    """

    path: Path
    size_mb: float
    pairs: int
    scenes: int
    splits: dict[str, int]
    split_method: str
    shared_scenes: tuple[str, ...]
    sizes: dict[str, int]
    types: dict[str, int]
    calibrated: int
    simulated: int


def summarise(path: Path) -> Summary:
    """Describe a dataset. Raises `InputError` if it is missing, damaged or of another format."""
    with PairsFile(path) as file:
        infos = file.infos()
    splits = Counter(info.split for info in infos)
    sides = Counter(scene for scene, _ in {(i.scene, i.split) for i in infos if i.split})
    return Summary(
        path,
        size_mb=round(path.stat().st_size / 1e6, 1),
        pairs=len(infos),
        scenes=len({info.scene for info in infos}),
        splits={split or "none": splits[split] for split in (*SPLITS, None) if splits[split]},
        split_method="; ".join(split_methods(infos)),
        shared_scenes=tuple(sorted(scene for scene, count in sides.items() if count > 1)),
        sizes=dict(Counter(f"{info.shape[1]}x{info.shape[0]}" for info in infos).most_common()),
        types=dict(Counter(info.dtype.name for info in infos).most_common()),
        calibrated=sum("kelvin_per_count" in info.attributes for info in infos),
        simulated=sum(bool(info.attributes.get("simulated")) for info in infos),
    )
