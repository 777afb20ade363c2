"""The RGB checkpoints that the authors of RCAN, SAN and DRLN publish, folded to one channel."""

import pickle
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from mmsr.errors import InputError

WIRING: dict[str, dict[str, bool]] = {
    "rcan": {"skip": False},
    "san": {"skip": False},
    "drln": {"skip": False, "as_published": True},
}
"""The arguments with which each of our networks is its authors'."""


def load_published(path: Path, architecture: str, network: nn.Module) -> None:
    """Make a network, built with `WIRING`, give the mean of what the RGB one gives for a grey
    picture. Only tensors are read: no pickled code is run.

    Weights of a smaller scale repeat their last doubling. At ×3 the upsampler starts afresh.

    Raises:
        InputError: the file is no checkpoint of this network.
    """
    theirs, renamed, tensors = _read(path), _RENAMERS[architecture], {}
    for name, own in network.state_dict().items():
        layer, _, part = name.rpartition(".")
        key = f"{renamed(layer, network)}.{part}" if part != "gamma" else part
        while key not in theirs and (earlier := _previous_doubling(key)):
            key = earlier
        tensor = theirs.get(key)
        if tensor is not None and name == "head.weight":
            tensor = tensor.sum(1, keepdim=True)
        elif tensor is not None and layer == "output":
            tensor = tensor.mean(0, keepdim=True)
        if tensor is not None and tensor.shape == own.shape:
            tensors[name] = tensor
        elif not layer.startswith("upsampler"):
            raise InputError(
                f"{path}: has no `{key}` that fits this {architecture}. Give its authors' "
                "checkpoint, with a recipe of the same size."
            )
    network.load_state_dict(tensors, strict=False)


def _read(path: Path) -> dict[str, Tensor]:
    try:
        content = torch.load(path, "cpu", weights_only=True)
    except (OSError, EOFError, KeyError, RuntimeError, pickle.PickleError, zipfile.error) as error:
        raise InputError(
            f"{path}: is missing, damaged, or holds more than tensors. Give a file saved with "
            "torch.save(network.state_dict(), …), or the weights that `mmsr train` writes."
        ) from error
    items = content.items() if isinstance(content, dict) else ()
    return {
        re.sub(r"^(module\.|model\.)+", "", str(key)): value
        for key, value in items
        if isinstance(value, Tensor)
    }


def _previous_doubling(key: str) -> str | None:
    if not (found := re.fullmatch(r"(tail\.0|upsample\.up\.body)\.(\d+)\.(\w+)", key)):
        return None
    index = int(found[2]) - (2 if found[1] == "tail.0" else 3)
    return f"{found[1]}.{index}.{found[3]}" if index >= 0 else None


def _substituted(layer: str, *rules: tuple[str, str]) -> str:
    for pattern, replacement in rules:
        layer = re.sub(pattern, replacement, layer)
    return layer


_ENDS = (("^head", "head.0"), ("^upsampler", "tail.0"), ("^output", "tail.1"))


def _rcan(layer: str, network: nn.Module) -> str:
    return _substituted(layer, *_ENDS, ("branch", "body"), ("gate", "conv_du"))


def _san(layer: str, network: nn.Module) -> str:
    return _substituted(
        layer,
        *_ENDS,
        (r"^body\.groups", "RG"),
        (r"branch\.(\d+)\.branch", r"rcab.\1.conv_first"),
        (r"branch\.\d+\.gate", "soca.conv_du"),
        (r"branch\.\d+$", "conv_last"),
        (r"^body\.non_local", "non_local.non_local"),
        ("query$", "theta"),
        ("key$", "phi.0"),
        ("value$", "g.0"),
        ("output$", "W"),
    )


def _drln(layer: str, network: nn.Module) -> str:
    """The authors number modules, blocks and levels from 1, and modules across cascades."""
    if not (found := re.fullmatch(r"body\.(\d+)\.(dense|merges)\.(\d+)(.*)", layer)):
        return _substituted(layer, ("^upsampler", "upsample.up.body"), ("^output", "tail"))
    before = list(network.get_submodule("body").children())[: int(found[1])]
    number = sum(len(list(each.get_submodule("dense").children())) for each in before)
    number += int(found[3]) + 1
    if found[2] == "merges":
        return f"c{number}.body.0"
    return f"b{number}" + _substituted(
        re.sub(r"(?<=s\.)\d", lambda index: str(int(index[0]) + 1), found[4]),
        (r"blocks\.(\d)\.branch", r"r\1.body"),
        ("compress", "g.body.0"),
        (r"attention\.levels\.(\d)", r"ca.c\1.body.0"),
        (r"attention\.gate", "ca.c4.body.0"),
    )


_RENAMERS: dict[str, Callable[[str, nn.Module], str]] = {"rcan": _rcan, "san": _san, "drln": _drln}
