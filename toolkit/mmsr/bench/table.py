"""Table files: which methods a table compares, at which scale and by which measures."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Literal, Self

import pydantic
from pydantic import Field

from mmsr.data.resize import Degradation
from mmsr.errors import InputError
from mmsr.models.shipped import SCALES
from mmsr.settings import Settings

Metric = Literal["psnr", "ssim", "rmse_k", "rmse", "mpsnr", "ergas", "sam"]
Figure = Metric | Literal["time_ms", "size_mb"]
_METRICS = {"thermal": ("psnr", "ssim", "rmse_k"), "cubes": ("rmse", "mpsnr", "ergas", "sam")}
_METRICS["guided-cubes"] = _METRICS["cubes"]


class TableRow(Settings):
    """One row.

    Attributes:
        method: a built-in name, a recipe or a weights file; `METHOD@dark` disturbs its input.
        name: the row's name, if it is not the method's.
        training: keys of the recipe's profile that this row sets otherwise; it needs a `name`.
        against: the name of a row whose difference from this one is shown, with its interval.
        optional: it is left out, with a note, if it needs an extra that is not installed or a
            guide that the data lacks.
        paper: the figures that the paper prints for it, on the paper's own data.
        paper_on: the same for a paper with several datasets, by what each is known as.
    """

    method: str
    name: str | None = Field(default=None, pattern=r"^\w[\w.-]*$")
    training: dict[str, pydantic.JsonValue] = Field(default_factory=dict)
    against: str | None = None
    optional: bool = False
    paper: dict[Figure, float] = Field(default_factory=dict)
    paper_on: dict[str, dict[Figure, float]] = Field(default_factory=dict)

    @pydantic.model_validator(mode="after")
    def _named_if_varied(self) -> Self:
        if self.training and not self.name:
            raise ValueError("a row with its own `training` needs a `name`")
        return self


class TableFile(Settings):
    """One table. Its first metric is the one whose gain over bicubic is shown.

    In a `semi_supervised` table of cubes, only the labelled training scenes keep their truth.
    """

    title: str
    kind: Literal["thermal", "cubes", "guided-cubes"]
    scale: int = Field(ge=2)
    metrics: tuple[Metric, ...] = Field(min_length=1)
    rows: tuple[TableRow, ...] = Field(min_length=1)
    paper: str = ""
    semi_supervised: bool = False
    degradation: Degradation = "bicubic"

    @pydantic.model_validator(mode="after")
    def _metrics_of_its_kind(self) -> Self:
        if not set(self.metrics) <= set(_METRICS[self.kind]):
            raise ValueError(f"metrics: choose among {', '.join(_METRICS[self.kind])}")
        if self.kind != "thermal" and self.degradation != "bicubic":
            raise ValueError("a table of cubes takes only the degradation bicubic")
        return self


@dataclass(frozen=True)
class CubeOptions:
    """What a table of cubes takes beyond its datasets. `published` repeats the paper's slips."""

    rgb: tuple[Path, ...] = ()
    camera_response: Path | None = None
    published: bool = False


def built_in_tables() -> dict[str, Path]:
    """The table files that come with mmsr, by name."""
    folder = Path(str(resources.files("mmsr.tables")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_table(
    table: str | Path, scale: int | None = None, degradation: Degradation | None = None
) -> TableFile:
    """A built-in table, or a YAML file. Raises `InputError`.

    At another `scale` or `degradation` than its own it has none of the paper's figures, and no
    row of shipped weights that do not come at that scale.
    """
    known = built_in_tables()
    path = known.get(str(table), Path(table))
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{table}: no such table. Give one of {', '.join(known)}, or a .yaml.")
    own = TableFile.load(path)
    scale, degradation = scale or own.scale, degradation or own.degradation
    if (scale, degradation) == (own.scale, own.degradation):
        return own
    rows = [
        row.model_dump(exclude={"paper", "paper_on"})
        for row in own.rows
        if scale in SCALES.get(row.method.removesuffix("-shipped"), ())
        or not row.method.endswith("-shipped")
    ]
    title = own.title.replace(f"×{own.scale}", f"×{scale}")
    title += "" if f"×{scale}" in title else f" at ×{scale}"
    changes = {
        "title": title,
        "scale": scale,
        "rows": rows,
        "paper": "",
        "degradation": degradation,
    }
    return TableFile.parse(own.model_dump() | changes, f"--table {table}")
