"""Results as CSV, Markdown and LaTeX, in which a user's names stay plain text."""

import csv
import io
import re

from mmsr.bench.grid import Grid
from mmsr.bench.results import Results

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{
            character: f"{{{character}}}" for character in "[]*"
        },  # Else `\\` takes them as its own.
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "×": r"$\times$",
    }
)


def to_csv(results: Results) -> str:
    """One line a row, at full precision, each with the table's title and notes."""
    protocol = results.protocol
    fields = ("method", "dataset", "scale", "steps", "parameters", "size_mb", "time_ms")
    fields_and_metrics = (*fields, *protocol.metrics)
    labels = (protocol.simulated, protocol.title, " ".join(protocol.notes))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*fields_and_metrics, "simulated", "table", "notes"])
    for row in results.rows:
        values = (*(getattr(row, field) for field in fields_and_metrics), *labels)
        writer.writerow(_no_formula(v) if isinstance(v, str) else v for v in values)
    return text.getvalue()


def to_markdown(grid: Grid) -> str:
    """A heading, a pipe table and the notes."""
    lines = [
        [_markdown(column.heading) for column in grid.columns],
        ["---:" if column.numeric else "---" for column in grid.columns],
        *([_markdown(cell) for cell in row] for row in grid.rows),
    ]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    notes = "".join(f"- {_markdown(note)}\n" for note in grid.notes)
    return f"# {_markdown(grid.title)}\n\n{table}\n{notes}"


def to_latex(grid: Grid) -> str:
    """A `table` that needs no package, with the notes in its caption."""
    heading, *body = (
        " & ".join(map(_latex, cells)) + r" \\"
        for cells in ([column.heading for column in grid.columns], *grid.rows)
    )
    alignment = "".join("r" if column.numeric else "l" for column in grid.columns)
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_latex(' '.join((f'{grid.title}.', *grid.notes)))}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\hline",
        heading,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _no_formula(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    line = _one_line(text)
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~$&#])", r"\\\1", _one_line(text))


def _latex(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def _one_line(text: str) -> str:
    return " ".join(text.split())
