"""A grid of temperatures, as camera software and spreadsheets export it."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from mmsr.errors import InputError
from mmsr.formats.enlarged import Enlarged
from mmsr.formats.format import Format
from mmsr.formats.images import MAX_PIXELS
from mmsr.formats.source import read_text, reading
from mmsr.formats.thermal import KELVIN_PER_DEGREE, ThermalPicture, degrees_of
from mmsr.outputs.atomic import atomic_path

TEXT_SUFFIXES = (".txt", ".dat", ".tsv")
MAX_BYTES = 256 * 10**6
_SENSORS = (
    *((8, 8), (12, 16), (24, 32), (32, 32), (60, 80), (62, 80), (120, 160), (192, 256)),
    *((240, 320), (288, 384), (480, 640), (512, 640)),
)
"""The rows and columns of common thermal sensors."""
_IMAGE_SIDE = 24
"""Logs of poses or flight data seldom have this many numbers on a line."""
_STATISTIC = re.compile(r"\W*(mean|av(era)?ge?|median|min|max|std|sum|total|mittel)", re.IGNORECASE)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_DEGREES = re.compile(r"\s*[°º]\s*[CF]?$")
_MISSING = ("", "na", "n/a", "#n/a", "null", "none", "-", "--")
_UNIT = re.compile(
    r"(?:[°º]|\bdeg(?:rees?)?|\bunits?\W+|[(\[])\s*([CFK])\b"
    r"|\b(C(?=elsius)|F(?=ahrenheit)|K(?=elvin))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Row:
    """One parsed line. `values` is NaN where a cell is empty, missing or text.

    `filled` counts numbers and missing-value marks. `words` holds the text cells, by column.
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
    lines, delimiter, rows = _parse(path)
    grid = _grid_rows(path, _without_statistics(rows))
    values = _one_image(path, _without_labels(path, grid))
    prose = [lines[row.line - 1] for row in rows if row.words] + [lines[grid[-1].line - 1]]
    units = {"".join(found).upper() for found in _UNIT.findall("\n".join(prose))}
    unit = units.pop() if len(units) == 1 else None
    body = "\n".join(lines[row.line - 1] for row in grid)
    _check_commas(path, body, delimiter, values, is_decimal=delimiter == ";" or bool(unit))
    return ThermalPicture(values, unit=unit, kelvin_per_count=KELVIN_PER_DEGREE.get(unit or ""))


def holds_grid(path: Path, least_side: int) -> bool:
    """Whether `read_table` finds an image with at least so many rows and columns in a file."""
    with suppress(InputError):
        is_long = path.stat().st_size >= 2 * least_side**2
        return is_long and min(read_table(path, False).values.shape) >= least_side
    return False


def resembles_image(path: Path) -> bool:
    """Whether a file has as many long lines of numbers as an image, even if it cannot be read."""
    with suppress(InputError):
        return sum(row.filled >= _IMAGE_SIDE for row in _parse(path)[2]) >= _IMAGE_SIDE
    return False


def write_csv(path: Path, enlarged: Enlarged) -> None:
    """Write rows of numbers, with a title line only if the source has a temperature unit."""
    metadata = enlarged.source.metadata
    titled = degrees_of(metadata.unit) and not metadata.scaled
    title = enlarged.description.replace(",", "") if titled else ""
    with atomic_path(path) as scratch:
        np.savetxt(scratch, enlarged.whole()[0], "%s", ",", header=title)


def _parse(path: Path) -> tuple[list[str], str, list[_Row]]:
    """A file's lines, their delimiter and their cells. Raises `InputError`."""
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path}: is over {MAX_BYTES // 10**6} MB, the limit for a table of temperatures. "
                "Save each frame in its own file, or use float TIFF."
            )
    lines = read_text(path).split("\n")
    delimiter = _delimiter(lines)
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    try:
        return lines, delimiter, list(_rows(lines, delimiter))
    except csv.Error as error:
        raise InputError(f"{path}: is not CSV ({error}). Export it again.") from error


def _delimiter(lines: list[str]) -> str:
    """Guess the delimiter from the line with the most digits, so that titles are ignored."""
    codes = (np.frombuffer(line.encode(), np.uint8) for line in lines)
    line = lines[np.argmax([np.count_nonzero(each - ord("0") < 10) for each in codes])]
    for delimiter in ";\t|":
        if delimiter in line.strip():
            return delimiter
    return " " if re.search(r"\d +[-+−]?\d", line) else ","


