"""Table files: which methods a table compares, at which scale and by which measures."""

from importlib import resources
from pathlib import Path
from typing import Literal

from pydantic import Field

from mmsr.errors import InputError
from mmsr.settings import Settings

Metric = Literal["psnr", "ssim", "rmse_k"]
Figure = Metric | Literal["time_ms", "size_mb"]


class TableRow(Settings):
    """One row.

    Attributes:
        method: a built-in name, a recipe or a weights file; `METHOD@dark` disturbs its input.
        against: the name of a row whose difference from this one is shown, with its interval.
        paper: the figures that the paper prints for it, on the paper's own data.
    """

    method: str
    against: str | None = None
    paper: dict[Figure, float] = Field(default_factory=dict)


class TableFile(Settings):
    """One table. Its first metric is the one whose gain over bicubic is shown."""

    title: str
    kind: Literal["thermal"]
    scale: int = Field(ge=2)
    metrics: tuple[Metric, ...] = Field(min_length=1)
    rows: tuple[TableRow, ...] = Field(min_length=1)
    paper: str = ""


def built_in_tables() -> dict[str, Path]:
    """The table files that come with mmsr, by name."""
    folder = Path(str(resources.files("mmsr.tables")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_table(table: str | Path) -> TableFile:
    """A built-in table, or a YAML file. Raises `InputError`."""
    known = built_in_tables()
    path = known.get(str(table), Path(table))
    if path.suffix not in (".yaml", ".yml"):
        raise InputError(f"{table}: no such table. Give one of {', '.join(known)}, or a .yaml.")
    return TableFile.load(path)
