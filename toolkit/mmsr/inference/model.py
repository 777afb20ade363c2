"""Which network serves an input."""

from functools import cached_property
from pathlib import Path

from mmsr.errors import InputError
from mmsr.inference.device import choose_device
from mmsr.inference.settings import UpscaleSettings
from mmsr.inference.upscaler import Rescaled, Upscaler
from mmsr.models.descriptor import Kind, descriptor_of
from mmsr.models.inference import tuned
from mmsr.models.own import recipe_network
from mmsr.models.registry import Blueprint
from mmsr.models.shipped import NAMES, SCALES, nearest_scale, shipped_weights
from mmsr.models.weights import load_weights
from mmsr.outputs.fingerprint import files_fingerprint, fingerprint

DEFAULT_SCALE = 4
_SHIPPED: dict[Kind, str] = {"thermal": "mmsr-thermal", "cube": "mmsr-spectral"}


class Models:
    """The `Upscaler`s that some settings allow, each loaded once. Raises `InputError`.

    Attributes:
        kind: what the model that was asked for takes, if that is settled.
    """

    def __init__(self, settings: UpscaleSettings) -> None:
        name, recipe = str(settings.model or ""), settings.recipe
        self._name, self._device = name or str(recipe or ""), choose_device(settings.device)
        self._loaded: dict[object, Upscaler] = {}
        self._file = None if name in ("", "bicubic", *NAMES) else Path(name)
        self._weightless = Blueprint(architecture=name) if name == "bicubic" else None
        self.kind = next((kind for kind, own in _SHIPPED.items() if own == name), None)
        if recipe:
            blueprint, learns = recipe_network(Path(recipe))
            if not self._file and (name or learns):
                raise InputError(
                    f"{recipe}: names a network, and holds no weights. Give as the model the "
                    f"weights.safetensors that `mmsr train {recipe}` writes."
                )
            self._weightless = None if self._file else blueprint
        if self._file and not self._file.is_file():
            raise InputError(
                f"{name}: is neither a file nor a shipped model. Choose bicubic, "
                f"{', '.join(NAMES)}, or the weights.safetensors that `mmsr train` writes."
            )
        if self._file or self.kind:
            self.kind = self.load(self.kind, settings.scale).kind
        elif not self._weightless:
            nearest_scale(_SHIPPED["thermal"], settings.scale or DEFAULT_SCALE)

    @property
    def fixes_scale(self) -> bool:
        """Whether the model is a weights file, which has one scale."""
        return self._file is not None

    @cached_property
    def digest(self) -> str:
        """A fingerprint of every network that `choose` may use."""
        if self._weightless:
            return fingerprint(self._weightless.model_dump())
        shipped = [shipped_weights(name, scale) for name in NAMES for scale in SCALES[name]]
        return files_fingerprint([self._file] if self._file else shipped)

    def choose(
        self, name: object, kind: Kind, bands: int, scale: int | None, guide_scale: float = 0
    ) -> Upscaler:
        """The model for the input `name`, whose guide is `guide_scale` times as large."""
        if not (scale or self._file) and guide_scale in (4, 8):
            scale = int(guide_scale)
        model = self.load(kind, scale, bands)
        if (taken := 1 if model.kind == "thermal" else model.bands) not in (None, bands):
            wanted = "thermal pictures" if model.kind == "thermal" else taken
            raise InputError(
                f"{name}: has {bands} band(s), and {model.name} takes {wanted}. "
                "Drop --model: mmsr-spectral takes any number of bands."
            )
        return model

    def load(self, kind: Kind | None, scale: int | None, bands: int = 1) -> Upscaler:
        """The model for a kind of input, at `scale` or its own default."""
        name = self._name or _SHIPPED[kind or "thermal"]
        wanted = int(scale or DEFAULT_SCALE)
        key = self._file or (name, wanted, self._weightless and (kind, bands))
        if key not in self._loaded:
            self._loaded[key] = self._load(name, kind, wanted, bands)
        if scale not in (None, own := self._loaded[key].scale):
            raise InputError(f"{name}: enlarges ×{own}, not ×{scale}. Drop --scale.")
        return self._loaded[key]

    def _load(self, name: str, kind: Kind | None, scale: int, bands: int) -> Upscaler:
        if self._weightless:
            network = tuned(self._weightless.with_bands(bands).build(scale, name))
            facts = descriptor_of(network)
            kind = None if facts.equivariant else facts.kind or kind
            return Upscaler(network.to(self._device), scale, self._device, kind, name, name)
        path = self._file or shipped_weights(name, nearest_scale(name, scale))
        network, card = load_weights(path)
        network, scale = tuned(network).to(self._device), card.scale if self._file else scale
        if scale != card.scale:
            network = Rescaled(network, card.scale, scale)
        maker, taken = card.architecture if self._file else name, card.arguments.get("bands")
        taken = None if taken is None else int(taken)
        return Upscaler(network, scale, self._device, card.kind, name, maker, taken, path)
