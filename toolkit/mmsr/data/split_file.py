"""Storing a split in a dataset, so that every program that reads it uses the same one."""

from dataclasses import replace
from pathlib import Path

from mmsr.data.container import ContainerWriter, write_container
from mmsr.data.formats import open_dataset
from mmsr.data.hdf5 import is_finished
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
    with open_dataset(source) as file:
        infos = [replace(info, split=None) if reset else info for info in file.infos()]
        provenance = file.provenance
    try:
        splits = assign_splits(infos, seed=seed, val=val, test=test)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    digest = fingerprint("split", seed, val, test, reset, files_fingerprint([source]))
    if is_finished(output, digest, overwrite):
        return False
    with (
        write_container(output, provenance["format"], provenance) as target,
        open_dataset(source) as file,
    ):
        writer = ContainerWriter(target)
        writer.provenance["fingerprint"] = digest
        for done, (name, split) in enumerate(zip(file.names, splits.of, strict=True)):
            progress("Splitting", done, len(file))
            writer.copy(file, name, split=split, split_method=splits.method)
    return True
