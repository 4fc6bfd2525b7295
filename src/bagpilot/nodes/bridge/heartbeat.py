"""How bridge and watchdog watch each other: `heartbeat` one way, `guard` the other. No ROS."""

import math
import zlib
from collections.abc import Sequence

from bagpilot.errors import BagpilotError
from bagpilot.samples.vectors import VectorReader
from bagpilot.task.safety import command_timeout
from bagpilot.task.task import Task

# `arming` counts the times that a bridge has been armed, and is 0 while it is disarmed.
HEARTBEAT_FIELDS = ("run", "arming")
GUARD_FIELDS = ("run", "arming", "stopped", "listeners", "age", "fingerprint")
_SLOWEST_BEAT_SECONDS = 0.1
_GUARD_SECONDS = 0.5  # at least, before a silent watchdog counts as gone


def read_vector(reader: VectorReader, message: bytes, names: tuple[str, ...]) -> tuple[float, ...]:
    """The values; or none, if something else is published on the topic."""
    try:
        values = reader.values(message)
    except BagpilotError:
        return ()
    return values if reader.names == names else ()


def fingerprint(task: Task, outputs: Sequence[object]) -> int:
    """Equal for two nodes that would send the same `stop` after the same time."""
    return zlib.crc32(repr((outputs, task.stop, command_timeout(task))).encode())


class WatchdogLink:
    """The bridge's side. Times are on the steady clock."""

    def __init__(self, task: Task) -> None:
        self.fingerprint = 0  # the bridge's own
        self._timeout = command_timeout(task)
        self._interval = min(task.period / 2, _SLOWEST_BEAT_SECONDS)
        self._arming = self._armings = 0
        self._sent_at = self._heard_at = -math.inf
        self._guard = dict.fromkeys(GUARD_FIELDS, 0.0)

    @property
    def guarded(self) -> bool:
        """Whether the watchdog knows that we are armed. No command may leave before."""
        return self._guard["arming"] == self._arming > 0

    @property
    def beat_due(self) -> float:
        return self._sent_at + self._interval

    def engage(self) -> None:
        self._arming = self._armings = self._armings + 1

    def release(self) -> None:
        self._arming = 0

    def beat(self, now: float) -> int:
        """Note that a heartbeat leaves, and give its `arming`."""
        self._sent_at = now
        return self._arming

    def heard(self, guard: Sequence[float], now: float) -> None:
        self._guard, self._heard_at = dict(zip(GUARD_FIELDS, guard, strict=True)), now

    def fault(self, now: float) -> str:
        """Why an armed bridge must stop, if it must."""
        if (stall := now - self._sent_at) > self._timeout:
            return f"the bridge stalled for {stall:.3f} s; command.timeout is {self._timeout:g} s"
        if self.guarded and self._guard["stopped"]:
            return "the watchdog has stopped the robot"
        return "the watchdog is silent" if self._silent(now) else ""

    def age(self, now: float) -> float:
        """For how many seconds the watchdog has run; infinite if there is none to wait for."""
        return math.inf if self._silent(now) else self._guard["age"]

    def problems(self, now: float, listeners: int) -> list[str]:
        """Whoever hears our commands must hear the watchdog: any of them may be the robot."""
        if self._silent(now):
            return ["no watchdog answers: run the watchdog node with the same task and namespace"]
        if self._guard["fingerprint"] != self.fingerprint:
            return ["the watchdog has another command or time-out: give it the same task and set"]
        if (reached := int(self._guard["listeners"])) < listeners:
            return [f"the watchdog reaches only {reached} of the command's {listeners} subscribers"]
        return []

    def _silent(self, now: float) -> bool:
        return now - self._heard_at > max(self._timeout, _GUARD_SECONDS)
