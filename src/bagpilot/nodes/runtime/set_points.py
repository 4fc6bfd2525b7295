"""The set points that someone publishes to a simulator, which otherwise moves them itself."""

import time
from typing import Any

from bagpilot.nodes.runtime.inputs import Inputs
from bagpilot.task.episode import Episode, Signals, Step
from bagpilot.task.messages.sensing import Sensors
from bagpilot.task.task import Task

_DISCOVERY_SECONDS = 0.2


class SteeredEpisode(Episode):
    """Each set point follows its topic, read as by the bridge, from that one's first message on."""

    def __init__(self, node: Any, task: Task) -> None:
        super().__init__(task)
        self._names: dict[str, list[str]] = {}  # by topic
        for name, signal in task.set_points.items():
            if signal.topic:
                self._names.setdefault(signal.topic, []).append(name)
        self._heard: set[str] = set()
        self._discovery_due, self._inputs = 0.0, None
        if self._names and all(signal.topic or signal.tf for signal in task.inputs.values()):
            self._sensors = Sensors(task)
            self._inputs = Inputs(node, self._sensors, self._names, self._take)

    @property
    def steered(self) -> bool:
        return bool(self._heard)

    def reset(self, signals: Signals, max_steps: int | None = None) -> Step:
        return super().reset(self._steer(signals), max_steps)

    def tick(self, signals: Signals, seconds: float) -> Step | None:
        return super().tick(self._steer(signals), seconds)

    def discover(self, now: float) -> None:
        if self._inputs is not None and now >= self._discovery_due:
            self._discovery_due = now + _DISCOVERY_SECONDS
            self._inputs.discover()

    def _steer(self, signals: Signals) -> Signals:
        if not self._heard:
            return signals
        read = self._sensors.read(time.monotonic())
        return {**signals, **{n: read[n] for topic in self._heard for n in self._names[topic]}}

    def _take(self, topic: str, message: Any) -> None:
        self._heard.add(topic)
        self._sensors.update(topic, message, time.monotonic())
