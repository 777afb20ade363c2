"""`mmsr align`: recordings into pixel-aligned pairs."""

import shlex
from pathlib import Path
from typing import Any

import click

from mmsr.cli.console import PATH, json_option, note, overwrite_option, print_json, progress_bar


@click.command()
@click.argument("sessions", metavar="SESSION...", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, metavar="DIR", help="[default: SESSION/aligned]")
@click.option("--rig", type=PATH, metavar="FILE", help="A newer calibration to apply.")
@click.option("--scene", metavar="NAME", help="The pairs' scene.  [default: the session's name]")
@click.option("--stills", is_flag=True, help="Files of one stem are one independent shot.")
@click.option(
    "--every",
    type=click.IntRange(1),
    metavar="N",
    help="Take every Nth thermal frame, in place of picking distinct views.",
)
@click.option(
    "--guide-scale",
    type=click.IntRange(1, 8),
    default=1,
    metavar="S",
    help="Render guides S times as large as the thermal picture.",
)
@click.option(
    "--method",
    type=click.Choice(["3d", "homography"]),
    default="3d",
    help="Render through the scene's shape (the default), or take it for one plane.",
)
@click.option(
    "--max-error",
    "max_error_px",
    type=float,
    metavar="PX",
    help="Drop pairs that seem further off.  [default: 0.3°, at least 2.5 px; 3° with "
    "--method homography]",
)
@click.option("--mesh", is_flag=True, help="Also write the surface as mesh.ply.")
@overwrite_option
@json_option
def align(
    sessions: tuple[Path, ...],
    output: Path | None,
    rig: Path | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Turn recordings into pixel-aligned visible and thermal pairs.

    Writes pairs.h5, trajectory.txt and report.html. An interrupted run resumes. Several sessions
    with -o get a folder each, and one pairs.h5 that holds them all.

    \b
    Examples:
      mmsr align kitchen
      mmsr align shots --stills --rig rig.yaml
      mmsr align kitchen hall garden -o house
      mmsr align lepton-walk --guide-scale 4 --mesh
    """
    from mmsr.align import AlignSettings, align_sessions

    settings = AlignSettings.parse(options, "options")
    with progress_bar() as bar:
        results = align_sessions(
            sessions, output, settings, rig_file=rig, overwrite=overwrite, progress=bar
        )
    if as_json:
        plain = [result.model_dump(mode="json") for result in results]
        print_json(plain if len(plain) > 1 else plain[0])
        return
    for result in results:
        if not result.written:
            note(f"{result.output}: is up to date.")
        dropped = ", ".join(f"{count} {reason}" for reason, count in result.dropped.items())
        lines = [
            f"{result.scene}: {result.pairs} pairs from {result.thermal_frames} thermal frames"
            + (f" ({result.unchecked} unchecked)" if result.unchecked else "")
            + (f" (dropped: {dropped})" if dropped else ""),
            f"{result.verdict.summary} {result.verdict.cause}".strip(),
            *result.notes,
            f"Report: {result.output / 'report.html'}",
        ]
        click.echo("\n  ".join(lines))
    folders = [output] if output else [result.output for result in results]
    data = " ".join(f"--data {shlex.quote(str(folder / 'pairs.h5'))}" for folder in folders)
    click.echo(f"Next: mmsr bench --table 1 {data}")
