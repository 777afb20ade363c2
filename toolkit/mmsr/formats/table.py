"""A grid of temperatures, as camera software and spreadsheets export it."""

import csv
import itertools
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmsr.errors import InputError
from mmsr.formats.enlarged import Enlarged
from mmsr.formats.format import Format
from mmsr.formats.source import read_text, reading
from mmsr.formats.thermal import KELVIN_PER_DEGREE, ThermalPicture, degrees_of
from mmsr.outputs.atomic import atomic_path
from mmsr.pictures import MAX_PIXELS

TEXT_SUFFIXES = (".txt", ".dat", ".tsv")
MAX_BYTES = 256 * 10**6
_SENSORS = (
    *((8, 8), (12, 16), (24, 32), (32, 32), (60, 80), (62, 80), (120, 160), (192, 256)),
    *((240, 320), (288, 384), (480, 640), (512, 640)),
)
"""The rows and columns of common thermal sensors."""
_STATISTIC = re.compile(r"\W*(mean|av(era)?ge?|median|min|max|std|sum|total|mittel)", re.IGNORECASE)
_MISSING = ("na", "n/a", "#n/a", "null", "none", "-", "--")
_UNIT = re.compile(
    r"(?:[°º]|\bdeg(?:rees?)?|\bunits?\W+|[(\[])\s*([CFK])\b"
    r"|\b(C(?=elsius)|F(?=ahrenheit)|K(?=elvin))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Row:
    """`values` is NaN where a cell is empty, missing or one of the `words`, kept by column.

    `filled` counts the numbers and the marks for a missing one.
    """

    line: int
    values: np.ndarray
    filled: int
    words: dict[int, str]


def read_table(path: Path, upright: bool) -> ThermalPicture:
    """H×W float32 values, NaN where missing, in the unit that the file names, if it names one.

    Titles above the grid, notes and statistics below it, and row and column labels are left out.

    Raises:
        InputError: it is too large, or holds no single, whole grid of numbers.
    """
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path}: is over {MAX_BYTES // 10**6} MB, the limit for a table of temperatures. "
                "Save one frame a file, or use float TIFF."
            )
    text = read_text(path)
    lines = text.split("\n")
    delimiter = _delimiter(lines)
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [_parse(reader.line_num, cells) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}: is not CSV ({error}). Export it again.") from error
    grid = _grid_rows(path, _without_statistics(rows))
    values = _one_picture(path, _without_margins(path, grid))
    body = "\n".join(lines[grid[0].line - 1 : grid[-1].line])
    _check_commas(path, body, delimiter, values)
    prose = [lines[row.line - 1] for row in rows if row.words] + [lines[grid[-1].line - 1]]
    units = {"".join(found).upper() for found in _UNIT.findall("\n".join(prose))}
    unit = units.pop() if len(units) == 1 else None
    return ThermalPicture(values, unit=unit, kelvin_per_count=KELVIN_PER_DEGREE.get(unit or ""))


def write_csv(path: Path, enlarged: Enlarged) -> None:
    """Rows of numbers. A source that names its unit gets a title, so a bare grid stays bare."""
    metadata = enlarged.source.metadata
    titled = degrees_of(metadata.unit) and not metadata.scaled
    title = enlarged.description.replace(",", "") if titled else ""
    with atomic_path(path) as scratch:
        np.savetxt(scratch, enlarged.whole()[0], "%s", ",", header=title)


def _delimiter(lines: list[str]) -> str:
    """Judged by the line with the most digits, so that titles have no say."""
    line = max(lines, key=lambda line: sum(map(line.count, "0123456789")))
    for delimiter in ";\t|":
        if delimiter in line.strip():
            return delimiter
    return " " if re.search(r"\d +[-+−]?\d", line) else ","


def _parse(line: int, cells: list[str]) -> _Row:
    numbers = [cell.replace(",", ".").replace("−", "-").strip() for cell in cells]
    with suppress(ValueError):
        values = np.array([number or "nan" for number in numbers], float)
        return _Row(line, values, len(cells) - numbers.count(""), {})
    values, words = np.full(len(cells), np.nan), {}
    for column, number in enumerate(numbers):
        if number and number.lower() not in _MISSING:
            try:
                values[column] = float(re.sub(r"\s*[°º]\s*[CF]?$", "", number))
            except ValueError:
                words[column] = cells[column]
    return _Row(line, values, len(cells) - numbers.count("") - len(words), words)


