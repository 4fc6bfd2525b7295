"""How an experiment is run: its size, its seeds, and where its jobs go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from bagpilot.errors import BagpilotError
from bagpilot.parallel import Progress, run_all, silent
from bagpilot.threads import serial_blas

T = TypeVar("T")
MAX_RUNS = 10_000
MAX_TESTS = 10_000


@dataclass(frozen=True)
class Bench:
    """`runs` and `tests` replace the experiment's own numbers."""

    quick: bool = False
    seed: int = 0
    runs: int | None = None
    tests: int | None = None
    workers: int | None = None
    scheduler: str | None = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        for name, most in (("runs", MAX_RUNS), ("tests", MAX_TESTS)):
            if (given := getattr(self, name)) is not None and not 1 <= given <= most:
                raise BagpilotError(f"{name} must be from 1 to {most}, not {given}")
        if self.seed < 0:
            raise BagpilotError("the seed must be at least 0")

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def seeds(self, full: int, quick: int) -> range:
        """One for each independent run. Two values of `seed` share none."""
        first = self.seed * MAX_RUNS
        return range(first, first + (self.runs or self.size(full, quick)))

    def test_count(self, full: int, quick: int) -> int:
        return self.tests or self.size(full, quick)

    def map(
        self, what: str, function: Callable[..., T], jobs: Sequence[tuple[Any, ...]]
    ) -> list[T]:
        """`function(*job)` for each job. A job holds its seed."""
        results: list[T] = []
        self.progress(what, 0, len(jobs))
        serial_jobs = [(function, *job) for job in jobs]
        for result in run_all(_serially, serial_jobs, self.workers, self.scheduler):
            results.append(result)
            self.progress(what, len(results), len(jobs))
        return results


def _serially(function: Callable[..., T], *arguments: Any) -> T:
    """BLAS's threads would make sums depend on how many workers share the cores."""
    with serial_blas():
        return function(*arguments)
