"""The plant's side of `state`, `reward` and `action`, which simulator and bridge share."""

from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from bagpilot.errors import BagpilotError
from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.answers import Answer
from bagpilot.nodes.runtime.program import Program
from bagpilot.samples.vectors import (
    VectorReader,
    VectorWriter,
    new_run,
    state_names,
    state_values,
)
from bagpilot.task.episode import Step


class StepChannel:
    """Publishes steps, and passes on the first action that answers the latest one."""

    def __init__(
        self,
        program: Program[Any],
        on_answer: Callable[[Answer], None],
        on_repeat: Callable[[], None] = lambda: None,
        on_refusal: Callable[[str], None] = lambda _: None,
    ) -> None:
        """The other two hear of an answer that comes again, and of one that cannot be used."""
        node, self._task, self._log = program.node, program.task, program.log
        self.run = new_run()
        self.late = 0  # actions that answered an earlier step
        self._on_answer, self._on_repeat, self._on_refusal = on_answer, on_repeat, on_refusal
        self._writer, self._reader = VectorWriter(state_names(self._task)), VectorReader()
        self._latest = b""
        self._asked: tuple[int, int, int] | None = None
        self._answered: tuple[int, int, int] | None = None
        self.states = node.create_publisher(JointState, "state", topics.STATES)
        self._rewards = node.create_publisher(Float64, "reward", topics.STATES)
        self._reward = Float64()
        node.create_subscription(JointState, "action", self._take, topics.LATEST, raw=True)

    def publish(self, stamp_ns: int, episode: int, step: Step) -> None:
        self._asked = None if step.last else (self.run, episode, step.number)
        self._answered = None
        self._latest = self._writer.pack(
            stamp_ns, state_values(self._task, self.run, episode, step)
        )
        self.states.publish(self._latest)
        if step.number and self._rewards.get_subscription_count():
            self._reward.data = float(step.reward)
            self._rewards.publish(self._reward)

    def repeat(self) -> None:
        """Send the latest state again, for a node that missed it or came late."""
        self.states.publish(self._latest)

    def withdraw(self) -> None:
        """Take no answer to the latest state any more."""
        self._asked = None

    def _take(self, message: bytes) -> None:
        try:
            values = self._reader.values(message)
            named = dict(zip(self._reader.names, values, strict=True))
            answered = (named["run"], named["episode"], named["step"])
            answer = Answer.of(self._task, named)
        except (BagpilotError, KeyError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            self._log.error(f"ignoring an action: {cause}", throttle_duration_sec=5)
            self._on_refusal(cause)
            return
        if answered == self._asked:
            self._asked, self._answered = None, self._asked
            self._on_answer(answer)
        elif answered == self._answered:
            self._on_repeat()
        else:
            self.late += 1
