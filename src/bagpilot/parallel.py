"""The one way in which work is spread over processes, here or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, TypeVar

from bagpilot.errors import BagpilotError

T = TypeVar("T")
# Told what is being done, how much of it is done, and of how much.
Progress = Callable[[str, int, int], None]


def silent(what: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def run_all(
    function: Callable[..., T],
    jobs: Iterable[tuple[Any, ...]],
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[T]:
    """Yield `function(*job)` for each job, in order. Without `workers`, every core is used.

    A job must carry its own seed, so that results do not depend on where it runs.
    """
    if workers == 1 and scheduler is None:
        yield from (function(*job) for job in jobs)
        return
    import joblib

    with ExitStack() as stack:
        if scheduler is not None:
            stack.enter_context(_connect(scheduler))
            stack.enter_context(joblib.parallel_config(backend="dask"))
        parallel = joblib.Parallel(n_jobs=workers or -1, return_as="generator")
        yield from parallel(joblib.delayed(function)(*job) for job in jobs)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise BagpilotError("--scheduler needs Dask: install bagpilot's 'cluster' extra") from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise BagpilotError(f"no Dask scheduler answers at {address}: {error}") from None
