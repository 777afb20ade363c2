"""Importing a network that lives outside mmsr. This runs its code, so only recipes lead here."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from mmsr.errors import InputError
from mmsr.models.descriptor import descriptor_of
from mmsr.models.registry import Blueprint
from mmsr.outputs.fingerprint import files_fingerprint
from mmsr.settings import read_yaml

if TYPE_CHECKING:
    from torch import Tensor, nn


def register_own(architecture: str, recipe: Path) -> str:
    """Import and register `file.py:Class`, relative to `recipe`, or `package.module:Class`.

    Returns the name under which blueprints find it. That ends in a digest of its source, so that
    fingerprints and weights files tell one version from the next. Other names come back as they
    are.

    Raises:
        InputError: the module cannot be imported, or holds no such `nn.Module`.
    """
    place, colon, name = architecture.rpartition(":")
    if not colon:
        return architecture
    from mmsr.models.architectures import ARCHITECTURES

    if architecture in ARCHITECTURES:
        return architecture
    name = name.partition("@")[0]  # as copied from a weights file
    try:
        module, digest = (
            _import_file(recipe.parent / place) if place.endswith(".py") else _import_module(place)
        )
    except Exception as error:  # Someone's own code can raise anything.
        raise InputError(
            f"{recipe}: `{place}` cannot be imported ({type(error).__name__}: {error}). Mend it, "
            "or name a .py file beside the recipe or a module that is installed."
        ) from error
    registered = f"{place}:{name}@{digest}"
    ARCHITECTURES[registered] = _network_class(module, name, recipe)
    return registered


def recipe_network(recipe: Path) -> tuple[Blueprint, bool]:
    """The network that a recipe file names, registered, and whether it must be trained."""
    content = read_yaml(recipe)
    if not isinstance(content, dict) or not content.keys() & {"architecture", "like"}:
        raise InputError(f"{recipe}: names no `architecture`. Give the recipe that was trained.")
    own = {"arguments": content.get("arguments", {})}
    own["architecture"] = register_own(str(content.get("architecture", "")), recipe)
    return Blueprint.parse(own, str(recipe)), bool(content.get("profiles") or "like" in content)


def _network_class(module: ModuleType, name: str, recipe: Path) -> Callable[..., nn.Module]:
    found = getattr(module, name, None)
    from torch import nn

    if not (inspect.isclass(found) and issubclass(found, nn.Module)):
        raise InputError(
            f"{recipe}: {module.__file__} has no `torch.nn.Module` class named `{name}`. "
            "Check the name after the colon."
        )
    if (taken := inspect.getfullargspec(inspect.unwrap(found.forward))).varargs or taken.args[2:]:
        return found

    def forward(self: nn.Module, low: Tensor, guide: Tensor | None = None) -> Tensor:
        return found.forward(self, low)

    unguided = replace(descriptor_of(found), guide_channels=0)
    return type(name, (found,), {"forward": forward, "descriptor": unguided})


def _import_file(path: Path) -> tuple[ModuleType, str]:
    """From the source itself: cached bytecode can miss an edit made within the same second."""
    source, digest = path.read_bytes(), files_fingerprint([path])
    module = ModuleType(f"mmsr_own_{digest}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    exec(compile(source, module.__file__, "exec"), vars(module))
    return module, digest


@cache  # Python imports a module once, and the digest must describe the code that runs.
def _import_module(name: str) -> tuple[ModuleType, str]:
    """The digest covers the whole top-level package, where the network's layers may be too."""
    module = importlib.import_module(name)
    top = sys.modules[name.partition(".")[0]]
    files = [file for folder in getattr(top, "__path__", ()) for file in Path(folder).rglob("*.py")]
    return module, files_fingerprint(sorted(files) or [Path(inspect.getfile(module))])
