"""The folders that `export_dataset` writes, into a dataset again."""

from pathlib import Path

import numpy as np

from mmsr.data.container import ContainerWriter, Slabs, claim_dataset, write_container
from mmsr.data.export.manifest import MANIFEST, ArrayFile, Manifest, from_json
from mmsr.errors import InputError
from mmsr.listing import some
from mmsr.outputs.fingerprint import files_fingerprint, fingerprint
from mmsr.pictures import SUFFIXES, read_picture
from mmsr.progress import Progress, silent


def import_export(
    source: Path, output: Path, *, overwrite: bool = False, progress: Progress = silent
) -> bool:
    """Restore every array, mask, scene, split and attribute. False if `output` was up to date.

    Raises:
        InputError: a file is missing, damaged, or not as the manifest lists it.
        OutputError: `output` cannot be written, or holds something else.
    """
    manifest = Manifest.read(source)
    if added := [f for f in manifest.strangers(source) if f.lower().endswith((*SUFFIXES, ".npy"))]:
        raise InputError(
            f"{source}: is an export, and its {MANIFEST} does not list {some(added)}. Import new "
            "files from a folder of their own, and join the datasets with `mmsr data merge`."
        )
    contents = files_fingerprint(source / name for name in (MANIFEST, *manifest.files))
    digest = fingerprint("import export", contents)
    with claim_dataset(output, digest, [source], overwrite) as finished:
        if finished:
            return False
        provenance = from_json(manifest.provenance) | {"fingerprint": digest}
        with write_container(output, manifest.format, provenance) as file:
            writer = ContainerWriter(file)
            for done, item in enumerate(manifest.items):
                progress("Importing", done, len(manifest.items))
                arrays = {
                    key: _read(source / array.file, array) for key, array in item.arrays.items()
                }
                writer.store(item.name, from_json(item.attributes), arrays)
    return True


def _read(path: Path, listed: ArrayFile) -> Slabs:
    values: np.ndarray
    if path.suffix == ".npy":
        try:
            values = np.lib.format.open_memmap(path, "r")
        except ValueError as error:
            raise InputError(f"{path}: is damaged ({error}). Export the dataset again.") from error
    else:
        values = read_picture(path)
        values = values > 0 if listed.dtype == "bool" else values
    if (values.shape, str(values.dtype)) != (listed.shape, listed.dtype):
        raise InputError(
            f"{path}: holds {values.shape} {values.dtype}, and was exported as {listed.shape} "
            f"{listed.dtype}. Restore it, or export the dataset again."
        )
    return Slabs(values.shape, values.dtype, [(slice(None), values)])
