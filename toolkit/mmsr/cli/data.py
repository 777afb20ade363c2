"""`mmsr data`: import, describe, merge and split datasets."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from mmsr.cli.bench import data_option
from mmsr.cli.console import PATH, json_option, note, overwrite_option, print_json, progress_bar
from mmsr.errors import InputError

if TYPE_CHECKING:
    from mmsr.data.cube_summary import CubeSummary
    from mmsr.data.summary import Summary

_output_option = click.option(
    "-o", "--output", type=PATH, required=True, metavar="FILE.h5", help="The dataset to write."
)
_SHARE = click.FloatRange(0, 1, max_open=True)


@click.group()
def data() -> None:
    """Import, describe, merge and split datasets.

    \b
    Examples:
      mmsr data import my-pairs -o pairs.h5
      mmsr data merge pairs.h5 kitchen/aligned/pairs.h5 -o all.h5
      mmsr data split all.h5 -o split.h5
      mmsr data info split.h5
    """


@data.command("import")
@click.argument("source", type=PATH)
@_output_option
@click.option(
    "--as", "kind", type=click.Choice(["pairs", "cube", "rgb"]), help="What SOURCE holds."
)
@click.option("--scene", metavar="NAME", help="Make all one scene, as for a video's frames.")
@click.option(
    "--guide-scale", default=1, metavar="S", help="Store guides S times as large as the thermal."
)
@click.option("--key", metavar="NAME", help="The MATLAB variable that holds the cube.")
@click.option("--mask-key", metavar="NAME", help="The MATLAB variable that is 0 at bad pixels.")
@click.option("--band-axis", type=click.IntRange(0, 2), help="0 for bands×H×W, 2 for H×W×bands.")
@click.option("--full-scale", type=float, metavar="VALUE", help="The value that stands for 1.")
@click.option("--wavelengths", metavar="NM", help="400:700:10, or 450,550,650, or a text file.")
@click.option("--low-resolution", is_flag=True, help="The cubes exist only at low resolution.")
@click.option("--halve/--no-halve", default=None, help="Shrink photographs by 2 [for DIV2K].")
@overwrite_option
@json_option
def import_(
    source: Path,
    output: Path,
    kind: Literal["pairs", "cube", "rgb"] | None,
    scene: str | None,
    guide_scale: int,
    key: str | None,
    mask_key: str | None,
    band_axis: int | None,
    full_scale: float | None,
    wavelengths: str | None,
    low_resolution: bool,
    halve: bool | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Turn aligned pairs, cubes or photographs into a dataset.

    Pairs: SOURCE holds a thermal folder (thermal, lwir, ir…) and a visible one (visible, rgb,
    vi…), in which partners have the same stem. Other sub-folders are scenes; with none, each pair
    is a scene of its own.

    Cubes: SOURCE is an ENVI, MATLAB, TIFF or .npy file, or a folder of such files, of numbered band
    pictures, or of photographs. CAVE, Harvard, NTIRE 2020 and DIV2K are recognised.

    Folders named train, val and test are kept as splits.

    \b
    Examples:
      mmsr data import my-pairs -o pairs.h5
      mmsr data import video-frames --scene street -o street.h5
      mmsr data import complete_ms_data -o cave.h5
      mmsr data import field.hdr --full-scale 4095 -o field.h5
      mmsr data import scan.npy --band-axis 2 --wavelengths 400:700:10 -o scan.h5
      mmsr data import DIV2K_train_HR -o rgb.h5
    """
    from mmsr.data.folders import holds_pairs
    from mmsr.data.import_cubes import CubeSettings, import_cubes
    from mmsr.data.readers.source import ReadOptions
    from mmsr.data.readers.wavelengths import parse_wavelengths

    settings = CubeSettings(
        None if kind == "pairs" else kind,
        ReadOptions(key, mask_key, band_axis),
        full_scale,
        None if wavelengths is None else parse_wavelengths(wavelengths),
        low_resolution,
        halve,
        scene,
    )
    if kind == "pairs" or (kind is None and holds_pairs(source)):
        if settings != CubeSettings(scene=scene):
            raise InputError(
                f"{source}: is read as pairs, which take no options for cubes. "
                "Drop them, or pass --as cube or --as rgb."
            )
        _import_pairs(source, output, scene, guide_scale, overwrite, as_json)
        return
    if guide_scale != 1:
        raise InputError(f"{source}: has no thermal and visible folders. Drop --guide-scale.")
    with progress_bar() as bar:
        result = import_cubes(source, output, settings, overwrite=overwrite, progress=bar)
    if result.skipped:
        note(f"Pictures that are in no cube are left out: {_some(p.name for p in result.skipped)}.")
    _show(output, as_json, **asdict(result))


def _import_pairs(
    source: Path, output: Path, scene: str | None, guide_scale: int, overwrite: bool, as_json: bool
) -> None:
    from mmsr.data.import_pairs import import_pairs

    with progress_bar() as bar:
        result = import_pairs(
            source, output, scene=scene, guide_scale=guide_scale, overwrite=overwrite, progress=bar
        )
    for path in result.unpaired:
        note(f"{path}: has no partner, and is left out.")
    _show(output, as_json, **asdict(result))


@data.command()
@click.argument("file", type=PATH)
@json_option
def info(file: Path, as_json: bool) -> None:
    """Count a dataset's pairs or cubes, scenes, splits and sizes.

    \b
    Examples:
      mmsr data info pairs.h5
      mmsr data info pairs.h5 --json
    """
    _show(file, as_json)


