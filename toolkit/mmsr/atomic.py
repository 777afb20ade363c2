"""Writes that leave the old file or the new one, never half of either."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mmsr.errors import OutputError


@contextmanager
def atomic_path(path: Path, *, sync: bool = True) -> Iterator[Path]:
    """Yield a hidden scratch path that replaces `path` if the block ends without an error.

    `sync=False` skips the flush to disk: safe against a killed process, not against a power cut.

    Raises:
        OutputError: the folder cannot be written, or the disk is full.
    """
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
        yield scratch
        if sync:
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise OutputError(
            f"{path}: cannot be written ({cause}). Choose a writable folder with free space."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(path: Path, content: bytes, *, sync: bool = True) -> None:
    """Write a whole file atomically, creating its folder."""
    with atomic_path(path, sync=sync) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write a whole UTF-8 file atomically, creating its folder."""
    write_bytes(path, text.encode())


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Raise `OutputError` if `path` exists and may not be replaced."""
    if path.exists() and not overwrite:
        raise OutputError(f"{path}: already exists. Choose another name, or pass --overwrite.")
