"""Results as rows of text, the same for the terminal, Markdown, LaTeX and HTML."""

from collections.abc import Sequence
from dataclasses import dataclass

from mmsr.bench.results import Results

_METRICS = {"psnr": ("PSNR (dB)", ".3f"), "ssim": ("SSIM", ".4f"), "rmse_k": ("RMSE (K)", ".3f")}
ABSENT = "-"


@dataclass(frozen=True)
class Column:
    """A heading and one cell a row."""

    heading: str
    cells: tuple[str, ...]
    numeric: bool = True


@dataclass(frozen=True)
class Grid:
    """A table ready to print. Its text is plain, and each format escapes it."""

    title: str
    columns: tuple[Column, ...]
    notes: tuple[str, ...]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """The cells, row by row."""
        return list(zip(*(column.cells for column in self.columns), strict=True))


def to_grid(results: Results) -> Grid:
    """Lay results out, leaving out the columns that no row fills."""
    rows, protocol = results.rows, results.protocol
    columns = [Column("Method", tuple(row.method for row in rows), numeric=False)]
    if len(protocol.data.names) > 1 or len({row.dataset for row in rows}) > 1:
        columns.insert(0, Column("Dataset", tuple(row.dataset for row in rows), numeric=False))
    for metric in protocol.metrics:
        columns.append(_numbers(*_METRICS[metric], [getattr(row, metric) for row in rows]))
        if metric == protocol.metrics[0]:
            gains = [None if row.method == "bicubic" else results.gain(row) for row in rows]
            columns.append(_numbers("Gain", "+.3f", gains))
    columns += [
        _numbers("Time (ms)", ".1f", [row.time_ms for row in rows]),
        _numbers("Size (MB)", ".2f", [row.size_mb or None for row in rows]),
        _numbers("Steps", "d", [row.steps or None for row in rows]),
    ]
    for metric in protocol.metrics:
        heading = f"Paper's {_METRICS[metric][0]}"
        columns.append(_numbers(heading, "g", [row.paper.get(metric) for row in rows]))
    filled = [column for column in columns if not column.numeric or set(column.cells) != {ABSENT}]
    return Grid(protocol.title, tuple(filled), protocol.notes)


def _numbers(heading: str, style: str, values: Sequence[float | None]) -> Column:
    return Column(heading, tuple(ABSENT if v is None else format(v, style) for v in values))
