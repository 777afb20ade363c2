"""From a camera rig to an aligned dataset, a super-resolution model and a benchmark table."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name == "upscale":
        return import_module("mmsr.inference.arrays").upscale
    if name == "register":
        return import_module("mmsr.registration").register
    raise AttributeError(f"module 'mmsr' has no attribute {name!r}")
