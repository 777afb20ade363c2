"""What datasets are called in results and in weights."""

from collections.abc import Sequence
from pathlib import Path

from mmsr.errors import InputError


def dataset_names(paths: Sequence[Path]) -> tuple[str, ...]:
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
