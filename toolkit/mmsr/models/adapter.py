"""Gives a class that was written for another framework, such as BasicSR, mmsr's interface.

The result is a subclass, so that the layers keep their names in weights files and `module_rates`.
"""

import inspect
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

from pydantic import PositiveInt
from torch import Tensor, nn

from mmsr.models.bicubic import Bicubic
from mmsr.models.blocks import padded
from mmsr.models.descriptor import Descriptor, descriptor_of
from mmsr.settings import Settings

_SCALE_NAMES = ("scale", "upscale", "upscale_factor", "upscaling_factor", "scale_factor")
"""What constructors call the scale. It is given under the first of these that one takes."""


class Adaptation(Settings):
    """The arguments that the adapter takes for itself, unless the constructor names them.

    Attributes:
        size_multiple: the input is padded until this divides its sides, and the output is cropped.
        as_rgb: each band goes in as a grey RGB image, and the three output channels are averaged.
        bicubic_skip: the bicubic input is added to the output.
    """

    size_multiple: PositiveInt = 1
    as_rgb: bool = False
    bicubic_skip: bool = False


@dataclass(frozen=True)
class _Fitting:
    """Holds `bicubic` outside the network's layers, which its own code may iterate over."""

    adaptation: Adaptation
    scale: int
    bicubic: Bicubic


def adapted(network: type[nn.Module], descriptor: Descriptor | None = None) -> type[nn.Module]:
    """A subclass that is built with `scale=` and is called with `(low, guide)`."""
    taken, guided = _constructor_names(network), _takes_guide(network)
    scale_name = next((name for name in _SCALE_NAMES if name in taken), None)
    scale_name = scale_name or ("scale" if "**" in taken else None)
    if descriptor is None:
        descriptor = descriptor_of(network)
        if "descriptor" not in vars(network):  # A parent cannot vouch for the code added to it.
            descriptor = replace(descriptor, cuda_graphs=False)

    @wraps(network.__init__)  # so that its signature still shows whether it takes `bands`
    def build(self: Any, scale: int, **arguments: Any) -> None:
        ours = (Adaptation.model_fields.keys() - taken) & arguments.keys()
        adaptation = Adaptation.parse({key: arguments.pop(key) for key in ours}, "arguments")
        if scale_name and (stated := arguments.setdefault(scale_name, scale)) != scale:
            raise ValueError(f"`{scale_name}` is {stated} and the scale is {scale}; leave it out")
        network.__init__(self, **arguments)
        if adaptation != Adaptation():
            self._mmsr_fitting = _Fitting(adaptation, scale, Bicubic(scale))

    def forward(self: Any, low: Tensor, *others: Any, **named: Any) -> Tensor:
        if not guided:
            others, named = (), {}
        if not (fitting := self._mmsr_fitting):
            return network.forward(self, low, *others, **named)
        adaptation, scale, (height, width) = fitting.adaptation, fitting.scale, low.shape[2:]
        given = padded(low, adaptation.size_multiple)
        if others and (guide := others[0]) is not None:
            others = (padded(guide, adaptation.size_multiple * scale), *others[1:])
        if adaptation.as_rgb:
            grey = given.flatten(0, 1)[:, None].repeat(1, 3, 1, 1)
            high = network.forward(self, grey, *others, **named)
            high = high.float().mean(1).unflatten(0, low.shape[:2])
        else:
            high = network.forward(self, given, *others, **named)
        # Only the padding is cut off, so an output at the wrong scale still has the wrong size.
        rows = high.shape[2] - (given.shape[2] - height) * scale
        columns = high.shape[3] - (given.shape[3] - width) * scale
        high = high[..., :rows, :columns]
        return high + fitting.bicubic(low) if adaptation.bicubic_skip else high

    members = {
        "__init__": build,
        "forward": forward,
        "descriptor": descriptor if guided else replace(descriptor, guide_channels=0),
        "_mmsr_fitting": None,
    }
    return type(network.__name__, (network,), members)


def is_adapted(network: nn.Module) -> bool:
    """Whether its code is someone else's."""
    return hasattr(network, "_mmsr_fitting")


def _constructor_names(network: type[nn.Module]) -> set[str]:
    """With those of the parents that it may pass `**keywords` on to, and `**` if it takes any."""
    names: set[str] = set()
    for each in network.__mro__[: network.__mro__.index(nn.Module)]:
        if "__init__" in vars(each):
            spec = inspect.getfullargspec(inspect.unwrap(vars(each)["__init__"]))
            names.update(spec.args, spec.kwonlyargs)
            if not spec.varkw:
                break
            names.add("**")
    return names


def _takes_guide(network: type[nn.Module]) -> bool:
    """A second parameter of `forward` is the guide, unless it has a default other than None."""
    spec = inspect.getfullargspec(inspect.unwrap(network.forward))
    defaults = dict(zip(reversed(spec.args), reversed(spec.defaults or ()), strict=False))
    return defaults.get(spec.args[2]) is None if spec.args[2:] else bool(spec.varargs)