def _rows(lines: list[str], delimiter: str) -> Iterator[_Row]:
    """NumPy reads the lines that hold only numbers. All others are read cell by cell."""
    remaining, line = iter(lines), 0
    for text in remaining:
        try:
            row = _numbers(line + 1, text, delimiter)
        except ValueError:  # A quoted cell may go on in the next lines.
            more = chain([text], remaining)
            cells = next(reader := csv.reader(more, delimiter=delimiter, skipinitialspace=True))
            row = _cells(line + reader.line_num, cells)
        line = row.line
        yield row


def _numbers(line: int, text: str, delimiter: str) -> _Row:
    """Raises `ValueError` unless the line is numbers, with empty cells only at its ends."""
    middle = text.strip(delimiter + " ")
    if not middle.strip():
        raise ValueError("no numbers")
    start = text.index(middle[0])
    before, after = text.count(delimiter, 0, start), text.count(delimiter, start + len(middle))
    middle = middle if delimiter == "," else middle.replace(",", ".")
    spaced = delimiter == " " and middle.isprintable()  # and so has no other white space
    numbers = np.loadtxt([middle], delimiter=None if spaced else delimiter, comments=None, ndmin=1)
    values = np.concatenate([[np.nan] * before, numbers, [np.nan] * after])
    return _Row(line, values, len(numbers), {})


def _cells(line: int, cells: list[str]) -> _Row:
    numbers = [cell.replace(",", ".").replace("−", "-").strip() for cell in cells]
    values, words = [np.nan] * len(cells), {}
    for column, number in enumerate(numbers):
        try:
            values[column] = float(number if number.isascii() else _DEGREES.sub("", number))
        except ValueError:
            if number.lower() not in _MISSING:
                words[column] = cells[column]
    return _Row(line, np.array(values), len(cells) - numbers.count("") - len(words), words)


def _without_statistics(rows: list[_Row]) -> list[_Row]:
    """Drop the rows, and the last columns, that are labelled as a mean, a maximum or similar."""
    kept, end, most = [], None, max(row.filled for row in rows)
    for row in rows:
        named = [column for column, word in row.words.items() if _STATISTIC.match(word)]
        if named and most / 2 < named[0] <= most <= len(row.values):
            end = named[0]
        if end is not None:
            words = {column: word for column, word in row.words.items() if column < end}
            row = _Row(row.line, row.values[:end], min(row.filled, end), words)
        if named[:1] != [0]:
            kept.append(row)
    return kept or rows


