"""What `results.json` holds."""

from mmsr.bench.table import Metric
from mmsr.models.weights import DataSummary
from mmsr.settings import Settings
from mmsr.train.checkpoint import Validation


class Row(Settings):
    """One method on one dataset's test pictures.

    Attributes:
        steps: how long it trained; the weights scored are those that validated best.
        size_mb: its parameters as float32, in 10⁶ bytes.
        paper: the paper's figures, from the paper's own data; empty on simulated data.
        curve: its validations during training.
        fingerprint: of its training run and of the data.
    """

    method: str
    dataset: str
    scale: int
    steps: int
    parameters: int
    size_mb: float
    time_ms: float
    psnr: float | None = None
    ssim: float | None = None
    rmse_k: float | None = None
    pictures: int
    train_seconds: float
    paper: dict[Metric, float]
    curve: tuple[Validation, ...]
    hardware: str
    fingerprint: str


class Protocol(Settings):
    """How the rows came about. `notes` are the caveats that every export repeats."""

    table: str
    title: str
    simulated: bool
    profile: str
    seed: int
    metrics: tuple[Metric, ...]
    scoring: str
    data: DataSummary
    notes: tuple[str, ...]
    versions: dict[str, str]
    fingerprint: str


class Results(Settings):
    """A table's rows with their protocol."""

    protocol: Protocol
    rows: tuple[Row, ...]

    def gain(self, row: Row) -> float | None:
        """How far a row is above bicubic in the first metric, if bicubic was scored."""
        metric = self.protocol.metrics[0]
        for other in self.rows:
            if (other.method, other.dataset, other.scale) == ("bicubic", row.dataset, row.scale):
                own, baseline = getattr(row, metric), getattr(other, metric)
                return None if own is None else own - baseline
        return None
