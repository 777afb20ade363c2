"""The device and the precision that a run uses."""

from typing import Any

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins import MixedPrecision, Precision

from mmsr.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    """`cpu`, `cuda`, or for `auto` the GPU if there is one. Raises `InputError`."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name not in ("cpu", "cuda") or (name == "cuda" and not torch.cuda.is_available()):
        raise InputError(
            f"{name}: torch finds no such device. Use --device cpu, or install torch for CUDA."
        )
    return torch.device(name)


def describe(device: torch.device) -> str:
    """The hardware, for the record of a result."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU ({torch.backends.cpu.get_cpu_capability()}), {torch.get_num_threads()} thread(s)"


def start_fabric(device: torch.device, mixed_precision: bool) -> Fabric:
    """Fabric on one device, in bfloat16 if that is wanted and the hardware computes in it."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    mixed = mixed_precision and native
    precision = _Autocast("bf16-mixed", device.type) if mixed else Precision()
    return Fabric(accelerator=device.type, devices=1, plugins=precision)


class _Autocast(MixedPrecision):
    """Fabric's own would round the inputs to bfloat16, which keeps 8 of a sensor's 16 bits."""

    def convert_input(self, data: Any) -> Any:
        return data
