"""`mmsr bench`."""

import sys
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mmsr.cli.console import DATASET, PATH, note, print_json, progress_bar
from mmsr.cli.parallel import parallel_options
from mmsr.cli.train import (
    chosen_budget,
    degradation_option,
    response_option,
    rgb_option,
    training_options,
)
from mmsr.progress import silent

if TYPE_CHECKING:
    from mmsr.bench.report.grid import Grid
    from mmsr.bench.results import Results
    from mmsr.data.resize import Degradation

data_option = click.option(
    "--data", type=DATASET, multiple=True, help="A dataset; repeatable.  [default: simulated]"
)
test_option = click.option(
    "--test", type=DATASET, multiple=True, help="A further dataset, only for testing; repeatable."
)
scale_option = click.option(
    "--scale", type=click.IntRange(2), metavar="S", help="Scale factor.  [default: the table's]"
)


@click.command()
@click.option("--table", metavar="NAME|FILE", help="A table from --list, or a file of your own.")
@click.option("--list", "list_tables", is_flag=True, help="Show the built-in tables.")
@data_option
@test_option
@rgb_option
@response_option
@click.option(
    "--protocol",
    type=click.Choice(["correct", "published"]),
    default="correct",
    show_default=True,
    help="published repeats the two scoring errors in the hyperspectral paper's tables.",
)
@click.option(
    "--methods",
    metavar="A,B",
    default="",
    help="The rows: names, recipes, weights or folders of outputs. NAME=FILE names a row.",
)
@click.option(
    "--recipe", "recipes", type=PATH, multiple=True, help="A recipe whose code your weights need."
)
@click.option(
    "--seeds",
    type=click.IntRange(1),
    metavar="N",
    help="Train each method N times, counting up from --seed.  [default: the table's, or 1]",
)
@scale_option
@degradation_option
@click.option("-o", "--output", type=PATH, help="Output folder.  [default: runs/table-NAME-DATA]")
@click.option("--trained", type=PATH, help="Keep or reuse training runs here.  [default: -o]")
@click.option(
    "--columns", metavar="A,B", help="The LaTeX table's columns.  [default: metrics, parameters]"
)
@click.option(
    "--label",
    "labels",
    metavar="NAME=TEXT",
    multiple=True,
    help="Rename a row, dataset or column in the LaTeX table and the PDFs; repeatable.",
)
@click.option("--caption", metavar="TEXT", help="The LaTeX table's caption.")
@click.option("--figures", is_flag=True, help="Write comparison.pdf and plots.pdf.")
@click.option(
    "--crop",
    "crops",
    metavar="IMAGE[:X,Y,SIZE]",
    multiple=True,
    help="A test image for comparison.pdf, and optionally a square crop of it; repeatable.",
)
@click.option("--figure-rows", metavar="A,B", help="The rows in comparison.pdf.  [default: all]")
@click.option("--save-outputs", is_flag=True, help="Write each row's outputs to row-outputs/.")
@training_options
@parallel_options
def bench(
    table: str | None,
    list_tables: bool,
    data: tuple[Path, ...],
    rgb: tuple[Path, ...],
    camera_response: Path | None,
    protocol: str,
    methods: str,
    scale: int | None,
    degradation: "Degradation | None",
    output: Path | None,
    columns: str | None,
    labels: tuple[str, ...],
    caption: str | None,
    figures: bool,
    crops: tuple[str, ...],
    figure_rows: str | None,
    steps: int | None,
    minutes: float | None,
    as_json: bool,
    **options: Any,  # These go to `run_bench` unchanged.
) -> None:
    """Compare methods: train them, score them and print a table.

    Writes results.json, CSV, Markdown, LaTeX and report.html. The cheapest rows are done first.
    Ctrl-C leaves a partial table, and the same command resumes it. --steps or --minutes gives every
    method the same training budget. Each dataset of cubes is trained on and scored separately.
    Without --rgb, the auxiliary RGB task uses simulated images.

    --jobs spreads the work over this machine's GPUs or cores, and --slurm over a cluster. Slurm
    jobs keep running if you close the terminal, and the same command collects their results.

    The options from --columns to --save-outputs only change what is written, and never cause any
    training. --columns takes the table's metrics, and gain, difference, parameters, flops, time_ms,
    size_mb, trained_on and budget.

    \b
    Examples:
      mmsr bench --list
      mmsr bench --table 1 --steps 300
      mmsr bench --table 1 --data pairs.h5 -o runs/table-1
      mmsr bench --table 1 --data pairs.h5 --methods bicubic,cgsr,cgsr@dark,mine.safetensors
      mmsr bench --table 1 --data pairs.h5 --scale 4 --profile cpu
      mmsr bench --table 1 --data pairs.h5 --degradation sensor
      mmsr bench --table pbvs --data pbvs.h5 --seeds 3 --test other.h5
      mmsr bench --table pbvs --data pbvs.h5 --seeds 3 --jobs 4
      mmsr bench --table pbvs --data pbvs.h5 --seeds 3 --profile paper --slurm gpu
      mmsr bench --table pbvs --data pbvs.h5 --methods bicubic,SwinIR=results/swinir,ours=runs/mine
      mmsr bench --table 1 --data pairs.h5 --columns psnr,gain,flops --label "cgsr=CGSR (ours)"
      mmsr bench --table 1 --data pairs.h5 --crop 0012 --crop 0031:200,120,96 --save-outputs
      mmsr bench --table fusion --data pairs.h5 --trained runs/table-1
      mmsr bench --table 2 --data cave.h5 --data harvard.h5 --rgb div2k.h5
      mmsr bench --table 3 --data cave.h5 --methods bicubic --protocol published
    """
    if list_tables:
        _print_tables(as_json)
        return
    if table is None:
        raise click.UsageError("Name a table, as in --table 1. `mmsr bench --list` shows them.")
    from mmsr.bench.report import COMPARISON, OUTPUTS, PLOTS
    from mmsr.bench.run import BenchFailed, BenchInterrupted, run_bench
    from mmsr.bench.table import CubeOptions, Presentation, load_table
    from mmsr.train.folder import is_leader

    if bare := [label for label in labels if "=" not in label]:
        raise click.UsageError(f'--label {bare[0]}: has no "=". Write it as NAME=TEXT.')
    given = {
        "columns": _listed(columns),
        "labels": dict(label.split("=", 1) for label in labels),
        "caption": caption,
        "figures": figures,
        "crops": crops,
        "figure_rows": _listed(figure_rows),
    }
    presentation = Presentation.parse({k: v for k, v in given.items() if v}, "The options")
    own = load_table(table)
    named = data or own.data
    source = Path(named[0]).stem if named else "simulated"
    source += "-published" if protocol == "published" else ""
    source += f"-x{scale}" if scale else ""
    source += f"-{degradation}" if degradation not in (None, own.degradation) else ""
    folder = output or Path("runs", f"table-{Path(table).stem}-{source}")
    budget = chosen_budget(steps, minutes)
    try:
        with progress_bar() if is_leader() else nullcontext(silent) as progress:
            run = run_bench(
                table,
                data,
                folder,
                methods=_listed(methods),
                cubes=CubeOptions(rgb, camera_response, protocol == "published"),
                scale=scale,
                degradation=degradation,
                budget=budget,
                presentation=presentation,
                progress=progress,
                forecast=_print_forecast,
                **options,
            )
    except BenchInterrupted as stop:
        print_results(stop.results, as_json)
        stop.add_note(f"{stop.folder}: holds the partial table. Run the command again to resume.")
        raise
    except BenchFailed as error:
        print_results(error.results, as_json)
        raise
    if run is None:
        return
    if run.reused:
        note(f"{folder}: is finished already, so nothing was done.")
    print_results(run.results, as_json)
    if not as_json:
        click.echo(f"\nReport: {run.report}")
        for title, name in (("Figure", COMPARISON), ("Plots", PLOTS), ("Outputs", OUTPUTS)):
            if (folder / name).exists():
                click.echo(f"{title}: {folder / name}")


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]


