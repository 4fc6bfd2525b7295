"""Real-time scheduling for the nodes of a control loop, where the system grants it.

At ordinary priority a busy computer wakes a node late, which adds jitter to the loop and can
outlast its time-outs.
"""

import os
import resource
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PRIORITY = 20  # below ros2_control's loop and the kernel's interrupt threads, which have 50
_MOST_BUSY_MICROSECONDS = 500_000


@contextmanager
def real_time_priority() -> Iterator[None]:
    """For this process's threads, those of DDS too, unless the user has chosen a priority.

    A node that computes without a pause could starve the computer, and so loses it again.
    """
    if not hasattr(os, "SCHED_RR") or os.sched_getscheduler(0) != os.SCHED_OTHER or os.nice(0) > 0:
        yield
        return
    signal.signal(signal.SIGXCPU, lambda *_: _schedule(os.SCHED_OTHER, 0))
    with suppress(ValueError):  # the system has a lower limit already
        hard = resource.getrlimit(resource.RLIMIT_RTTIME)[1]
        resource.setrlimit(resource.RLIMIT_RTTIME, (_MOST_BUSY_MICROSECONDS, hard))
    _schedule(os.SCHED_RR, _PRIORITY)
    try:
        yield
    finally:
        _schedule(os.SCHED_OTHER, 0)


def is_real_time() -> bool:
    return hasattr(os, "SCHED_RR") and os.sched_getscheduler(0) in (os.SCHED_RR, os.SCHED_FIFO)


def _schedule(policy: int, priority: int) -> None:
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):  # it is not permitted, or the thread has ended
            os.sched_setscheduler(int(thread.name), policy, os.sched_param(priority))
