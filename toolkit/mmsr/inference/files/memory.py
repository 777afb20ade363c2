"""Refusing an input that would not fit in memory, before any work and not by a crash."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from mmsr.errors import InputError
from mmsr.formats.source import CubeSource
from mmsr.inference.settings import MIN_TILE

_PICTURE_BYTES = 80
"""For each pixel of a thermal picture, which is filled and measured whole."""
_SAMPLE_BYTES = 900
"""For each sample of a cube's tile at ×4, which goes through the network with all its bands."""


def check_memory(source: CubeSource) -> None:
    """Raise `InputError` if even the smallest tiles need more than this process may have."""
    bands, height, width = source.shape
    needed = _SAMPLE_BYTES * bands * min(height, MIN_TILE) * min(width, MIN_TILE)
    remedy = "Save its bands in several files"
    if source.format == "picture":
        needed, remedy = _PICTURE_BYTES * height * width, "Cut it into several pictures"
    if needed > (limit := memory_limit()):
        raise InputError(
            f"{source.path}: needs about {needed / 1e9:.1f} GB of memory, and there are "
            f"{limit / 1e9:.1f}. {remedy}, or use a machine with more."
        )


def memory_limit() -> int:
    """The machine's memory in bytes, or a lower limit of this process or its container."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(AttributeError):  # Not every system has these limits.
        kinds = psutil.RLIMIT_DATA, psutil.RLIMIT_AS
        limits += [psutil.Process().rlimit(kind)[0] for kind in kinds]
    return min(limit for limit in limits if limit > 0)


@contextmanager
def within_memory(path: Path) -> Iterator[None]:
    """Report a failed allocation as an `InputError`. Torch's is a plain `RuntimeError`."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "allocate" not in str(error):
            raise
        raise InputError(
            f"{path}: does not fit in memory. Pass a smaller --tile, such as {MIN_TILE}, or cut it "
            "into files of fewer pixels or bands."
        ) from error