def _without_statistics(rows: list[_Row]) -> list[_Row]:
    """Without the rows, and the last columns, that are labelled as a mean, a maximum or such."""
    kept, end, most = [], None, max(row.filled for row in rows)
    for row in rows:
        named = [column for column, word in row.words.items() if _STATISTIC.match(word)]
        if named and named[0] > most / 2 and named == [*range(named[0], named[0] + len(named))]:
            end = named[0] if most > named[0] - 1 and len(row.values) >= most else end
        if end is not None:
            words = {column: word for column, word in row.words.items() if column < end}
            filled = min(row.filled, int((~np.isnan(row.values[:end])).sum()))
            row = _Row(row.line, row.values[:end], filled, words)
        if named[:1] != [0]:
            kept.append(row)
    return kept or rows


def _grid_rows(path: Path, rows: list[_Row]) -> list[_Row]:
    """From the first row of the picture to its last. A title may hold a few numbers."""
    most = max(row.filled for row in rows)
    full = [i for i, row in enumerate(rows) if row.filled > max(most / 2, 1)]
    if len(full) == 1 and any(most == height * width for height, width in _SENSORS):
        row = rows[full[0]]
        start = int(0 in row.words)
        return [_Row(row.line, row.values[start : start + most], most, {})]
    if len(full) < 2:
        raise InputError(
            f"{path}: holds no grid of numbers. Export one line for each row of the picture."
        )
    first, last = full[0], full[-1]
    while first and rows[first - 1].filled > 4 and not rows[first - 1].words:
        first -= 1
    while last + 1 < len(rows) and rows[last + 1].filled and not rows[last + 1].words:
        last += 1
    grid = _one_frame(path, rows[first : last + 1])
    width = max(_extent(row) for row in grid)
    for row in grid:
        where = f"{path}, line {row.line}"
        if not row.filled:
            raise InputError(
                f"{where}: has no numbers, and lies inside the grid. Keep one frame a file with "
                "no gaps, and write NaN for missing values."
            )
        if column := max(row.words, default=0):
            raise _not_a_number(path, row, column)
        if len(row.values) < width:
            raise InputError(
                f"{where}: has {len(row.values)} values, and other lines have {width}. "
                "Export it again, with every row whole."
            )
    return [_Row(row.line, row.values[:width], row.filled, row.words) for row in grid]


def _one_frame(path: Path, rows: list[_Row]) -> list[_Row]:
    """The rows without blank lines, unless those part frames of one height."""
    runs = itertools.groupby(rows, lambda row: len(row.values) < 2 and not row.filled)
    blocks = [list(run) for blank, run in runs if not blank]
    heights = {len(block) for block in blocks}
    if len(blocks) > 1 and len(heights) == 1 and heights != {1}:
        raise InputError(
            f"{path}, line {blocks[1][0].line}: seems to begin another frame. "
            "Keep one frame a file, with no blank lines inside it."
        )
    return [row for block in blocks for row in block]


def _extent(row: _Row) -> int:
    """The row's length without trailing separators."""
    return max(row.filled, int(np.flatnonzero(~np.isnan(row.values)).max(initial=-1)) + 1)


def _without_margins(path: Path, grid: list[_Row]) -> np.ndarray:
    while len(grid) > 2 and grid[-1].words and not grid[1].words and np.isnan(grid[1].values[0]):
        grid = grid[:-1]  # Its label stands in a margin that the picture's rows leave empty.
    values = np.array([row.values for row in grid])
    if len(values) == 1:
        return values.astype(np.float32)
    margin = values.shape[1] - max(row.filled for row in grid)
    while margin and np.isnan(values[:, 0]).all():  # labels, or an indent
        values, margin = values[:, 1:], margin - 1
        grid = [_Row(row.line, row.values, row.filled, {}) for row in grid]
    corner = int(np.isnan(values[0, 0]))
    if _counts_up(values[0, corner:], values[1, corner:], certain=bool(corner)):
        values, grid = values[1:], grid[1:]
    else:
        corner = 0
    if labelled := next((row for row in grid if row.words), None):
        raise _not_a_number(path, labelled, 0)
    if values.shape[1] > 1 and (corner or _counts_up(values[:, 0], values[:, 1])):
        if (again := np.flatnonzero(values[1:, 0] == values[0, 0])).size:
            raise _several_frames(
                path, f"labels that begin again on line {grid[again[0] + 1].line}"
            )
        values = values[:, 1:]
    if values.shape[1] <= 4 and len(values) > 32:
        raise InputError(
            f"{path}: has {len(values)} lines of {values.shape[1]} value(s), which is a list and "
            "not a picture. Export one line for each row of the picture."
        )
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _counts_up(edge: np.ndarray, beside: np.ndarray, certain: bool = False) -> bool:
    """Whether an edge labels the rows or columns. In a ramp, the line beside it counts up too.

    `certain` is for a first row with an empty corner, whose labels may take any even step.
    """
    known = np.flatnonzero(np.isfinite(edge))
    steps = np.diff(edge[known]) / np.diff(known)
    if len(known) < 3:
        return False
    if certain:
        even = np.allclose(steps, steps[0], 0.02) and abs(steps[0]) > 4 * _step(beside)
        return bool(even or (edge[known[0]] % 1 == 0 and (steps == 1).all()))
    if len(known) < len(edge) or edge[0] % 1 or not (edge[0] in (0, 1) or len(edge) >= 8):
        return False
    # The numbers may begin again with each frame.
    counting = (steps == 1) | ((edge[1:] == edge[0]) & (steps < -2))
    return bool(counting.all() and not (np.diff(beside) == steps).all())


