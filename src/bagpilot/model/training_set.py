"""Samples laid out for model fitting: one variable a row, in the order they were recorded."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bagpilot.model.arrays import Array
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task

MAX_TRANSITIONS = 200_000
"""Of more, evenly spread stretches are used."""
STRETCH = 1000


@dataclass(frozen=True)
class TrainingSet:
    """Transitions, one a column."""

    samples: Samples
    states: Array
    reached: Array
    starts: Array
    """The first state of each episode."""
    steps: Array
    """How many transitions each one comes after, without a break."""
    pieces: Array
    """Numbers the episodes or, of fewer than ten, stretches of them. Mirror images share one."""
    # Counted without mirror images.
    recorded: int
    episodes: int

    @classmethod
    def of(cls, task: Task, samples: Samples, mirror: bool) -> TrainingSet:
        """Lay out `samples`, and with `mirror` their images too, if the task has any."""
        samples = samples.for_task(task).with_actions()
        starts = samples.observations[np.unique(samples.episodes, return_index=True)[1]]
        episodes = len(starts)
        if (stride := -(-len(samples) // MAX_TRANSITIONS)) > 1:
            samples = samples[np.arange(len(samples)) // STRETCH % stride == 0]
        follows = (samples.observations[1:] == samples.next_observations[:-1]).all(axis=1)
        follows &= (np.diff(samples.episodes) == 0) & ~samples.terminated[:-1]
        recorded, index = len(samples), np.arange(len(samples))
        steps = index - np.maximum.accumulate(np.where(np.r_[False, follows], 0, index))
        longest = recorded if (steps == 0).sum() >= 10 else max(recorded // 20, 1)
        pieces = np.cumsum(steps % longest == 0) - 1
        if mirror and task.mirror is not None:
            samples, starts = (
                samples.mirrored(task),
                np.vstack([starts, starts * task.mirror.signs]),
            )
            steps, pieces = np.tile(steps, 2), np.tile(pieces, 2)
        states, reached = samples.observations.T.copy(), samples.next_observations.T.copy()
        return cls(samples, states, reached, starts.T, steps, pieces, recorded, episodes)

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def actions(self) -> Array:
        return self.samples.actions

    @property
    def rewards(self) -> Array:
        return self.samples.rewards

    @property
    def terminated(self) -> Array:
        return self.samples.terminated

    @property
    def held_out(self) -> Array:
        """Every fifth episode."""
        held_out: Array = self.pieces % 5 == 2
        return held_out
