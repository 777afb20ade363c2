"""Writes that leave the old file or the new one, never half of either."""

import errno
import itertools
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mmsr.errors import OutputError

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_path(path: Path, *, sync: bool = True) -> Iterator[Path]:
    """Yield a hidden scratch path that replaces `path` if the block ends without an error.

    `sync=False` skips the flush to disk: safe against a killed process, not against a power cut.

    An error that the block meets on another file, such as an input, passes through unchanged.

    Raises:
        OutputError: the folder cannot be written, or the disk is full.
    """
    with _writing(path):
        if path.is_dir():
            raise OutputError(f"{path}: is a folder. Give the name of a file.")
        scratch = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.part")
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
    try:
        try:
            yield scratch
        except OSError as error:
            if error.errno in _NO_SPACE or str(error.filename) == str(scratch):
                raise _unwritable(path, error) from error
            raise
        with _writing(path):
            if sync:
                with scratch.open("rb+") as file:
                    os.fsync(file.fileno())
            scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(path: Path, content: bytes, *, sync: bool = True) -> None:
    """Write a whole file atomically, creating its folder."""
    with atomic_path(path, sync=sync) as scratch, _writing(path):
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write a whole UTF-8 file atomically, creating its folder."""
    write_bytes(path, text.encode())


def back_up(path: Path) -> Path | None:
    """Copy a file, if there is one, to the first free name of `NAME.bak`, `NAME.bak1`…"""
    if not path.is_file():
        return None
    names = (path.with_name(f"{path.name}.bak{number or ''}") for number in itertools.count())
    backup = next(name for name in names if not name.exists())
    write_bytes(backup, path.read_bytes())
    return backup


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Raise `OutputError` if `path` exists and may not be replaced."""
    if path.exists() and not overwrite:
        raise OutputError(f"{path}: already exists. Choose another name, or pass --overwrite.")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unwritable(path, error) from error


def _unwritable(path: Path, error: OSError) -> OutputError:
    # `mkdir` says "File exists" of a file that stands where a folder is needed.
    code = errno.ENOTDIR if error.errno == errno.EEXIST else error.errno
    cause = os.strerror(code) if code else str(error)
    return OutputError(
        f"{path}: cannot be written ({cause}). Choose a writable folder with free space."
    )