def print_results(results: "Results", as_json: bool) -> None:
    """Print results as a table, or as `results.json` holds them."""
    from mmsr.bench.report.grid import to_grid

    if as_json:
        print_json(results.model_dump())
    else:
        print_grid(to_grid(results))


def print_grid(grid: "Grid") -> None:
    """Print a table with its title and notes. No cell is cut short in a narrow terminal."""
    columns = []
    for column in grid.columns:
        width = max(map(len, (column.heading, *column.cells)))
        pad = str.rjust if column.numeric else str.ljust
        columns.append([pad(text, width) for text in (column.heading, "-" * width, *column.cells)])
    click.secho(f"{grid.title}\n", bold=True)
    for cells in zip(*columns, strict=True):
        click.echo("  ".join(cells))
    click.echo("\n" + "\n".join(grid.notes))


def _print_forecast(seconds: Mapping[str, float]) -> None:
    parts = ", ".join(f"{name} {_duration(each)}" for name, each in seconds.items())
    # Through `sys.stderr`, which a running progress bar redirects to the lines above itself.
    print(f"Estimated time: {_duration(sum(seconds.values()))} ({parts}).", file=sys.stderr)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _print_tables(as_json: bool) -> None:
    from mmsr.bench.table import built_in_tables, load_table

    tables = {name: load_table(name) for name in built_in_tables()}
    if as_json:
        print_json({name: table.model_dump() for name, table in tables.items()})
        return
    for name, table in tables.items():
        click.echo(
            f"{name:14}{table.title} ({', '.join(row.name or row.method for row in table.rows)})"
        )
