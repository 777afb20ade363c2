"""Which network serves an input."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import nn

from mmsr.errors import InputError
from mmsr.inference.settings import Kind, UpscaleSettings
from mmsr.models import thermal
from mmsr.models.bicubic import Bicubic
from mmsr.models.inference import tuned
from mmsr.models.shipped import NAMES, SCALES, shipped_weights
from mmsr.models.weights import load_weights
from mmsr.outputs.fingerprint import files_fingerprint

DEFAULT_SCALE = 4
_SHIPPED: dict[Kind, str] = {"thermal": "mmsr-thermal", "cube": "mmsr-spectral"}


@dataclass(frozen=True)
class Model:
    """A network ready to run. `kind` and `bands` are None where it takes any."""

    name: str
    architecture: str
    network: nn.Module
    scale: int
    device: torch.device
    kind: Kind | None = None
    bands: int | None = None


class Models:
    """The models that some settings allow, each loaded once. Raises `InputError`."""

    def __init__(self, settings: UpscaleSettings) -> None:
        self._name, self._scale = settings.model, settings.scale
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._loaded: dict[Path, Model] = {}
        self._file = None if self._name in (None, "bicubic", *NAMES) else Path(str(self._name))
        if self._file is None:
            if self._name != "bicubic":
                shipped_weights(self._name or "mmsr-thermal", self._scale or DEFAULT_SCALE)
        elif not self._file.is_file():
            raise InputError(
                f"{self._name}: is neither a file nor a shipped model. Choose bicubic, "
                f"{', '.join(NAMES)}, or the weights.safetensors that `mmsr train` writes."
            )
        elif self._scale not in (None, own := self._load(self._file).scale):
            raise InputError(f"{self._name}: enlarges ×{own}, not ×{self._scale}. Drop --scale.")

    @property
    def kind(self) -> Kind | None:
        """What the model that was asked for takes, if that is settled."""
        if self._file:
            return self._load(self._file).kind
        return next((kind for kind, name in _SHIPPED.items() if name == self._name), None)

    @cached_property
    def digest(self) -> str:
        """A fingerprint of every weights file that `choose` may use."""
        shipped = [shipped_weights(name, scale) for name in NAMES for scale in SCALES[name]]
        return files_fingerprint([self._file] if self._file else shipped)

    def choose(self, name: object, kind: Kind, bands: int, guide_scale: float = 0) -> Model:
        """The model for the input `name`, whose guide is `guide_scale` times as large."""
        scale = int(self._scale or (guide_scale if guide_scale in (4, 8) else DEFAULT_SCALE))
        if self._name == "bicubic":
            return Model("bicubic", "bicubic", Bicubic(scale), scale, self._device)
        model = self._load(self._file or shipped_weights(self._name or _SHIPPED[kind], scale))
        if model.kind == "thermal" and bands > 1:
            raise InputError(
                f"{name}: has {bands} bands, and {model.name} takes thermal pictures. "
                "Drop --model: mmsr-spectral takes any number of bands."
            )
        if model.bands not in (None, bands):
            raise InputError(
                f"{name}: has {bands} band(s), and {model.name} takes {model.bands}. "
                "Drop --model: mmsr-spectral takes any number of bands."
            )
        return model

    def _load(self, path: Path) -> Model:
        if path not in self._loaded:
            network, card = load_weights(path)
            bands = card.arguments.get("bands")
            self._loaded[path] = Model(
                str(self._file or card.architecture),
                card.architecture,
                tuned(network).to(self._device),
                card.scale,
                self._device,
                "thermal" if card.normalisation == thermal.NORMALISATION else "cube",
                None if bands is None else int(bands),
            )
        return self._loaded[path]
