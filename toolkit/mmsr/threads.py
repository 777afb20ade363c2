"""Keeping numpy's threads out of torch's way."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's idle threads spin for a while, on cores that the network is about to need."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield
