"""The clock that paces a robot, and the one that stamps its commands. No ROS."""

import math
from collections.abc import Callable, Sequence

from bagpilot.task.safety import command_timeout
from bagpilot.task.task import Task

_WINDOW_SECONDS = 2.0  # over which the stamps' pace is measured
_SAME_PACE = 0.15
_SAME_CLOCK_NS = 250_000_000  # half of diff_drive_controller's time-out


class RobotClock:
    """The steady clock, or with `use_sim_time` the simulator's. `now` is always steady."""

    def __init__(self, task: Task, sim_clock: Callable[[], float] | None) -> None:
        self._read, self.simulated = sim_clock, sim_clock is not None
        self._patience = max(command_timeout(task), task.max_age)
        self._time, self._advanced_at = 0.0, -math.inf
        self.jumped_back = False
        self._window: tuple[int, float] | None = None  # its first stamp, and when that came
        self._pace, self._odd_windows = 1.0, 0  # how many in a row had another pace

    @property
    def stale_at(self) -> float:
        """When a simulator's clock will count as standing still, unless it advances."""
        return self._advanced_at + self._patience if self.simulated else math.inf

    def time(self, now: float) -> float:
        if self._read is None:
            return now
        if (time := self._read()) != self._time:
            self.jumped_back |= time < self._time
            self._time, self._advanced_at = time, now
        return time

    def stamped(self, stamp_ns: int, now: float) -> None:
        """Take a reading's stamp, to see how fast the robot's time passes."""
        if self._window is None or not stamp_ns:
            self._window = stamp_ns, now
        elif (seconds := now - self._window[1]) >= _WINDOW_SECONDS:
            self._pace, self._window = (stamp_ns - self._window[0]) / 1e9 / seconds, (stamp_ns, now)
            self._odd_windows = (self._odd_windows + 1) * (abs(self._pace - 1) > _SAME_PACE)

    def problems(self, now: float) -> list[str]:
        if self.simulated:
            return ["use_sim_time is set, but /clock does not advance"] * self._stands_still(now)
        return [self._odd_pace()] if self._odd_windows else []

    def fault(self, now: float) -> str:
        if not self.simulated:  # one late message spoils at most two windows
            return self._odd_pace() if self._odd_windows > 2 else ""
        if self._stands_still(now):
            return f"/clock has stood still for {now - self._advanced_at:.3f} s"
        return "/clock has jumped back" if self.jumped_back else ""

    def _odd_pace(self) -> str:
        return (
            f"the robot's stamps advance at {self._pace:.2f} times real time, which changes the "
            "period: for a simulator, set use_sim_time"
        )

    def _stands_still(self, now: float) -> bool:
        self.time(now)
        return now > self.stale_at


def command_stamp(robot: Sequence[int], others: Sequence[int], own: int) -> int:
    """Now, in nanoseconds, on the clock of whoever takes the command; 0 if that cannot be told.

    `robot` is now by the sensors that its own process publishes, and `others` by the rest. A base
    ignores a stamp that is old, and never times out on one in the future. For 0 it takes its own.
    """
    if robot:
        return min(robot)
    clocks = [*others, own]
    return min(clocks) if max(clocks) - min(clocks) < _SAME_CLOCK_NS else 0
