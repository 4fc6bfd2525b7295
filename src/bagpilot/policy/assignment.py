"""What a robot is to do next in a round of learning, and the agents that do it."""

import math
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
    """It is done after so many episodes or so many steps, whichever come first.

    `explore` is the task's own explorer. `try` and `run` follow a policy.
    """

    kind: Literal["gentle", "explore", "baseline", "try", "run"]
    episodes: int | None = None
    steps: int | None = None

    @property
    def exploring(self) -> bool:
        return self.kind in ("gentle", "explore")

    def is_done(self, episodes: int, steps: int) -> bool:
        """After so many whole episodes, of so many steps in all."""
        return episodes >= (self.episodes or math.inf) or steps >= (self.steps or math.inf)


class AssignedAgents:
    """Gives an agent for each episode. The gentle explorer keeps what it has learned."""

    def __init__(self, task: Task, seed: int) -> None:
        self._task, self._seed = task, seed
        self._gentle: GentleExplorer | None = None

    def start(
        self, assignment: Assignment, policy: Policy | None, episode: int, steps_done: int
    ) -> Agent:
        agent = self._agent(assignment, policy, episode)
        return _ForSteps(agent, assignment.steps - steps_done) if assignment.steps else agent

    def _agent(self, assignment: Assignment, policy: Policy | None, episode: int) -> Agent:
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
        return self._gentle


class _ForSteps(Agent):
    """Ends the episode after so many steps."""

    def __init__(self, agent: Agent, steps: int) -> None:
        self._agent, self._left = agent, steps
        self.reads_signals = agent.reads_signals

    def see(self, signals: Mapping[str, float]) -> None:
        self._agent.see(signals)

    def act(self, observation: Sequence[float]) -> Action:
        action, self._left = self._agent.act(observation), self._left - 1
        self.finished = self._left <= 0 or self._agent.finished
        return action

    def applied(self, command: Sequence[float]) -> None:
        self._agent.applied(command)
