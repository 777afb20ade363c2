"""What `results.json` holds."""

from typing import Self

import pydantic
from pydantic import Field

from mmsr.bench.table import Figure, Metric
from mmsr.data.resize import Degradation
from mmsr.models.weights import DataSummary
from mmsr.settings import Settings
from mmsr.train.checkpoint import Validation

BASELINE = "bicubic"


class PictureScore(Settings):
    """One test picture, in the table's first metric."""

    name: str
    scene: str
    score: float


class Difference(Settings):
    """A row less the row `against`, with its 95% interval. One scene gives no interval."""

    against: str
    mean: float
    low: float | None
    high: float | None
    scenes: int


class Entry(Settings):
    """What is known of a method before it is scored. Figures are None for another program's.

    Attributes:
        disturbance: what is done to its input, if anything.
        steps: how long it trained; the weights scored are those that validated best.
        budget: the training that it was given, in words.
        size_mb: its parameters as float32, in 10⁶ bytes.
        marks: such as `undertrained`; `caveats` explain them.
        further_data: the RGB pictures and the camera response that it learned from, with digests.
        curve: its validations during training.
        fingerprint: of its weights' origin and of the data.
    """

    method: str
    disturbance: str = ""
    steps: int | None = None
    budget: str = ""
    parameters: int | None = None
    size_mb: float | None = None
    time_ms: float | None = None
    train_seconds: float | None = None
    marks: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    further_data: str = ""
    curve: tuple[Validation, ...] = ()
    hardware: str = ""
    fingerprint: str = ""


class Row(Entry):
    """One method on one dataset's test pictures.

    Attributes:
        gain: over bicubic, in the table's first metric.
        difference: from the row that the table file names.
        paper: the paper's figures, from the paper's own data; empty on simulated data.
        protocol: the fingerprint of the protocol that it was scored under.
    """

    dataset: str
    scale: int
    degradation: Degradation = "bicubic"
    psnr: float | None = None
    ssim: float | None = None
    rmse_k: float | None = None
    rmse: float | None = None
    mpsnr: float | None = None
    ergas: float | None = None
    sam: float | None = None
    gain: Difference | None = None
    difference: Difference | None = None
    paper: dict[Figure, float] = Field(default_factory=dict)
    protocol: str
    pictures: int
    scores: tuple[PictureScore, ...]


class TableProtocol(Settings):
    """How the rows came about.

    Attributes:
        partial: some of the table's rows are still missing.
        published: scored with the two slips of the hyperspectral paper's tables.
        notes: the caveats that every export repeats.
        fingerprint: of the data, the scale and the scoring.
    """

    table: str
    title: str
    simulated: bool
    partial: bool
    published: bool = False
    profile: str | None
    seed: int | None
    metrics: tuple[Metric, ...]
    degradation: Degradation = "bicubic"
    scoring: str
    data: DataSummary
    notes: tuple[str, ...]
    versions: dict[str, str]
    hardware: str
    fingerprint: str


class Results(Settings):
    """A table's rows with their protocol."""

    protocol: TableProtocol
    rows: tuple[Row, ...]

    @pydantic.model_validator(mode="after")
    def _one_protocol(self) -> Self:
        for row in self.rows:
            if row.protocol != self.protocol.fingerprint:
                raise ValueError(f"{row.method} was scored under another protocol")
        return self
