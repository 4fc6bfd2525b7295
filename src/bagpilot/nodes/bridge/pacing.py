"""When to decide: once a period, and just after a sensor's message if one comes near that time."""

import math

_WINDOW = 0.25  # periods, either side of the time that is due
_PULL = 0.1


class Pacer:
    """Deciding on a message's arrival gives the least latency, and the values that a bag sees.

    The times that are due lie on a grid, so that the mean period is right whatever the sensor's
    rate. The grid is pulled towards the messages, so that it keeps step with a sensor whose clock
    runs a little fast or slow.
    """

    def __init__(self, period: float) -> None:
        self._period, self._window = period, _WINDOW * period
        self._due = self._sensed_at = 0.0
        self._interval = period
        self._fresh = False

    @property
    def deadline(self) -> float:
        """When to decide if no message comes."""
        return self._due + self._window

    def sensed(self, now: float) -> None:
        self._interval += _PULL * (min(now - self._sensed_at, self._period) - self._interval)
        self._sensed_at = now
        self._fresh = now >= self._due - min(self._interval / 2, self._window)

    def tick(self, now: float, at_rest: bool = False) -> bool:
        """Whether to decide now. Between episodes the grid may jump, and so falls in at once."""
        if not self._fresh and now < self.deadline:
            return False
        if now > self.deadline + self._window:
            self._due = now  # after a stall, a rush to catch up would starve the controller
        offset = math.remainder(self._sensed_at - self._due, self._interval)
        self._due += offset if at_rest else _PULL * offset
        self._due += self._period
        self._fresh = False
        return True
