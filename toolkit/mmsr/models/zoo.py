"""Single-image networks from spandrel, which the extra `zoo` installs.

Add only architectures whose licence allows any use: SwinIR and SPAN are Apache-2.0, and HAT is MIT.
"""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from mmsr.errors import MissingDependencyError
from mmsr.models.adapter import adapted
from mmsr.models.blocks import zeroed
from mmsr.models.descriptor import Descriptor, Memory, channels_last
from mmsr.models.thermal.single_image import GREY_LEVELS


@dataclass(frozen=True)
class ZooNetwork:
    """The constructor of one of spandrel's classes, which is imported only when it is called.

    `arguments` are the defaults that make it the authors' network, with one channel. With
    `grey_levels`, the standardised input is multiplied up to the contrast of an 8-bit photograph.
    """

    name: str
    descriptor: Descriptor
    arguments: Mapping[str, Any]
    grey_levels: bool = False

    def __call__(self, scale: int, **arguments: Any) -> nn.Module:
        """With `bicubic_skip`, it starts as bicubic. Raises `MissingDependencyError`."""
        original = _in_grey_levels(self._imported()) if self.grey_levels else self._imported()
        network = adapted(original, self.descriptor)(scale, **{**self.arguments, **arguments})
        if arguments.get("bicubic_skip"):
            zeroed([layer for layer in network.modules() if isinstance(layer, nn.Conv2d)][-1])
        return network

    def _imported(self) -> type[nn.Module]:
        try:
            return getattr(
                importlib.import_module(f"spandrel.architectures.{self.name}"), self.name
            )
        except ModuleNotFoundError as error:
            raise MissingDependencyError(
                f"{self.name} needs the extra `zoo`: pip install spandrel"
            ) from error
        except (ImportError, OSError, RuntimeError) as error:
            raise MissingDependencyError(
                f"{self.name} needs spandrel, which fails to import ({error}). Install a torch and "
                "a torchvision that match: pip install --force-reinstall torch torchvision"
            ) from error


def _in_grey_levels(network: type[nn.Module]) -> type[nn.Module]:
    def forward(self: nn.Module, low: Tensor) -> Tensor:
        return network.forward(self, GREY_LEVELS * low)

    return type(network.__name__, (network,), {"forward": forward})


def _fold_span(network: nn.Module) -> None:
    """SPAN trains four convolutions in place of each one, and would merge them at every call."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if merge := getattr(child, "update_params", None):
                merge()
                setattr(parent, name, child.get_submodule("eval_conv"))
    channels_last(network)


def _unguided(memory: Memory, **facts: Any) -> Descriptor:
    facts |= {"exports": False, "wiring": {"bicubic_skip": False}}
    return Descriptor("thermal", guide_channels=0, memory=memory, **facts)


ZOO = {
    "hat": ZooNetwork(
        "HAT",
        _unguided(Memory(60_000, 800), scales=(2, 3, 4, 8)),
        {
            "in_chans": 1,
            "embed_dim": 180,
            "depths": [6] * 6,
            "num_heads": [6] * 6,
            "window_size": 16,
            "size_multiple": 16,
            "mlp_ratio": 2,
        },
    ),
    "span": ZooNetwork(
        "SPAN",
        _unguided(Memory(6000, 20), faster=_fold_span),
        {"num_in_ch": 1, "num_out_ch": 1, "norm": False},
        # Its own scaling needs RGB. Without any, each block's attention is nearly 0 at the start.
        grey_levels=True,
    ),
    "swinir": ZooNetwork(
        "SwinIR",
        _unguided(Memory(12_000, 20)),
        {
            "in_chans": 1,
            "embed_dim": 60,
            "window_size": 8,
            "size_multiple": 8,  # Its own padding fails on images smaller than a window.
            "mlp_ratio": 2,
            "upsampler": "pixelshuffledirect",
        },
    ),
}
