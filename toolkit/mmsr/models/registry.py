"""Architectures by name. A new one is a file in `thermal/` or `spectral/`, and a line here."""

import inspect
import warnings
from collections.abc import Callable

import pydantic
from torch import nn

from mmsr.errors import InputError
from mmsr.models.bicubic import Bicubic
from mmsr.models.descriptor import Descriptor, descriptor_of
from mmsr.models.spectral.fcnn3d import Fcnn3d
from mmsr.models.spectral.gdrrn import Gdrrn
from mmsr.models.spectral.hsisr import Hsisr
from mmsr.models.spectral.mcnet import McNet
from mmsr.models.spectral.mmsr_spectral import MmsrSpectral
from mmsr.models.spectral.sspsr import Sspsr
from mmsr.models.thermal.cgsr import Cgsr
from mmsr.models.thermal.drln import Drln
from mmsr.models.thermal.flmfrn import FlMfrn
from mmsr.models.thermal.mmsr_thermal import MmsrThermal
from mmsr.models.thermal.mmsr_thermal_2 import MmsrThermal2
from mmsr.models.thermal.rcan import Rcan
from mmsr.models.thermal.san import San
from mmsr.settings import Settings

ARCHITECTURES: dict[str, Callable[..., nn.Module]] = {
    "3dfcnn": Fcnn3d,
    "bicubic": Bicubic,
    "cgsr": Cgsr,
    "drln": Drln,
    "fl-mfrn": FlMfrn,
    "gdrrn": Gdrrn,
    "hsisr": Hsisr,
    "mcnet": McNet,
    "mmsr-spectral": MmsrSpectral,
    "mmsr-thermal": MmsrThermal,
    "mmsr-thermal-2": MmsrThermal2,
    "rcan": Rcan,
    "san": San,
    "sspsr": Sspsr,
}


class Blueprint(Settings):
    """An architecture and the keyword arguments of its constructor, apart from the scale."""

    architecture: str
    arguments: dict[str, bool | int | float | str] = pydantic.Field(default_factory=dict)

    @property
    def descriptor(self) -> Descriptor:
        """What the architecture states about itself."""
        return descriptor_of(ARCHITECTURES.get(self.architecture))

    def with_bands(self, bands: int) -> "Blueprint":
        """With the data's band count among the arguments, if the architecture takes one."""
        constructor = ARCHITECTURES.get(self.architecture)
        if constructor is None or "bands" not in inspect.signature(constructor).parameters:
            return self
        return self.model_copy(update={"arguments": self.arguments | {"bands": bands}})

    def build(self, scale: int, source: object) -> nn.Module:
        """A new network. Raises `InputError`, naming `source`, where the blueprint is from.

        It imports nothing, since a blueprint may come from a stranger's weights file.
        """
        if self.architecture not in ARCHITECTURES and ":" in self.architecture:
            raise InputError(
                f"{source}: needs the code of `{self.architecture}`, which only a recipe may "
                "import. If you trust it, pass its recipe with --recipe (in Python, `recipe=` or "
                "`load_recipe`), with the source unchanged."
            )
        if self.architecture not in ARCHITECTURES:
            raise InputError(
                f"{source}: the architecture `{self.architecture}` is unknown. "
                f"Choose among {', '.join(name for name in ARCHITECTURES if ':' not in name)}."
            )
        if (scales := self.descriptor.scales) and scale not in scales:
            raise InputError(
                f"{source}: cannot be built at ×{scale}. "
                f"Choose a --scale among {', '.join(map(str, scales))}."
            )
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("error", "Initializing zero-element")
                return ARCHITECTURES[self.architecture](scale=scale, **self.arguments)
        except Exception as error:  # Someone's own code can raise anything.
            cause = "a layer has no channels" if isinstance(error, UserWarning) else error
            raise InputError(
                f"{source}: cannot be built from {self.arguments} ({cause}). "
                "Change the scale or the arguments."
            ) from error


def count_parameters(network: nn.Module) -> int:
    """The number of learned values."""
    return sum(parameter.numel() for parameter in network.parameters())
