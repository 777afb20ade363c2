"""Storing a split in a dataset, so that every program that reads it uses the same one."""

from dataclasses import replace
from pathlib import Path

from mmsr.data.hdf5 import is_finished
from mmsr.data.pairs import PairsFile, write_pairs
from mmsr.data.split import assign_splits
from mmsr.errors import InputError
from mmsr.fingerprint import files_fingerprint, fingerprint
from mmsr.progress import Progress, silent


def split_file(
    source: Path,
    output: Path,
    *,
    seed: int = 0,
    val: float = 0.1,
    test: float = 0.2,
    reset: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> bool:
    """Copy a dataset with the splits of `assign_splits`. Pairs in a gap stay, with no split.

    `reset` first forgets the splits that are set. `output` may be `source`, with `overwrite`.

    Returns:
        False if the output was up to date.

    Raises:
        InputError: `source` is damaged, or has too few pairs.
        OutputError: `output` cannot be written, or holds something else.
    """
    with PairsFile(source) as file:
        infos = [replace(info, split=None) if reset else info for info in file.infos()]
        provenance = file.provenance
    try:
        splits = assign_splits(infos, seed=seed, val=val, test=test)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    digest = fingerprint("split", seed, val, test, reset, files_fingerprint([source]))
    if is_finished(output, digest, overwrite):
        return False
    with write_pairs(output, **provenance) as writer, PairsFile(source) as file:
        writer.provenance["fingerprint"] = digest
        for done, (pair, split) in enumerate(zip(file, splits.of, strict=True)):
            progress("Splitting pairs", done, len(file))
            attributes = {**pair.attributes, "split_method": splits.method}
            writer.add(replace(pair, split=split, attributes=attributes))
    return True
