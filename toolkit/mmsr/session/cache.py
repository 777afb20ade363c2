"""Decoded frames that will be read again soon."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


class FrameCache:
    """Keeps what was read from the files that it is told to `hold`, and nothing else."""

    def __init__(self) -> None:
        self._held: dict[Path, Any] = {}

    def hold(self, files: Iterable[Path]) -> None:
        """Keep these files from now on, in place of the earlier ones."""
        self._held = {file: self._held.get(file) for file in files}

    def read(self, file: Path, reader: Callable[[Path], T]) -> T:
        """What `reader` gives for the file. It may be shared; do not write to it."""
        held = self._held
        if (frame := held.get(file)) is None:
            frame = reader(file)
            if file in held:
                held[file] = frame
        return frame
