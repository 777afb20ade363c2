"""`mmsr data export`: a dataset as plain folders, or a table's test inputs."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from mmsr.cli.bench import data_option, scale_option, test_option
from mmsr.cli.console import PATH, json_option, note, overwrite_option, print_json, progress_bar
from mmsr.cli.data.info import show
from mmsr.cli.train import degradation_option
from mmsr.errors import InputError
from mmsr.listing import some

if TYPE_CHECKING:
    from mmsr.data.resize import Degradation


@click.command()
@click.argument("file", type=PATH, required=False)
@click.option("--table", metavar="NAME|FILE", help="The table whose --inputs to write.")
@click.option("--inputs", is_flag=True, help="Write the table's low-resolution test inputs.")
@data_option
@test_option
@scale_option
@degradation_option
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="The folder.")
@overwrite_option
@json_option
def export(
    file: Path | None,
    table: str | None,
    inputs: bool,
    data: tuple[Path, ...],
    test: tuple[Path, ...],
    scale: int | None,
    degradation: "Degradation | None",
    output: Path,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Write a dataset as plain folders, or a table's test inputs.

    With FILE, DIR gets every array as a lossless PNG, TIFF or .npy file, and all else in
    mmsr-export.json. `mmsr data import DIR` makes the same dataset again.

    With --table and --inputs, DIR gets low/NAME.tif (float32), guide/NAME.png and inputs.json, and
    never the truth. `mmsr score` takes another program's outputs for them.

    \b
    Examples:
      mmsr data export pairs.h5 -o folders
      mmsr data export --table 1 --inputs --data pairs.h5 -o inputs
      mmsr data export --table 1 --inputs --data pairs.h5 --degradation sensor -o noisy
    """
    if file and not (table or inputs or data or test or scale or degradation):
        from mmsr.data.export import export_dataset

        with progress_bar() as bar:
            whole = export_dataset(file, output, overwrite=overwrite, progress=bar)
        result = asdict(whole)
        message = f"{whole.items} item(s) of {file}. `mmsr data import` reads them back."
    elif table and inputs and not file:
        from mmsr.bench.exchange import export_inputs

        with progress_bar() as bar:
            tests = export_inputs(
                table,
                data,
                output,
                test=test,
                scale=scale,
                degradation=degradation,
                overwrite=overwrite,
                progress=bar,
            )
        result = asdict(tests)
        message = (
            f"{tests.pictures} {'simulated test' if tests.simulated else 'test'} input(s) "
            f"(degradation: {tests.degradation}). Enlarge "
            f"each in low/ ×{tests.scale}, keep its stem and units, and give the folder of outputs "
            "to `mmsr score`."
        )
    else:
        raise click.UsageError(
            "Say what to export: either FILE for a whole dataset, or --table T --inputs "
            "[--data FILE] for a table's test inputs."
        )
    if not result["written"]:
        note(f"{output}: is up to date.")
    if as_json:
        print_json(result)
    else:
        click.echo(f"{output}: {message}")


def import_exported(source: Path, output: Path, overwrite: bool, as_json: bool) -> bool:
    """`mmsr data import` of an exported folder. False, with nothing done, for any other source."""
    from mmsr.data.export.manifest import MANIFEST, is_export
    from mmsr.data.export.reimport import import_export

    if not is_export(source):
        return False
    context = click.get_current_context()
    for option in context.command.params:
        given = context.get_parameter_source(str(option.name)) == ParameterSource.COMMANDLINE
        if given and option.name not in ("source", "output", "kind", "overwrite", "as_json"):
            raise InputError(
                f"{source}: is an export, whose {MANIFEST} holds all settings. "
                f"Drop {option.opts[0]}."
            )
    with progress_bar() as bar:
        result = import_export(source, output, overwrite=overwrite, progress=bar)
    if result.deleted:
        note(f"{source}: the images of {some(result.deleted)} were deleted, so they are left out.")
    show(output, as_json, **asdict(result))
    return True
