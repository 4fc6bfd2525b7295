"""Keeps a simulator from running ahead of its learner, so that no state is lost."""

from collections import deque
from typing import Any

from sensor_msgs.msg import JointState

from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.program import Program
from bagpilot.samples.vectors import VectorReader


class ListenerGate:
    """Counts the states that the learner has not yet confirmed on `recorded`."""

    def __init__(self, program: Program[Any], run: int) -> None:
        self._node, self._run, self._reader = program.node, run, VectorReader()
        self._unconfirmed: deque[tuple[int, int]] = deque(maxlen=topics.WINDOW)
        self._heard = self.training = False
        self._subscription = self._node.create_subscription(
            JointState, "recorded", self._take, topics.LATEST, raw=True
        )

    def sent(self, episode: int, step: int) -> None:
        self._unconfirmed.append((episode, step))

    @property
    def behind(self) -> bool:
        return len(self._unconfirmed) == topics.WINDOW

    @property
    def awaits_end(self) -> bool:
        """Whether the learner has yet to confirm the last episode, after which it may train."""
        return not self._heard or any(step for _, step in self._unconfirmed)

    def holds(self, required: bool, first_step: bool) -> bool:
        """Whether to wait. Unless it is `required`, a learner counts only while it is there."""
        if not self._heard:
            return required
        behind = self.behind or (first_step and self.training)
        return behind and (required or self._present())

    def settled(self) -> bool:
        """Whether the learner, if there is one, has every state."""
        return not (self._heard and self._unconfirmed and self._present())

    def _present(self) -> bool:
        return bool(self._node.count_publishers(self._subscription.topic_name))

    def _take(self, message: bytes) -> None:
        values = self._reader.values(message)
        if self._reader.names == topics.RECORDED_FIELDS and values[0] == self._run:
            self._heard, self.training = True, bool(values[3])
            while self._unconfirmed and self._unconfirmed[0] <= values[1:3]:
                self._unconfirmed.popleft()
