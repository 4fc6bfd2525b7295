"""Reward, termination and success of imagined steps: as the task states them, or else learned."""

from copy import copy
from typing import Any

import numpy as np

from bagpilot.model.arrays import Array
from bagpilot.model.controls import Controls
from bagpilot.model.reward import LearnedReward
from bagpilot.model.space import Space
from bagpilot.model.state_sets import Box
from bagpilot.model.training_set import TrainingSet
from bagpilot.task.outcome import Outcome
from bagpilot.task.task import Task


class Rules:
    """An expression is used if it reads only observations, and agrees with the recording."""

    def __init__(
        self,
        task: Task,
        recording: TrainingSet,
        space: Space,
        controls: Controls,
        rng: np.random.Generator,
    ) -> None:
        self.task = task
        self._success = copy(
            task.outcome
        )  # judges as the task does, and pays success as its reward
        self._success.reward, self._success.terminated = task.outcome.success, None
        steps = recording.states, recording.actions, recording.reached
        ended, paid = recording.terminated, recording.rewards

        stated = self._ask(task.outcome, *steps)[1]
        agrees = stated is not None and (
            stated[ended].sum() >= ended.sum() / 4 and stated[~ended].sum() <= 0.05 * len(ended)
        )
        self.learned_ending = None if agrees else Box.fit(space, recording.reached, ended, rng)
        self._paying = copy(task.outcome)
        self._paying.terminated = None
        stated = self._ask(self._paying, *steps, terminated=ended * 1.0)[0]
        agrees = stated is not None and np.std(stated - paid) <= 0.7 * np.std(paid) + 1e-6
        self.learned_reward = None if agrees else LearnedReward.fit(recording, space, controls, rng)
        flags: dict[str, Any] = dict.fromkeys(("terminated", "truncated", "step"), 0.0)
        self.states_success = self._ask(self._success, *steps, **flags)[0] is not None

    def _ask(
        self, outcome: Outcome, states: Array, actions: Array, reached: Array, **more: Any
    ) -> tuple[Array | None, Array | None]:
        task, count = self.task, len(actions)
        left, now = (dict(zip(task.observation_names, s, strict=True)) for s in (states, reached))
        sent = task.action_values(actions, task.actions.commands(actions).T, task.period)
        left = task.derivation.batch(left, {}, count)
        return outcome.of_steps(left, task.derivation.batch(now | sent | more, left, count), count)

    def judge(
        self, states: Array, actions: Array, reached: Array, strictness: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """Each step's reward, and whether it ends the episode."""
        if self.learned_ending:
            ended, rewards = self.learned_ending(reached, strictness), None
            if not self.learned_reward:
                rewards = self._ask(self._paying, states, actions, reached, terminated=ended * 1.0)[
                    0
                ]
        else:
            rewards, stated = self._ask(self.task.outcome, states, actions, reached)
            ended = np.asarray(stated) != 0
        if self.learned_reward:
            return self.learned_reward(states, actions, reached, ended), ended
        assert rewards is not None
        # An expression may have no value in a state that only a model reaches.
        return np.where(np.isfinite(rewards), rewards, 0), ended

    def ends(self, states: Array) -> Array:
        """Which states an episode cannot go on from."""
        return self.judge(states, np.zeros(states.shape[1], int), states)[1]

    def succeeded(
        self, states: Array, actions: Array, reached: Array, ended: Array, step: int = 1
    ) -> Array | None:
        """The task's `success`, were these last steps; None if a model cannot tell it."""
        if not self.states_success:
            return None
        flags = {"terminated": ended * 1.0, "truncated": 1.0 - ended}
        steps = np.where(ended, step, self.task.max_steps)
        paid = self._ask(self._success, states, actions, reached, **flags, step=steps)[0]
        return np.asarray(paid, bool)
