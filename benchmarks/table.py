"""How a speed benchmark hands its result to `speed.py`, which gathers them into one table."""

import json
import resource
import time
from collections.abc import Callable
from statistics import median

PREFIX = "row: "


def row(case: str, ours: str, against: str, ratio: float, target: str = "") -> None:
    """Print one row. `ours` and `against` carry their units; memory is this process's peak."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        PREFIX + json.dumps([case, ours, against, f"{ratio:.4g}", target, f"{peak:.0f}"]),
        flush=True,
    )


def seconds(work: Callable[[], object], budget: float = 1.0) -> float:
    """The median time on the clock, over as many runs as fit in the budget."""
    times: list[float] = []
    while sum(times) < budget:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times)
