"""A reward function learned from samples, for tasks that do not state theirs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bagpilot.model.arrays import Array
from bagpilot.model.controls import Controls
from bagpilot.model.dynamics import FITTED_SAMPLES
from bagpilot.model.regression import Features
from bagpilot.model.space import Space
from bagpilot.model.state_sets import Box
from bagpilot.model.terms import Factors
from bagpilot.model.training_set import TrainingSet

ENDINGS = 100
Running = Callable[[Array, Array, Array], Array]
"""(states, actions, states reached) to rewards."""


@dataclass(frozen=True)
class LearnedReward:
    """A step that ends an episode pays what the nearest recorded ending paid."""

    running: Running
    error: float
    """Of `running` on the recording, as a share of the rewards' spread."""
    space: Space
    endings: Array
    ending_rewards: Array

    @classmethod
    def fit(
        cls, recording: TrainingSet, space: Space, controls: Controls, rng: np.random.Generator
    ) -> LearnedReward:
        """Use the simplest form that the recorded rewards allow."""
        ended = rng.permutation(np.flatnonzero(recording.terminated))
        kinds, examples = np.unique(recording.rewards[ended], return_index=True)
        if len(kinds) > 1:  # one of each kind, so that a rare goal is not lost among failures
            examples = np.union1d(examples[-ENDINGS // 4 :], np.arange(min(ENDINGS, len(ended))))
        ended = ended[examples]
        rows = np.flatnonzero(~recording.terminated | recording.terminated.all())
        running = _fit_running(recording, rows, space, controls, rng)
        predicted = running(recording.states, recording.actions, recording.reached)
        error = np.std((predicted - recording.rewards)[rows]) / (recording.rewards.std() + 1e-6)
        return cls(
            running, float(error), space, recording.reached[:, ended], recording.rewards[ended]
        )

    def __call__(self, states: Array, actions: Array, reached: Array, ended: Array) -> Array:
        """The reward of each step."""
        rewards = self.running(states, actions, reached)
        if len(self.ending_rewards) and ended.any():
            nearest = self.space.squared_distances(self.endings, reached[:, ended]).argmin(axis=0)
            rewards[ended] = self.ending_rewards[nearest]
        return rewards


def _fit_running(
    recording: TrainingSet, rows: Array, space: Space, controls: Controls, rng: np.random.Generator
) -> Running:
    """A constant; one value inside a region and another outside; or a regression."""
    values, counts = np.unique(recording.rewards[rows], return_counts=True)
    usual, rare = values[counts.argmax()], values[counts.argsort()[0]]
    if len(values) == 1:
        return lambda _states, actions, _reached: np.full(len(actions), usual)
    if len(values) == 2:
        usual, paid = values[values != rare][0], recording.rewards[rows] == rare
        region = Box.fit(space, recording.reached[:, rows], paid, rng)
        if (region(recording.reached[:, rows]) != paid).sum() < 0.3 * paid.sum():
            return lambda _states, _actions, reached: np.where(region(reached), rare, usual)

    def inputs(states: Array, actions: Array, reached: Array) -> Array:
        return controls.inputs(np.vstack([reached, states]), actions, states[:0])

    rows = rng.permutation(rows)[:FITTED_SAMPLES]
    known = inputs(recording.states, recording.actions, recording.reached)[:, rows]
    targets, count = recording.rewards[None, rows], len(recording.states)
    factors = Factors.of(known, np.tile(space.wrapped, 2), count)
    features = Features.chosen(factors, known, targets, recording.held_out[rows], rng)
    weights = features.solve(features(known), targets)[0].astype(np.float32)
    # A search would head for wherever the fit promises more than was ever paid.
    most = float(values[-1] + 0.05 * np.ptp(values))
    return lambda *step: np.minimum(weights @ features(inputs(*step)), most)
