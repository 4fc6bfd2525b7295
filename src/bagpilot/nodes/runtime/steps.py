"""The plant's side of `state`, `reward` and `action`, which simulator and bridge share."""

import time
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from bagpilot.errors import BagpilotError
from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.program import Program
from bagpilot.samples.vectors import (
    VectorReader,
    VectorWriter,
    action_names,
    new_run,
    state_names,
    state_values,
)
from bagpilot.task.actions import Action
from bagpilot.task.episode import Step


class StepChannel:
    """Publishes steps, and passes on the first action that answers the latest one."""

    def __init__(self, program: Program[Any], on_action: Callable[[Action, bool], None]) -> None:
        """`on_action` gets the action, and whether the controller is exploring."""
        node, self._task, self._log = program.node, program.task, program.log
        self.run = new_run()
        self.late = 0  # actions that answered an earlier step
        self.answered_at = 0.0  # on the steady clock; a repeated answer counts too
        self._on_action = on_action
        self._writer, self._reader = VectorWriter(state_names(self._task)), VectorReader()
        self._action_names = action_names(self._task)[:-1]
        self._latest = b""
        self._asked: tuple[int, int, int] | None = None
        self._answered: tuple[int, int, int] | None = None
        self.states = node.create_publisher(JointState, "state", topics.STATES)
        self._rewards = node.create_publisher(Float64, "reward", topics.STATES)
        self._reward = Float64()
        program.urgent.append(
            node.create_subscription(JointState, "action", self._take, topics.LATEST, raw=True)
        )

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
            run, episode, step, *chosen = (named[name] for name in self._action_names)
            action = chosen[0] if self._task.actions.discrete else chosen
            index, command = self._task.actions.checked(action)
        except (BagpilotError, KeyError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            self._log.error(f"ignoring an action: {cause}", throttle_duration_sec=5)
            return
        if (run, episode, step) == self._asked:
            self._asked, self._answered = None, self._asked
            self.answered_at = time.monotonic()
            self._on_action(
                index if self._task.actions.discrete else command, bool(named.get("exploring"))
            )
        elif (run, episode, step) == self._answered:
            self.answered_at = time.monotonic()
        else:
            self.late += 1
