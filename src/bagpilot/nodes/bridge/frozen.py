"""Notices a driver that goes on publishing its last values under new stamps. No ROS.

A robot at rest, or against a wall, repeats its values too. So readings that stand still count as
frozen only if no robot could have come to rest as they did, or if a strong command should have
moved it since.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import pairwise

from bagpilot.task.settings.signals import SignalSpec
from bagpilot.task.task import Task

_SECONDS, _PERIODS = 0.6, 5  # the default of `frozen_after` is the longer
_HISTORY = 12  # readings
_AT_REST = 0.02  # of the highest rate seen; a filter may never reach zero
_FULL_SPEED = 0.8  # of the step before; what hits a wall makes a shorter last step
_TOGETHER_SECONDS = 0.25
# Shares of the way from `stop` to a bound.
_PUSHING, _STRONG = 0.05, 0.4


def _kind(signal: SignalSpec) -> str:
    field = signal.field or ""
    if field == "velocity" or "twist." in field or "angular_velocity" in field:
        return "rate"
    angle = signal.roll or signal.pitch or signal.yaw
    return "position" if angle or signal.tf or "position" in field else ""


class _Signal:
    def __init__(self, spec: SignalSpec) -> None:
        self.kind, self.joint = _kind(spec), spec.joint
        self.value, self.changed_at = math.nan, -math.inf
        self.steps: deque[float] = deque([0.0] * _HISTORY, _HISTORY)  # up to the last change
        self.peak, self.resolution = 0.0, math.inf

    def read(self, value: float, time: float, repeats: int) -> None:
        if step := value - self.value:
            self.changed_at = time
            self.resolution = min(self.resolution, abs(step))
        self.steps.extend([0.0] * min(repeats, _HISTORY) + [step if math.isfinite(step) else 0.0])
        self.value, self.peak = value, max(self.peak, abs(value))

    def moves(self) -> bool:
        """By more than the flicker of an encoder's last count."""
        return abs(sum(self.steps)) > 2.5 * self.resolution

    def noisy(self) -> bool:
        turns = sum(before * after < 0 for before, after in pairwise(self.steps))
        return all(self.steps) and turns >= _HISTORY // 3

    def at_speed(self) -> bool:
        *_, before, last = recent = [*self.steps][-4:]
        steady = all(step * last > 0 and abs(step) > 2.5 * self.resolution for step in recent)
        return steady and last / before > _FULL_SPEED


class _Source:
    """The signals that come in one message, and so freeze together."""

    def __init__(self, signals: dict[str, _Signal]) -> None:
        self.signals, self.values = signals, [math.nan]
        self.changed_at, self.repeats = -math.inf, 0
        self.read_at = -math.inf

    def cannot_be_at_rest(self, commands: int, moving_since: float) -> str:
        signals = self.signals.values()
        rates = {name: s for name, s in self.signals.items() if s.kind == "rate"}
        positions = [s for s in signals if s.kind == "position"]
        for name, rate in rates.items() if positions else ():
            if abs(rate.value) > _AT_REST * rate.peak:
                return f"though '{name}' is {rate.value:.4g}"
        if any(signal.noisy() for signal in signals):
            return "noise and all"
        if self.changed_at < moving_since:  # a person may have put it down
            return ""
        recent = self.changed_at - _TOGETHER_SECONDS
        # A wall stops a driven joint, but what hangs from it swings on.
        joints = {s.joint for s in positions if s.joint and s.changed_at > recent and s.moves()}
        if len(joints) > commands or (not rates and any(s.at_speed() for s in positions)):
            return "having stopped dead"
        return ""


class FrozenReadings:
    """Times are on the robot's clock."""

    def __init__(self, task: Task) -> None:
        ages = [signal.max_age or task.max_age for signal in task.sensed.values()]
        self._patience = task.spec.frozen_after or max(_SECONDS, _PERIODS * task.period)
        self._ages = dict(zip(task.sensed, ages, strict=True))
        self._task, self._sources = task, dict[tuple[str, ...], _Source]()
        bounds = task.command_limits if task.long_actions else task.actions
        self._bounds = [*zip(bounds.low.tolist(), task.stop, bounds.high.tolist(), strict=True)]
        self._moving_since = self._commanded_at = math.inf
        self._shares = [0.0] * len(task.stop)  # of the command in force, signed
        self._blocked = self._shares  # those under which the robot last moved
        self._pushed = 0.0  # seconds of commands that should have moved it since
        self._mechanical = [name for name, signal in task.sensed.items() if _kind(signal)]

    def read(self, names: Sequence[str], values: Mapping[str, float], time: float) -> None:
        """Take the signals that one message has renewed."""
        if (source := self._sources.get(key := tuple(names))) is None:
            signals = {name: _Signal(self._task.sensed[name]) for name in names}
            source = self._sources[key] = _Source(signals)
        source.read_at = time
        if (new := [values[name] for name in names]) == source.values:
            source.repeats += 1
            return
        for signal, value in zip(source.signals.values(), new, strict=True):
            signal.read(value, time, source.repeats)
            if signal.kind and signal.changed_at == time:
                self._blocked, self._pushed = self._shares, 0.0
        source.values, source.changed_at, source.repeats = new, time, 0

    def commanded(self, command: Sequence[float], time: float) -> None:
        if any(
            abs(share) >= _STRONG and share * blocked < _PUSHING * abs(share)
            for share, blocked in zip(self._shares, self._blocked, strict=True)
        ):
            self._pushed += max(0.0, time - self._commanded_at)
        self._shares = [
            (value - stop) / reach if (reach := high - stop if value > stop else stop - low) else 0
            for value, (low, stop, high) in zip(command, self._bounds, strict=True)
        ]
        self._commanded_at, self._moving_since = time, min(self._moving_since, time)

    def stopped(self, time: float) -> None:
        """Between episodes a person may hold the robot still."""
        self.commanded(self._task.stop, time)
        self._moving_since = math.inf

    def fault(self) -> str:
        for names, source in self._sources.items():
            still = source.read_at - max(source.changed_at, self._moving_since)
            if still <= self._allowed(names):
                continue
            if why := source.cannot_be_at_rest(len(self._bounds), self._moving_since):
                return _frozen(names, still, why)
        if self._mechanical and self._pushed > self._allowed(self._mechanical):
            pushed, self._pushed = self._pushed, 0.0
            return _frozen(self._mechanical, pushed, "under a command that should move the robot")
        return ""

    def _allowed(self, names: Sequence[str]) -> float:
        return max(self._patience, *map(self._ages.__getitem__, names))


def _frozen(names: Sequence[str], seconds: float, why: str) -> str:
    shown = ", ".join(f"'{name}'" for name in names[:4])
    return (
        f"frozen readings: {shown} stayed exactly the same for {seconds:.2f} s, {why}. If the "
        "driver is sound, raise 'frozen_after'"
    )
