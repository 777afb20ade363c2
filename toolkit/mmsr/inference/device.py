"""The one choice of a device, and what is known of it."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import torch

from mmsr.errors import InputError


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """`cpu`, `cuda`, `cuda:N`, or for `auto` a GPU if one works. Raises `InputError`."""
    name = str(name)
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not re.fullmatch(r"auto|cuda(:\d+)?", name):
        raise InputError(f"--device {name}: is unknown. Give auto, cpu, cuda or cuda:N.")
    if not torch.cuda.is_available():
        raise InputError(
            f"{name}: torch finds no such device. Use --device cpu, or install torch for CUDA."
        )
    try:
        own = name if ":" in name else f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
        torch.ones(1, device=own).add(1).item()
    except RuntimeError as error:  # such as a GPU that this torch has no kernels for
        cause = f"torch cannot use the GPU ({str(error).splitlines()[0]})"
        if name != "auto":
            raise InputError(
                f"{name}: {cause}. Use --device cpu, or install a torch that supports it."
            ) from error
        warnings.warn(f"{cause}, so the CPU is used.", stacklevel=2)
        return torch.device("cpu")
    return torch.device("cuda" if name == "auto" else name)


def describe(device: torch.device) -> str:
    """The hardware, for the record of a result."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU ({torch.backends.cpu.get_cpu_capability()}), {torch.get_num_threads()} thread(s)"


def memory_limit(device: torch.device | None = None) -> int:
    """A GPU's bytes; else the machine's, or a lower limit of this process or its container."""
    if device and device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    limits = [psutil.virtual_memory().total]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(AttributeError):  # Not every system has these limits.
        kinds = psutil.RLIMIT_DATA, psutil.RLIMIT_AS
        limits += [psutil.Process().rlimit(kind)[0] for kind in kinds]
    return min(limit for limit in limits if limit > 0)


@contextmanager
def within_memory(path: object, remedy: str) -> Iterator[None]:
    """Report a failed allocation as an `InputError`. Torch's is a plain `RuntimeError`."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "allocate" not in str(error):
            raise
        raise InputError(f"{path}: does not fit in memory. {remedy}") from error


@contextmanager
def without_tf32() -> Iterator[None]:
    """Convolve in true float32. A GPU's default, TF32, keeps 11 of a sensor's 16 bits."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        yield
    finally:
        convolutions.fp32_precision = before
