"""The trained weights that come with mmsr. Each has its model card beside it."""

from pathlib import Path

from mmsr.errors import InputError

SCALES = {"mmsr-thermal": (2, 4, 8), "mmsr-spectral": (4, 8)}
NAMES = tuple(SCALES)
LARGEST_SCALE = 16


def nearest_scale(name: str, scale: int) -> int:
    """The trained scale that serves another: the next larger, or the largest."""
    if scale > LARGEST_SCALE:
        raise InputError(
            f"--scale {scale}: is more than the shipped models give. Pass 2 to {LARGEST_SCALE}, "
            "or --model bicubic."
        )
    return next((each for each in SCALES[name] if each >= scale), SCALES[name][-1])


def shipped_weights(name: str, scale: int) -> Path:
    """The weights file of a shipped model. Raises `InputError`."""
    if name not in NAMES:
        raise InputError(
            f"{name}: comes with no weights. Choose {' or '.join(NAMES)}, or train it with "
            "`mmsr train` and give its weights.safetensors."
        )
    if scale not in SCALES[name]:
        *most, last = (f"×{each}" for each in SCALES[name])
        raise InputError(
            f"{name}: comes at {', '.join(most)} and {last}, not ×{scale}. Choose one with --scale."
        )
    return Path(__file__).with_name(f"{name}-x{scale}.safetensors")