def _grid_rows(path: Path, rows: list[_Row]) -> list[_Row]:
    """The rows of the image, without titles and notes, which may hold a few numbers too."""
    most = max(row.filled for row in rows)
    full = [i for i, row in enumerate(rows) if row.filled > max(most / 2, 1)]
    if len(full) == 1 and any(most == height * width for height, width in _SENSORS):
        row = rows[full[0]]
        return [_Row(row.line, row.values[0 in row.words :][:most], most, {})]
    if len(full) < 2:
        raise InputError(
            f"{path}: holds no grid of numbers. Export one line for each row of the image."
        )
    first, last = full[0], full[-1]
    while first and rows[first - 1].filled > 4 and not rows[first - 1].words:
        first -= 1
    while last + 1 < len(rows) and rows[last + 1].filled and not rows[last + 1].words:
        last += 1
    grid = [row for row in rows[first : last + 1] if row.filled or len(row.values) > 1]
    starts = np.flatnonzero(np.diff([row.line for row in grid]) > 1) + 1
    if starts.size and starts[0] > 1 and np.ptp(np.diff([0, *starts, len(grid)])) == 0:
        raise InputError(
            f"{path}, line {grid[starts[0]].line}: seems to begin another frame. "
            "Keep one frame per file, with no blank lines inside it."
        )
    # Separators at the end of a line add no columns.
    width = max(max(row.filled, (~np.isnan(row.values)).tobytes().rfind(1) + 1) for row in grid)
    for row in grid:
        where = f"{path}, line {row.line}"
        if not row.filled:
            raise InputError(
                f"{where}: has no numbers, and lies inside the grid. Keep one frame per file with "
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


def _without_labels(path: Path, grid: list[_Row]) -> np.ndarray:
    """The values without an indent, and without the names or numbers of rows and columns."""
    if len(grid) > 2 and grid[-1].words and not grid[1].words and np.isnan(grid[1].values[0]):
        grid = grid[:-1]  # Its label stands in a margin that the image's rows leave empty.
    values = np.array([row.values for row in grid])
    if len(values) == 1:
        return values
    margin = values.shape[1] - max(row.filled for row in grid)
    indent = min(margin, int(np.isnan(values).all(0).argmin()))
    values = values[:, indent:]
    corner = int(np.isnan(values[0, 0]))
    headed = _are_labels(values[0, corner:], values[1, corner:], any_step=bool(corner))
    values = values[headed:]
    if not indent and (worded := next((row for row in grid[headed:] if row.words), None)):
        raise _not_a_number(path, worded, 0)
    if values.shape[1] > 1 and ((headed and corner) or _are_labels(values[:, 0], values[:, 1])):
        if (again := np.flatnonzero(values[1:, 0] == values[0, 0])).size:
            line = grid[headed + again[0] + 1].line
            raise _several_frames(path, f"labels that begin again on line {line}")
        values = values[:, 1:]
    return values


def _are_labels(edge: np.ndarray, beside: np.ndarray, any_step: bool = False) -> bool:
    """Whether an outer row or column is an index. In a smooth ramp, the next one counts up too."""
    steps = np.diff(edge)
    if len(edge) < 3 or np.isnan(edge).any() or (np.diff(beside) == steps).all():
        return False
    if any_step and abs(edge[-1] - edge[0]) > 4 * abs(np.nan_to_num(beside[-1] - beside[0])):
        return bool(np.allclose(steps, steps[0], 0.02))
    # The numbers may begin again with each frame.
    counting = (steps == 1) | ((edge[1:] == edge[0]) & (steps < -2))
    return bool(counting.all() and edge[0] % 1 == 0 and (any_step or edge[0] < 2 or len(edge) > 7))


def _one_image(path: Path, values: np.ndarray) -> np.ndarray:
    """The image as float32. A frame on one line is reshaped; lists and stacks are refused."""
    with np.errstate(over="ignore"):
        values = values.astype(np.float32)
    height, width = values.shape
    if width <= 4 and height > 32:
        raise InputError(
            f"{path}: has {height} lines of {width} value(s), which is a list and "
            "not an image. Export one line for each row of the image."
        )
    for rows, columns in _SENSORS:
        if (height, width) == (1, rows * columns):
            return values.reshape(rows, columns)
        if rows * columns >= 768 and 0 <= width - rows * columns <= 2:  # It may have a time too.
            folds = _change(values.T[2:-2], columns) < 0.7 * _change(values.T[2:-2], columns // 2)
            if folds or 8 * height < width:
                raise _several_frames(path, f"{height} lines, each a frame of {columns}×{rows}")
    # Signs of stacked frames: the scene repeats, they have a sensor's shape, or there is a seam.
    for tall in range(max(4, width // 2), min(height // 2, 3 * width // 2) + 1):
        if height % tall:
            continue
        is_sensor = width > 16 and ((tall, width) in _SENSORS or (width, tall) in _SENSORS)
        repeats = _change(values, tall) < 0.35 * _change(values, tall // 2)
        before, seam, after = (_change(values[tall + row :][:2], 1) for row in (-2, -1, 0))
        signs = is_sensor + repeats + (seam > 2 * max(before, after))
        if (
            signs > 1
            or (is_sensor and height > 2 * tall)
            or (repeats and not _change(values, tall))
        ):
            raise _several_frames(path, f"{height // tall} frames of {width}×{tall}")
    return values


def _change(values: np.ndarray, lag: int) -> float:
    """The mean difference between rows that lie `lag` apart."""
    return float(np.nan_to_num(np.abs(values[lag:] - values[:-lag]), posinf=0).mean())


def _several_frames(path: Path, evidence: str) -> InputError:
    return InputError(
        f"{path}: seems to hold several frames ({evidence}). Keep one frame per file; if it is one "
        "image, save it as float TIFF or .npy."
    )


def _check_commas(
    path: Path, body: str, delimiter: str, values: np.ndarray, *, is_decimal: bool
) -> None:
    """Refuse commas that could mean two things. `is_decimal` rules out thousands separators."""
    pattern = r'"(-?\d+,\d+)"' if delimiter == "," else r"(-?\d+,\d+)"
    others = (found[1] for found in re.finditer(pattern, body if "," in body else ""))
    grouped = next(others, "")
    if grouped and "." in body:
        raise InputError(
            f"{path}: has decimal points, and also {grouped}. "
            "Export it with one decimal mark and no thousands separator."
        )
    if grouped and not is_decimal and all(map(_THOUSANDS.fullmatch, chain([grouped], others))):
        raise InputError(
            f"{path}: the comma in {grouped} may be a decimal mark or a thousands separator. "
            "If the values are temperatures, add a first line such as `Unit: C`. If they are "
            "counts, export them with no thousands separator."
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
        "number. Correct or remove it; write NaN for a missing value."
    )


FORMATS = (
    Format((".csv",), None, read_table, write_csv, max_pixels=MAX_PIXELS),
    Format(TEXT_SUFFIXES, None, read_table),
)