def _step(line: np.ndarray) -> float:
    return abs(float(np.nan_to_num(line[-1] - line[0]))) / len(line)


def _one_picture(path: Path, values: np.ndarray) -> np.ndarray:
    """Fold a sensor's frame that fills one line. Refuse frames a line, or back to back."""
    height, width = values.shape
    for rows, columns in _SENSORS:
        if (height, width) == (1, rows * columns):
            return values.reshape(rows, columns)
        if rows * columns >= 768 and 0 <= width - rows * columns <= 2:  # It may have a time too.
            folds = _change(values.T[2:-2], columns) < 0.7 * _change(values.T[2:-2], columns // 2)
            if folds or 8 * height < width:
                raise _several_frames(path, f"{height} lines, each a frame of {columns}×{rows}")
        for tall, wide in ((rows, columns), (columns, rows)):
            if width == wide and height > tall and height % tall == 0 and rows > 12:
                raise _several_frames(path, f"{height // tall} frames of {wide}×{tall}")
    for tall in range(max(4, width // 2), min(height // 2, 3 * width // 2) + 1):
        if height % tall == 0 and _change(values, tall) < 0.35 * _change(values, tall // 2):
            seam = _change(values[tall - 1 : tall + 1], 1)
            if seam > 2 * _change(values[:tall], 1) or not _change(values, tall):
                raise _several_frames(path, f"{height // tall} frames of {width}×{tall}")
    return values


def _change(values: np.ndarray, lag: int) -> float:
    """The mean difference between rows that lie `lag` apart."""
    return float(np.nan_to_num(np.abs(values[lag:] - values[:-lag]), posinf=0).mean())


def _several_frames(path: Path, evidence: str) -> InputError:
    return InputError(
        f"{path}: seems to hold several frames ({evidence}). Keep one frame a file; if it is one "
        "picture, save it as float TIFF or .npy."
    )


def _check_commas(path: Path, body: str, delimiter: str, values: np.ndarray) -> None:
    """Refuse commas that could mean two things."""
    grouped = re.search(r'"-?\d+,\d+"' if delimiter == "," else r"-?\d+,\d+", body)
    if grouped and "." in body:
        raise InputError(
            f"{path}: has decimal points, and also {grouped[0]}. "
            "Export it with one decimal mark and no thousands separator."
        )
    if delimiter != "," or grouped or "." in body or values.shape[1] < 8:
        return
    # Degrees change slowly along a row, and the digits of their fractions do not.
    degrees, fractions = values[:, 0:-1:2], values[:, 1::2]
    if np.abs(degrees - fractions).mean() > 8 * np.abs(np.diff(degrees)).mean() + 2:
        raise InputError(
            f"{path}: seems to use commas both between values and as the decimal mark. "
            "Export it with semicolons, or with decimal points."
        )


def _not_a_number(path: Path, row: _Row, column: int) -> InputError:
    return InputError(
        f"{path}, line {row.line}: {row.words[column]!r:.40} in column {column + 1} is not a "
        "number. Mend or remove it; write NaN for a missing value."
    )


FORMATS = (
    Format((".csv",), None, read_table, write_csv, max_pixels=MAX_PIXELS),
    Format(TEXT_SUFFIXES, None, read_table),
)
