"""A dataset as plain folders, from which `import_export` makes the same dataset again."""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mmsr.data.container import Slabs
from mmsr.data.dataset import open_dataset
from mmsr.data.export.manifest import MANIFEST, ArrayFile, Item, Manifest, is_export, to_json
from mmsr.errors import OutputError
from mmsr.formats.images import encode_picture
from mmsr.listing import some
from mmsr.outputs.atomic import atomic_folder
from mmsr.outputs.claim import claim
from mmsr.outputs.fingerprint import files_fingerprint
from mmsr.progress import Progress, silent


@dataclass(frozen=True)
class Exported:
    """`items` counts pairs or cubes. `written` is false if the folder was up to date."""

    folder: Path
    items: int
    written: bool


def export_dataset(
    source: str | Path, folder: str | Path, *, overwrite: bool = False, progress: Progress = silent
) -> Exported:
    """Write each array as `[SPLIT/]ARRAY/NAME` in PNG, TIFF or `.npy`, whichever holds it exactly.

    `overwrite` replaces an earlier export as a whole, and never any other file.

    Raises:
        InputError: `source` is damaged.
        OutputError: `folder` cannot be written, or holds something else.
    """
    source, folder = Path(source), Path(folder)
    with open_dataset(source) as file, ExitStack() as held:
        digest = files_fingerprint([source])
        _refuse_strangers(folder, overwrite)
        is_same = partial(_holds, folder, digest)
        if held.enter_context(
            claim(folder, is_same, inputs=[source], overwrite=overwrite, folder=True)
        ):
            return Exported(folder, len(file), False)
        items, stems = [], set[str]()
        with atomic_folder(folder) as scratch:
            for done, name in enumerate(file.names):
                progress("Exporting", done, len(file))
                attributes, arrays = file.contents(name)
                stem, listed = free_stem(name, stems), {}
                side = file.info(name).split or ""
                for key, array in arrays.items():
                    # The suffix keeps `valid` from passing for a split's folder.
                    kind = free_stem(f"{key}_mask" if array.dtype == bool else key, set())
                    path = Path(side, kind, stem + _suffix(key, array))
                    _write(scratch / path, array)
                    listed[key] = ArrayFile(
                        file=path.as_posix(), shape=array.shape, dtype=str(array.dtype)
                    )
                items.append(Item(name=name, attributes=to_json(attributes), arrays=listed))
            manifest = Manifest(
                format=file.provenance["format"],
                fingerprint=digest,
                provenance=to_json(file.provenance),
                items=items,
            )
            (scratch / MANIFEST).write_bytes(manifest.model_dump_json(indent=1).encode())
    return Exported(folder, len(items), True)


def free_stem(name: str, taken: set[str]) -> str:
    """A stem like `name` that is safe and unique on any file system. It is added to `taken`."""
    stem = safe = re.sub(r"[^\w.-]|^[.-]", "_", name)[:60]
    copies = 1
    while stem.lower() in taken:
        copies += 1
        stem = f"{safe}-{copies}"
    taken.add(stem.lower())
    return stem


def _holds(folder: Path, digest: str) -> bool:
    earlier = Manifest.read(folder)
    return earlier.fingerprint == digest and all((folder / f).is_file() for f in earlier.files)


def _refuse_strangers(folder: Path, overwrite: bool) -> None:
    """An export is replaced as a whole, so nothing else may be in its folder."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not is_export(folder):
        raise OutputError(f"{folder}: exists, and is not an export. Give a new or empty folder.")
    if overwrite and (strangers := Manifest.read(folder).strangers(folder)):
        raise OutputError(
            f"{folder}: also holds {some(strangers)}, which a new export would delete. "
            "Move that away, or choose another folder."
        )


def _suffix(key: str, array: Slabs) -> str:
    if len(array.shape) == 2 or key == "visible":
        if array.dtype in (bool, np.uint8, np.uint16):
            return ".png"
        if array.dtype == np.float32:
            return ".tif"
    return ".npy"


def _write(path: Path, array: Slabs) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix != ".npy":
        values = array.whole() * np.uint8(255) if array.dtype == bool else array.whole()
        path.write_bytes(encode_picture(values, path.suffix))
        return
    with path.open("wb") as file:
        header = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(values.data for _, values in array.parts)