@data.command()
@click.argument("files", type=PATH, nargs=-1, required=True)
@_output_option
@click.option("--separate-scenes", is_flag=True, help="Scenes of one name are different places.")
@overwrite_option
@json_option
def merge(
    files: tuple[Path, ...], output: Path, separate_scenes: bool, overwrite: bool, as_json: bool
) -> None:
    """Copy several datasets into one.

    Every pair or cube survives, with its split. Scenes of one name count as one place.

    \b
    Examples:
      mmsr data merge kitchen/aligned/pairs.h5 hall/aligned/pairs.h5 -o house.h5
      mmsr data merge ours.h5 theirs.h5 --separate-scenes -o both.h5
      mmsr data merge cave.h5 low-resolution.h5 -o more.h5
    """
    from mmsr.data.merge import merge_datasets

    with progress_bar() as bar:
        result = merge_datasets(
            files, output, separate_scenes=separate_scenes, overwrite=overwrite, progress=bar
        )
    if result.joined_scenes:
        note(
            f"Scenes of one name are joined: {_some(result.joined_scenes)}. "
            "If they are different places, pass --separate-scenes."
        )
    _show(output, as_json, **asdict(result))


@data.command(context_settings={"show_default": True})
@click.argument("file", type=PATH)
@_output_option
@click.option("--val", type=_SHARE, default=0.1, metavar="SHARE", help="Share for validation.")
@click.option("--test", type=_SHARE, default=0.2, metavar="SHARE", help="Share for testing.")
@click.option("--seed", default=0, help="Chooses the scenes that are held out.")
@click.option("--reset", is_flag=True, help="Forget the splits that are already set.")
@overwrite_option
@json_option
def split(
    file: Path,
    output: Path,
    val: float,
    test: float,
    seed: int,
    reset: bool,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Divide a dataset into train, val and test, by scene.

    Splits that are set are kept, and a missing one is taken out of train. A lone scene is cut into
    blocks of time, with gaps between them.

    \b
    Examples:
      mmsr data split house.h5 -o split.h5
      mmsr data split split.h5 --reset --seed 1 --test 0.3 -o split.h5 --overwrite
    """
    from mmsr.data.split_file import split_file

    with progress_bar() as bar:
        written = split_file(
            file,
            output,
            seed=seed,
            val=val,
            test=test,
            reset=reset,
            overwrite=overwrite,
            progress=bar,
        )
    _show(output, as_json, written=written)


@data.command()
@click.option("--table", required=True, metavar="NAME|FILE", help="The table to export for.")
@click.option("--inputs", is_flag=True, help="Write the table's low-resolution test inputs.")
@data_option
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="The folder.")
@overwrite_option
@json_option
def export(
    table: str, inputs: bool, data: tuple[Path, ...], output: Path, overwrite: bool, as_json: bool
) -> None:
    """Write a table's test inputs for another program.

    DIR gets low/NAME.tif (float32), guide/NAME.png and inputs.json, and never the truth. `mmsr
    score` takes the outputs.

    \b
    Examples:
      mmsr data export --table 1 --inputs --data pairs.h5 -o inputs
    """
    if not inputs:
        raise click.UsageError("Say what to export: --inputs writes the table's test inputs.")
    from mmsr.bench.exchange import export_inputs

    with progress_bar() as bar:
        result = export_inputs(table, data, output, overwrite=overwrite, progress=bar)
    if not result.written:
        note(f"{output}: is up to date.")
    if as_json:
        print_json(asdict(result))
        return
    kind = "simulated test" if result.simulated else "test"
    click.echo(
        f"{output}: {result.pictures} {kind} input(s). Enlarge each in low/ ×{result.scale}, "
        "keep its stem and units, and give the folder of outputs to `mmsr score`."
    )


def _show(path: Path, as_json: bool, **outcome: object) -> None:
    from mmsr.data.cube_summary import CubeSummary, summarise_cubes
    from mmsr.data.cubes import FORMAT, dataset_format
    from mmsr.data.summary import summarise

    summary = summarise_cubes(path) if dataset_format(path) == FORMAT else summarise(path)
    if outcome.get("written") is False:
        note(f"{path}: is up to date.")
    if as_json:
        print_json(asdict(summary) | outcome)
        return
    rows = _cube_rows(summary) if isinstance(summary, CubeSummary) else _pair_rows(summary)
    click.echo(f"{path} ({summary.size_mb} MB)")
    for label, value in rows.items():
        if value != "":
            click.echo(f"  {label:<19}{value}")


def _split_rows(summary: "Summary | CubeSummary") -> dict[str, object]:
    return {
        "Scenes": summary.scenes,
        "Splits": _counts(summary.splits) if summary.split_method else "not set",
        "Split method": summary.split_method,
        "In several splits": _some(summary.shared_scenes),
    }


def _pair_rows(summary: "Summary") -> dict[str, object]:
    return {
        "Pairs": summary.pairs,
        **_split_rows(summary),
        "Thermal sizes": _counts(summary.sizes),
        "Thermal types": _counts(summary.types),
        "In kelvin": summary.calibrated or "none",
        "Simulated": summary.simulated or "",
    }


def _cube_rows(summary: "CubeSummary") -> dict[str, object]:
    return {
        "Known as": summary.known_as,
        "Cubes": summary.cubes,
        **_split_rows(summary),
        "Unlabelled": summary.unlabelled or "",
        "Low resolution": summary.low_resolution or "",
        "Sizes": _counts(summary.sizes),
        "Halved": summary.halved or "",
        "Bands": _counts(summary.bands),
        "Types": _counts(summary.types),
        "Full scale": _counts(summary.full_scales),
        "With masks": summary.masked or "",
        "Simulated": summary.simulated or "",
    }


def _counts(counts: Mapping[str, int]) -> str:
    return _some(f"{name} ({count})" for name, count in counts.items())


def _some(names: Iterable[str], limit: int = 4) -> str:
    listed = list(names)
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more
