"""What a run on a robot has done so far, in memory that does not grow."""

from collections import Counter, deque
from collections.abc import Sequence
from statistics import median
from typing import Any

from bagpilot.task.actions import Action
from bagpilot.task.command_use import CommandUse
from bagpilot.task.episode import Step
from bagpilot.task.task import Task


class RunTally:
    def __init__(self, task: Task) -> None:
        self.episodes = self.steps = self.missed = 0
        self.seconds = 0.0  # of all motion, homing too
        self.commands = CommandUse(task)
        self._names = task.action_names
        self._actions = dict.fromkeys(self._names, 0)
        self.out_of_range: Counter[str] = Counter()
        self.stops: deque[str] = deque(maxlen=20)
        self._latencies_ms: deque[float] = deque(maxlen=1000)
        self._successes = self._ended_steps = 0
        self._return = self._ended_return = 0.0

    def answered(self, action: Action, latency: float) -> None:
        if self._names:
            self._actions[self._names[action]] += 1
        self._latencies_ms.append(1e3 * latency)

    def period(self, command: Sequence[float], seconds: float) -> None:
        self.seconds += seconds
        self.commands.add(command, seconds)

    def add(self, step: Step) -> None:
        self.steps += 1
        self._return = step.reward + (self._return if step.number > 1 else 0.0)

    def end(self, step: Step, success: bool) -> None:
        self.episodes += 1
        self._successes += success
        self._ended_steps += step.number
        self._ended_return += self._return

    def summary(self) -> dict[str, Any]:
        """The means are of the episodes that have ended, and the latency is of the latest steps."""
        ended = self.episodes
        latencies = self._latencies_ms
        return {
            "episodes": ended,
            "steps": self.steps,
            "robot_seconds": round(self.seconds, 3),
            "success_rate": self._successes / ended if ended else None,
            "mean_steps": self._ended_steps / ended if ended else None,
            "mean_return": self._ended_return / ended if ended else None,
            "action_counts": dict(self._actions),
            "commands": self.commands.summary(),
            "missed_deadlines": self.missed,
            "latency_median_ms": round(median(latencies), 3) if latencies else None,
            "latency_max_ms": round(max(latencies), 3) if latencies else None,
            "out_of_range": dict(self.out_of_range),
            "stops": list(self.stops),
        }
