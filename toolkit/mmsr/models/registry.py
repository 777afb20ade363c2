"""From an architecture's name and arguments to a network. Torch is imported only to build one."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import pydantic

from mmsr.errors import InputError, MissingDependencyError
from mmsr.models.descriptor import Descriptor, descriptor_of
from mmsr.settings import Settings

if TYPE_CHECKING:
    from torch import nn

    Argument = Any  # Only the architecture knows which type each of its arguments has.
else:
    Argument = pydantic.JsonValue


class Blueprint(Settings):
    """An architecture and the keyword arguments of its constructor, apart from the scale."""

    architecture: str
    arguments: dict[str, Argument] = pydantic.Field(default_factory=dict)

    @property
    def descriptor(self) -> Descriptor:
        """What the architecture states about itself."""
        return descriptor_of(_known().get(self.architecture))

    def with_bands(self, bands: int) -> Blueprint:
        """With the data's band count among the arguments, if the architecture takes one."""
        constructor = _known().get(self.architecture)
        if constructor is None or "bands" not in inspect.signature(constructor).parameters:
            return self
        return self.model_copy(update={"arguments": self.arguments | {"bands": bands}})

    def build(self, scale: int, source: object) -> nn.Module:
        """A new network. Raises `InputError`, naming `source`, where the blueprint is from.

        It imports no user's code, since a blueprint may come from a stranger's weights file.
        A network of the zoo raises `MissingDependencyError` without that extra.
        """
        if self.architecture not in _known() and ":" in self.architecture:
            if any(name.startswith(self.architecture.partition("@")[0] + "@") for name in _known()):
                raise InputError(
                    f"{source}: was trained with other code than its network has now. Restore the "
                    "code, or train again. If the weights still fit the code, give --recipe a "
                    f"recipe with `architecture: {self.architecture}`."
                )
            raise InputError(
                f"{source}: needs the code of `{self.architecture}`, which only a recipe may "
                "import. If you trust it, pass its recipe with --recipe (in Python, `recipe=` or "
                "`load_recipe`)."
            )
        if self.architecture not in _known():
            raise InputError(
                f"{source}: the architecture `{self.architecture}` is unknown. "
                f"Choose among {', '.join(name for name in _known() if ':' not in name)}."
            )
        if (scales := self.descriptor.scales) and scale not in scales:
            raise InputError(
                f"{source}: cannot be built at ×{scale}. "
                f"Choose a --scale among {', '.join(map(str, scales))}."
            )
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("error", "Initializing zero-element")
                warnings.filterwarnings("ignore", "torch.meshgrid")  # from every Swin transformer
                return _known()[self.architecture](scale=scale, **deepcopy(self.arguments))
        except MissingDependencyError:
            raise
        except Exception as error:  # Someone's own code can raise anything.
            cause = "a layer has no channels" if isinstance(error, UserWarning) else error
            raise InputError(
                f"{source}: cannot be built from {self.arguments} ({cause}). "
                "Change the scale or the arguments."
            ) from error


def count_parameters(network: nn.Module) -> int:
    """The number of learned values."""
    return sum(parameter.numel() for parameter in network.parameters())


def _known() -> dict[str, Callable[..., nn.Module]]:
    from mmsr.models.architectures import ARCHITECTURES
    from mmsr.models.zoo import ZOO

    return {**ARCHITECTURES, **ZOO}
