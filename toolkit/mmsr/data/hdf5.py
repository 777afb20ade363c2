"""Writing any of our HDF5 formats: atomic, safe on a full disk, and done only once."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import h5py

from mmsr.outputs.atomic import atomic_path
from mmsr.outputs.claim import claim


@contextmanager
def write_hdf5(path: Path) -> Iterator[h5py.File]:
    """Yield a new file, which appears under `path` only once the block has ended well.

    Raises:
        OutputError: the folder cannot be written, or the disk is full.
    """
    with atomic_path(path) as scratch, _write_errors(scratch):
        file = _create_unbuffered(scratch)
        try:
            yield file
        except BaseException:
            with suppress(OSError, RuntimeError):
                file.close()
            raise
        file.close()


def claim_dataset(
    path: Path, digest: str, inputs: Iterable[Path], overwrite: bool
) -> AbstractContextManager[bool]:
    """`outputs.claim` for a dataset, whose root attribute `fingerprint` tells its job.

    A dataset may be kept in the folder that it is imported from, without being an input.
    """
    if path.suffix.lower() in (".h5", ".hdf5") or _fingerprint(path):
        inputs = (each for each in inputs if not each.is_dir())
    return claim(path, lambda: _fingerprint(path) == digest, inputs=inputs, overwrite=overwrite)


def _fingerprint(path: Path) -> str | None:
    with suppress(OSError), h5py.File(path, "r", locking=False) as file:
        return file.attrs.get("fingerprint")
    return None


def _create_unbuffered(path: Path) -> h5py.File:
    # HDF5 flushes buffered pixels when a dataset is released, and crashes the process if that
    # fails. Without its buffers, a full disk is an ordinary exception from the write itself.
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(0)
    access.set_cache(0, 1, 0, 1.0)
    access.set_file_locking(False, True)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST)
    return h5py.File(h5py.h5f.create(os.fsencode(path), h5py.h5f.ACC_TRUNC, fapl=access))


@contextmanager
def _write_errors(path: Path) -> Iterator[None]:
    """h5py picks an exception's class by the operation, and leaves the cause in its text."""
    try:
        yield
    except (OSError, RuntimeError, ValueError, KeyError) as error:
        failure = re.search(r"(?:write failed|extend file).*errno = (\d+)", str(error), re.DOTALL)
        if not failure:
            raise
        code = int(failure[1])
        raise OSError(code, os.strerror(code), str(path)) from error
