"""Many imagined robots that step together: a grid, each row of which obeys a model of its own."""

from dataclasses import dataclass

import numpy as np

from bagpilot.model.arrays import Array
from bagpilot.model.fitted import FittedModel


@dataclass(frozen=True)
class Stress:
    """How much harder than the best estimate the imagined world is."""

    noise: float
    doubt: float
    """Multiplies the differences between models."""
    blur: float
    """Moves the recorded starts by up to this many standard deviations."""
    strict: bool = False
    """Some models accept a learned goal only close to its examples."""
    lateness: float = 0.0
    """Each model's commands take hold later by up to this share of a period."""


LIKELY = Stress(noise=1.0, doubt=1.0, blur=0.0)
HARSH = Stress(noise=1.25, doubt=1.75, blur=0.5, strict=True)


class ModelEnvironment:
    """`states` holds the grid row by row. With `common_noise`, a row shares its noise."""

    def __init__(
        self,
        model: FittedModel,
        states: Array,
        rows: int,
        stress: Stress,
        rng: np.random.Generator,
        *,
        common_noise: bool = False,
    ) -> None:
        self.model, self.stress, self.rng, self.common_noise = model, stress, rng, common_noise
        self.states: Array = states.astype(model.space.precision)
        self.seen = self.states
        self.history = model.dynamics.controls.at_rest(states.shape[1])
        self._finite = model.space.box(100)
        self._sensor = stress.noise * model.dynamics.noise.sensor
        self.draw_models(rows)

    def draw_models(self, rows: int) -> None:
        """Give each of `rows` rows a model."""
        dynamics = self.model.dynamics
        self.members = np.resize(self.rng.permutation(len(dynamics.deviations)), rows)
        self._weights = dynamics.weights + self.stress.doubt * dynamics.deviations[self.members]
        self._lateness = np.zeros(self.states.shape[1], np.float32)
        if self.stress.lateness:  # Spread evenly, since a few models must cover the range.
            shares = self.stress.lateness * self.rng.permutation(np.linspace(0, 1, rows))
            self._lateness[:] = np.repeat(shares, self.states.shape[1] // rows)
        objective = self.model.objective
        strict = self.stress.strict and objective.goal_ends and not objective.can_fail
        self._strictness = np.repeat(
            strict * self.rng.random(rows) ** 3, self.states.shape[1] // rows
        )

    def step(self, actions: Array) -> tuple[Array, Array]:
        """Advance one period; give the rewards, and where episodes ended."""
        dynamics, space, noise = self.model.dynamics, self.model.space, self.model.dynamics.noise
        count, rows = len(self.states), len(self._weights)
        grid = (-1, rows, len(actions) // rows)
        draws = (rows, 1) if self.common_noise else grid[1:]
        inputs = dynamics.controls.inputs(self.states, actions, self.history)
        self.history = dynamics.controls.next_history(inputs, count).copy()
        if self.stress.lateness:
            dynamics.controls.hold_back(inputs, count, self._lateness)
        reached = noise.size(space.remoteness(self.states)).reshape(grid)
        picks = self.rng.integers(noise.residuals.shape[1], size=draws)
        reached *= self.stress.noise * noise.residuals.take(picks, axis=1)
        features = dynamics.features(inputs).reshape(grid)
        reached += (self._weights @ features.transpose(1, 0, 2)).transpose(1, 0, 2)
        reached = reached.reshape(count, -1) + self.states
        np.minimum(np.maximum(reached, self._finite[0], out=reached), self._finite[1], out=reached)
        left, self.states, self.seen = self.seen, space.constrain(reached), reached
        if self._sensor.any():
            error = self._sensor[:, :, None] * self.rng.standard_normal((count, *draws), np.float32)
            self.seen = (reached.reshape(grid) + error).reshape(count, -1)
        self._last = left, actions, self.seen
        rewards, ended = self.model.rules.judge(*self._last, self._strictness)
        self._strayed = self.model.forbidden(self.seen) if self.model.forbidden else np.False_
        return rewards, ended | self._strayed

    def succeeded(self, rewards: Array, ended: Array, step: int = 1) -> Array:
        """Which episodes would count as successes, had that step been their last."""
        stated, objective = (
            self.model.rules.succeeded(*self._last, ended, step),
            self.model.objective,
        )
        if stated is None:
            stated = ended & (rewards >= objective.goal_reward) if objective.goal_ends else ~ended
        succeeded: Array = stated & (~ended | objective.goal_ends) & ~self._strayed
        return succeeded

    def restart(self, which: Array, states: Array) -> None:
        """Begin new episodes from `states` in the places that `which` marks."""
        self.states[:, which] = self.seen[:, which] = states
        self.history[:, which] = self.model.dynamics.controls.at_rest(1)

    def keep(self, rows: Array, columns: Array) -> Array:
        """Shrink the grid to the marked rows and columns; give the places that remain."""
        kept = np.flatnonzero(np.outer(rows, columns))
        self.states, self.seen = self.states.take(kept, axis=1), self.seen.take(kept, axis=1)
        self.history, self._weights = self.history.take(kept, axis=1), self._weights[rows]
        self._strictness, self._lateness = self._strictness[kept], self._lateness[kept]
        return kept
