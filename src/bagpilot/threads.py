"""Spreads blocks of NumPy work over the cores, with results that do not depend on their number."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")


@cache
def _blas() -> tuple[Any, int]:
    """The BLAS libraries, and as many threads as they were allowed (by OMP_NUM_THREADS, say)."""
    libraries = ThreadpoolController().select(user_api="blas")
    return libraries, max((library["num_threads"] for library in libraries.info()), default=1)


def serial_blas() -> AbstractContextManager[Any]:
    """Products on blocks are too small for BLAS's own threads, which would also reorder sums."""
    limit: AbstractContextManager[Any] = _blas()[0].limit(limits=1)
    return limit


def thread_map(function: Callable[[T], R], items: Iterable[T], worthwhile: bool) -> Iterator[R]:
    """`map`, in order, on every core if that is `worthwhile`. Use it inside `serial_blas`."""
    if _blas()[1] == 1 or not worthwhile:
        return map(function, items)
    return _pool(os.getpid()).map(function, items)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Kept, since starting threads costs as much as a small iteration. A fork needs its own."""
    return ThreadPoolExecutor(_blas()[1])
