"""What a robot is to do next in a round of learning, and the agents that do it."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from bagpilot.policy.agents import Agent, start_agent
from bagpilot.policy.base import Policy
from bagpilot.policy.explorers.gentle import BaselineAgent, GentleExplorer
from bagpilot.task.actions import Action
from bagpilot.task.settings.base import Model
from bagpilot.task.task import Task


class Assignment(Model):
    """`gentle` explores for so many steps; the other kinds last for so many episodes.

    `explore` is the task's own explorer. `try` and `run` follow a policy, and `run` never ends.
    """

    kind: Literal["gentle", "explore", "baseline", "try", "run"]
    count: int = 1

    @property
    def exploring(self) -> bool:
        return self.kind in ("gentle", "explore")

    def is_done(self, episodes: int, steps: int) -> bool:
        """After so many whole episodes, of so many steps in all."""
        return self.kind != "run" and (steps if self.kind == "gentle" else episodes) >= self.count


class AssignedAgents:
    """Gives an agent for each episode. The gentle explorer keeps what it has learned."""

    def __init__(self, task: Task, seed: int) -> None:
        self._task, self._seed = task, seed
        self._gentle: GentleExplorer | None = None

    def start(
        self, assignment: Assignment, policy: Policy | None, episode: int, steps_done: int
    ) -> Agent:
        task = self._task
        if assignment.kind == "baseline":
            return BaselineAgent(task)
        if assignment.kind != "gentle":
            return start_agent(
                task, None if assignment.exploring else policy, 0, self._seed, episode
            )
        if self._gentle is None:
            rng = np.random.default_rng([self._seed, episode, 2])
            self._gentle = GentleExplorer(task, task.spec.explore, rng)
        self._gentle.next_episode()
        return _ForSteps(self._gentle, assignment.count - steps_done)


class _ForSteps(Agent):
    """Ends the episode after so many steps."""

    reads_signals = True

    def __init__(self, agent: Agent, steps: int) -> None:
        self._agent, self._left = agent, steps

    def see(self, signals: Mapping[str, float]) -> None:
        self._agent.see(signals)

    def act(self, observation: Sequence[float]) -> Action:
        self._left -= 1
        self.finished = self._left <= 0
        return self._agent.act(observation)

    def applied(self, command: Sequence[float]) -> None:
        self._agent.applied(command)
