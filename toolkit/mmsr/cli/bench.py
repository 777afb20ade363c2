"""`mmsr bench`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mmsr.cli.console import PATH, note, print_json, progress_bar
from mmsr.cli.train import chosen_budget, training_options

if TYPE_CHECKING:
    from mmsr.bench.grid import Grid


@click.command()
@click.option("--table", metavar="NAME|FILE", help="A table from --list, or a file of your own.")
@click.option("--list", "list_tables", is_flag=True, help="Show the built-in tables.")
@click.option("--data", type=PATH, multiple=True, help="A dataset; repeats.  [default: simulated]")
@click.option("--methods", metavar="A,B", default="", help="Methods or recipe files to compare.")
@click.option("-o", "--output", type=PATH, help="The folder.  [default: runs/table-NAME-DATA]")
@training_options
def bench(
    table: str | None,
    list_tables: bool,
    data: tuple[Path, ...],
    methods: str,
    output: Path | None,
    profile: str,
    steps: int | None,
    minutes: float | None,
    seed: int,
    device: str,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Train what is missing, score it, and print a table.

    Writes results.json, CSV, Markdown, LaTeX and report.html. Run again, it resumes.

    \b
    Examples:
      mmsr bench --list
      mmsr bench --table 1 --steps 300
      mmsr bench --table 1 --data pairs.h5 -o runs/table-1
      mmsr bench --table 1 --data pairs.h5 --methods bicubic,fl-mfrn,fl-mfrn-tt
    """
    if list_tables:
        _print_tables(as_json)
        return
    if table is None:
        raise click.UsageError("Name a table, as in --table 1. `mmsr bench --list` shows them.")
    from mmsr.bench.grid import to_grid
    from mmsr.bench.run import run_bench

    source = data[0].stem if data else "simulated"
    folder = output or Path("runs", f"table-{Path(table).stem}-{source}")
    budget = chosen_budget(steps, minutes)
    with progress_bar() as progress:
        run = run_bench(
            table,
            data,
            folder,
            methods=[name.strip() for name in methods.split(",") if name.strip()],
            profile=profile,
            budget=budget,
            seed=seed,
            device=device,
            overwrite=overwrite,
            progress=progress,
        )
    if run.reused:
        note(f"{folder}: is finished already, so nothing was done.")
    if as_json:
        print_json(run.results.model_dump())
        return
    print_grid(to_grid(run.results))
    click.echo(f"\nReport: {run.report}")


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


def _print_tables(as_json: bool) -> None:
    from mmsr.bench.table import built_in_tables, load_table

    tables = {name: load_table(name) for name in built_in_tables()}
    if as_json:
        print_json({name: table.model_dump() for name, table in tables.items()})
        return
    for name, table in tables.items():
        click.echo(f"{name:8}{table.title} ({', '.join(row.method for row in table.rows)})")
