"""A table's files, and the part of its page that other pages can embed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from mmsr.atomic import write_text
from mmsr.bench.benchmark import Crop
from mmsr.bench.formats import to_csv, to_latex, to_markdown
from mmsr.bench.grid import Grid, to_grid
from mmsr.bench.results import Results
from mmsr.report.page import figure_uri, picture_uri, write_page

RESULTS, REPORT = "results.json", "report.html"
FILES = (RESULTS, "results.csv", "results.md", "results.tex", REPORT)


@dataclass(frozen=True)
class Section:
    """The argument of the macros in `bench_results.html`. Pictures are data URIs.

    Attributes:
        crops: for each crop, its name and its panels as (caption, picture).
        curves: the validation curves, if any method was trained.
    """

    grid: Grid
    crops: list[tuple[str, list[tuple[str, str]]]]
    curves: str | None


def to_section(results: Results, crops: Sequence[Crop]) -> Section:
    """Prepare results for a page."""
    pictures = [
        (crop.name, [(p.caption, picture_uri(p.picture, lossless=True)) for p in crop.panels])
        for crop in crops
    ]
    return Section(to_grid(results), pictures, _curves(results))


def write_exports(folder: Path, results: Results, crops: Sequence[Crop]) -> None:
    """Write `FILES`. `results.json` comes last, so that it vouches for the others."""
    section = to_section(results, crops)
    write_text(folder / "results.csv", to_csv(results))
    write_text(folder / "results.md", to_markdown(section.grid))
    write_text(folder / "results.tex", to_latex(section.grid))
    write_page(folder / REPORT, "bench.html", section=section, protocol=results.protocol)
    write_text(folder / RESULTS, results.model_dump_json(indent=2) + "\n")


def _curves(results: Results) -> str | None:
    curves = {row.method: row.curve for row in results.rows if row.curve}
    if not curves:
        return None
    figure = Figure(figsize=(6.4, 3), layout="constrained")
    axes = figure.subplots()
    lines = [
        axes.plot([point.step for point in curve], [point.gain_db for point in curve], "o-")[0]
        for curve in curves.values()
    ]
    axes.axhline(0, color="grey", linewidth=1)
    axes.set(xlabel="Training steps", ylabel="Gain over bicubic (dB)", xlim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    for label in axes.legend(lines, list(curves), frameon=False).get_texts():
        label.set_parse_math(False)
    return figure_uri(figure)
