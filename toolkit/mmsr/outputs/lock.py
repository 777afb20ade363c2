"""One command at a time on an output."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from mmsr.errors import OutputError
from mmsr.outputs.fingerprint import fingerprint


@contextmanager
def locked(path: Path, shown: Path | None = None) -> Iterator[None]:
    """Hold a hidden lock beside `path`. The system frees it if the process is killed.

    Where no lock can be made, as in a read-only folder, the block runs without: a finished output
    can still be read there, and a write gives its own error.

    Raises:
        OutputError: another command holds it. The message names `shown`, by default `path`.
    """
    place = path.resolve()
    file = place.parent / f".{place.name[:50]}.{fingerprint(place.name)[:8]}.lock"
    with ExitStack() as held:
        try:
            for folder in reversed([each for each in file.parents if not each.exists()]):
                folder.mkdir(exist_ok=True)
                held.callback(_remove_if_empty, folder)
            held.enter_context(FileLock(file, blocking=False))
            held.callback(_remove, file)
        except Timeout:
            raise OutputError(
                f"{shown or path}: is being written by another command. Wait for it to end, or "
                "choose another name."
            ) from None
        except OSError:
            pass
        yield


def _remove(file: Path) -> None:
    """While it is still held, so that nobody locks a file that is about to go."""
    with suppress(OSError):
        file.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
