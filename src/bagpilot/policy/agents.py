"""Agents: what chooses the actions of one episode."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bagpilot.markers import Marker
from bagpilot.task.actions import Action
from bagpilot.task.task import Task

if TYPE_CHECKING:
    from bagpilot.policy.base import Policy


class Agent:
    """Lives for one episode, and may remember it."""

    # Set this to be given every signal of the task, by `see`, before each `act`.
    reads_signals = False
    # Set this in `act` to have the episode cut after that action, as a time limit would.
    finished = False

    def see(self, signals: Mapping[str, float]) -> None:
        """Take the state's signals by name, the unobserved ones too."""

    def act(self, observation: Sequence[float]) -> Action:
        """The index of the action to take, or the values of a real-valued command."""
        raise NotImplementedError

    def applied(self, command: Sequence[float]) -> None:
        """Hear what was really sent since the last `act`: a limit or `stop` may have cut in."""

    def markers(self) -> list[Marker]:
        """What the agent is aiming at, for display."""
        return []


class _Mixed(Agent):
    """Follows the explorer with chance `epsilon`. Both agents see every state."""

    def __init__(
        self, greedy: Agent, explorer: Agent, epsilon: float, rng: np.random.Generator
    ) -> None:
        self._greedy, self._explorer, self._epsilon, self._rng = greedy, explorer, epsilon, rng
        self.reads_signals = explorer.reads_signals

    def see(self, signals: Mapping[str, float]) -> None:
        self._explorer.see(signals)

    def act(self, observation: Sequence[float]) -> Action:
        greedy, exploring = self._greedy.act(observation), self._explorer.act(observation)
        return exploring if self._rng.random() < self._epsilon else greedy

    def applied(self, command: Sequence[float]) -> None:
        self._greedy.applied(command)
        self._explorer.applied(command)

    def markers(self) -> list[Marker]:
        return self._greedy.markers()


def start_agent(
    task: Task, policy: "Policy | None", epsilon: float, seed: int, episode: int
) -> Agent:
    """The agent for one episode: the policy's, the task's explorer, or a mixture.

    Its random numbers depend on seed and episode alone, whichever process runs it.
    """
    if policy is not None and epsilon == 0:
        return policy.start()
    rng = np.random.default_rng([seed, episode, 2])
    explorer: Agent = task.spec.explore.load()(task, task.spec.explore, rng)
    return explorer if policy is None else _Mixed(policy.start(), explorer, epsilon, rng)
