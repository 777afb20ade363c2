"""Test inputs for another program, and the scores of what it makes of them."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from mmsr.bench.assembly import TableBuilder
from mmsr.bench.benchmark import Case, Trial
from mmsr.bench.results import BASELINE, Entry, Results
from mmsr.bench.scoring import protocol_fingerprint, score
from mmsr.bench.suite import Suite, check_request, open_suite
from mmsr.bench.table import TableRow, load_table
from mmsr.data.cubes import FORMAT as CUBES
from mmsr.data.cubes import dataset_format
from mmsr.data.export import free_stem
from mmsr.data.readers import open_cube
from mmsr.data.thermal import read_thermal
from mmsr.errors import InputError
from mmsr.outputs.atomic import write_bytes, write_text
from mmsr.outputs.job import claim_folder
from mmsr.pictures import SUFFIXES, encode_picture
from mmsr.progress import Progress, silent
from mmsr.train.task import Files, as_paths

MANIFEST = "inputs.json"


@dataclass(frozen=True)
class ExportedInputs:
    """A folder of test inputs. `written` is False if it was complete already."""

    folder: Path
    pictures: int
    scale: int
    simulated: bool
    written: bool


def export_inputs(
    table: str | Path,
    data: Files,
    folder: str | Path,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> ExportedInputs:
    """Write `low/NAME.tif` (float32), `guide/NAME.png` and a list of them; never the truth.

    A cube has no guide. Its TIFF has a page for each band, and its full scale is 1.

    Raises:
        InputError: the table or the data is unusable.
        OutputError: `folder` holds other inputs, or cannot be written.
    """
    spec, data, folder = load_table(table), as_paths(data), Path(folder)
    check_request(spec, data)
    with open_suite(spec, data, progress) as suite:
        summary, protocol = suite.summary, protocol_fingerprint(spec, suite)
        stems = [stem for stem, _ in _named_cases(suite)]
        claim = claim_folder(
            folder,
            {"protocol": protocol, "pictures": stems},
            results=[MANIFEST],
            others=("low/*.tif", "guide/*.png"),
            inputs=data,
            overwrite=overwrite,
        )
        with claim as job:
            written, listed = False, []
            for stem, case in _named_cases(suite):
                files = {f"low/{stem}.tif": case.low.astype(np.float32)}
                if case.guide is not None:
                    files[f"guide/{stem}.png"] = case.guide
                for name, picture in files.items():
                    if not (job.folder / name).exists():
                        path, written = job.folder / name, True
                        write_bytes(path, _encoded(picture, path.suffix), sync=False)
                listed.append({"name": stem, "files": list(files), "output_shape": case.shape})
                progress("Writing inputs", len(listed), len(stems))
            if written or not job.finished:
                manifest = {
                    "scale": spec.scale,
                    "scoring": suite.scoring,
                    "protocol": protocol,
                    "data": summary.model_dump(),
                    "pictures": listed,
                }
                write_text(job.folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")
        return ExportedInputs(folder, len(stems), spec.scale, summary.simulated, written)


def score_predictions(
    predictions: str | Path,
    data: Files,
    table: str | Path | None = None,
    *,
    progress: Progress = silent,
) -> Results:
    """Score a folder that holds one output for each exported input, under the input's stem.

    `table` is by default 1 for pairs and 2 for cubes.

    Raises:
        InputError: an output is missing, unreadable or of the wrong size.
    """
    predictions, data = Path(predictions), as_paths(data)
    table = table or ("2" if data and dataset_format(data[0]) == CUBES else "1")
    spec, name = load_table(table), f"{predictions.resolve().name}/"
    check_request(spec, data)
    if not predictions.is_dir():
        raise InputError(f"{predictions}: is not a folder. Give the one that holds the outputs.")

    import torch

    from mmsr.inference.upscaler import Upscaler
    from mmsr.models.bicubic import Bicubic

    with open_suite(spec, data, progress) as suite:
        shapes = {stem: case.shape for stem, case in _named_cases(suite)}
        files = find_predictions(predictions, list(shapes))
        estimates = (read_prediction(files[stem], shape) for stem, shape in shapes.items())
        caveat = f"{name} holds another program's outputs; its training and speed are unknown."
        entry = Entry(method=name, marks=("outside",), caveats=(caveat,))
        rows, baseline = [], Trial(Upscaler(Bicubic(spec.scale), spec.scale, torch.device("cpu")))
        for benchmark in suite.benchmarks:
            own = islice(estimates, benchmark.summary.test)
            rows += score(entry, own, spec, suite, benchmark, progress)
            interpolated = benchmark.estimates(baseline)
            rows += score(Entry(method=BASELINE), interpolated, spec, suite, benchmark, progress)
        return TableBuilder(Path(table).stem, spec, suite, {name: TableRow(method=name)}).fill(rows)


def _encoded(picture: np.ndarray, suffix: str) -> bytes:
    if suffix != ".tif" or picture.ndim == 2:
        return encode_picture(picture, suffix)
    from tifffile import imwrite

    content = io.BytesIO()
    imwrite(content, picture, photometric="minisblack")
    return content.getvalue()


def _named_cases(suite: Suite) -> Iterator[tuple[str, Case]]:
    """Each with a stem that is safe and unique on any file system."""
    taken: set[str] = set()
    for case in suite.cases():
        name = f"{case.dataset}-{case.name}" if len(suite.summary.names) > 1 else case.name
        yield free_stem(name, taken), case


def find_predictions(folder: Path, stems: Sequence[str]) -> dict[str, Path]:
    """The one picture or `.npy` file of each stem. Raises `InputError` unless all are there."""
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.stem in stems and path.suffix.lower() in (*SUFFIXES, ".npy"):
            if path.stem in found:
                raise InputError(f"{path}: has the stem of {found[path.stem].name}. Remove one.")
            found[path.stem] = path
    if missing := [stem for stem in stems if stem not in found]:
        raise InputError(
            f"{folder}: lacks {len(missing)} of the {len(stems)} test pictures "
            f"({', '.join(missing[:5])}{', …' if len(missing) > 5 else ''}). Write one output "
            "for each input of `mmsr data export --inputs`, under the same stem."
        )
    return found


def read_prediction(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """Finite float64 values of this shape. Raises `InputError`."""
    if path.suffix.lower() == ".npy":
        values = _read_array(path)
    else:
        values = open_cube(path).read() if len(shape) == 3 else read_thermal(path).values
    if values.squeeze().shape != tuple(side for side in shape if side != 1):
        raise InputError(
            f"{path}: has the shape {values.shape}, not {shape}. Enlarge the input by the "
            "table's scale, or name the table that it was made for with --table."
        )
    if not np.isfinite(values).all():
        raise InputError(f"{path}: holds NaN or infinity. Give an estimate for every pixel.")
    return values.reshape(shape).astype(np.float64)


def _read_array(path: Path) -> np.ndarray:
    try:
        values = np.lib.format.open_memmap(path, "r")
        if values.dtype.kind in "fiu":
            return values
    except (OSError, ValueError):
        pass
    raise InputError(f"{path}: is not an array of real numbers. Write it with `numpy.save`.")
