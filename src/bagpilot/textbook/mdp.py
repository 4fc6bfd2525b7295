"""Finite Markov decision processes: sampling them, and planning in them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.policy.bases.features import Basis, Tabular
from bagpilot.samples.transitions import Samples

END = -1  # the state that follows an episode's last step
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Mdp:
    """States and actions are indices. What a row of `transitions` lacks of one ends the episode."""

    transitions: Floats  # [state, action, next state]
    rewards: Floats  # [state, action]
    gamma: float
    start: int = 0
    names: list[str] = field(default_factory=list)  # of the states, for display

    def __post_init__(self) -> None:
        if self.rewards.ndim != 2 or self.transitions.shape != (*self.rewards.shape, self.size):
            raise BagpilotError(
                "an MDP needs transitions[state, action, next state] and rewards[state, action]"
            )
        if not (self.transitions.min() >= 0 and self.transitions.sum(2).max() <= 1 + _ROUNDING):
            raise BagpilotError("an action's chances must not be negative, nor sum to more than 1")
        if not (0 <= self.gamma <= 1 and 0 <= self.start < self.size):
            raise BagpilotError("gamma must lie in [0, 1], and start must be one of the states")

    @property
    def size(self) -> int:
        return len(self.rewards)

    @property
    def states(self) -> Floats:
        """Every state as an observation, a row each, as a basis takes them."""
        return np.arange(self.size, dtype=float)[:, None]

    @cached_property
    def table(self) -> Basis:
        """The basis with a feature for each state."""
        return Tabular([np.arange(1, self.size) - 0.5])

    @cached_property
    def _cumulative(self) -> Floats:
        return self.transitions.cumsum(axis=2)

    def action_values(self, values: Floats) -> Floats:
        """Q[state, action], where the next state is worth `values`."""
        return self.rewards + self.gamma * (self.transitions @ values)

    def step(self, state: int, action: int, rng: np.random.Generator) -> int:
        """Draw the next state, or `END`."""
        reached = int(self._cumulative[state, action].searchsorted(rng.random(), side="right"))
        return reached if reached < self.size else END

    def sample(
        self, policy: Ints | None, episodes: int, rng: np.random.Generator, max_steps: int = 10_000
    ) -> Samples:
        """Episodes from the start; without a policy, of random actions."""
        steps = [
            (episode, *step)
            for episode in range(episodes)
            for step in self._walk(policy, rng, max_steps)
        ]
        numbers, left, actions, reached = np.array(steps).T
        ended = reached == END
        rewards, reached = self.rewards[left, actions], np.where(ended, left, reached)
        return Samples(left, actions, rewards, reached, ended, episodes=numbers)

    def _walk(
        self, policy: Ints | None, rng: np.random.Generator, max_steps: int
    ) -> Iterator[tuple[int, int, int]]:
        state, action_count = self.start, self.rewards.shape[1]
        for _ in range(max_steps):
            action = int(rng.random() * action_count if policy is None else policy[state])
            reached = self.step(state, action, rng)
            yield state, action, reached
            if (state := reached) == END:
                return


class Plan(NamedTuple):
    """The value and the action of each state."""

    values: Floats
    policy: Ints
    iterations: int
    converged: bool = True


def policy_values(mdp: Mdp, policy: Ints) -> Floats:
    """The exact value of each state. Without a discount, NaN where the episode may never end."""
    states = np.arange(mdp.size)
    chances, rewards = mdp.transitions[states, policy], mdp.rewards[states, policy]
    finite = np.ones(mdp.size, bool)
    if mdp.gamma == 1:
        trapped = ~_leading_to(chances, chances.sum(axis=1) < 1 - _ROUNDING)
        finite = ~_leading_to(chances, trapped)
    values = np.full(mdp.size, np.nan)
    matrix = np.eye(finite.sum()) - mdp.gamma * chances[np.ix_(finite, finite)]
    values[finite] = np.linalg.solve(matrix, rewards[finite])
    return values


def value_iteration(
    mdp: Mdp, tolerance: float = 1e-12, max_sweeps: int = 100_000, values: Floats | None = None
) -> Plan:
    """Apply Bellman's equation, from zero or from `values`, until no value moves by `tolerance`."""
    values = np.zeros(mdp.size) if values is None else values
    sweeps, converged = 0, False
    while sweeps < max_sweeps and not converged:
        old, values = values, mdp.action_values(values).max(axis=1)
        sweeps, converged = sweeps + 1, bool(np.abs(values - old).max() <= tolerance)
    return Plan(values, mdp.action_values(values).argmax(axis=1), sweeps, converged)


def policy_iteration(mdp: Mdp) -> Plan:
    """Evaluate exactly and improve, until no state has a better action."""
    states, iterations = np.arange(mdp.size), 0
    policy = _ending_policy(mdp) if mdp.gamma == 1 else np.zeros(mdp.size, int)
    while True:
        values, iterations = policy_values(mdp, policy), iterations + 1
        if np.isnan(values).any():
            raise BagpilotError("this MDP has episodes without end: give it a gamma below 1")
        action_values = mdp.action_values(values)
        gains = action_values.max(axis=1) - action_values[states, policy]
        # Changing between equal actions could go on for ever.
        better = gains > 1e-12 * np.abs(values).max()
        if not better.any():
            return Plan(values, policy, iterations)
        policy = np.where(better, action_values.argmax(axis=1), policy)


def _leading_to(chances: Floats, targets: Bools) -> Bools:
    """The targets, and the states from which one of them can be reached."""
    while (grown := targets | (chances @ targets > 0)).sum() > targets.sum():
        targets = grown
    return targets


def _ending_policy(mdp: Mdp) -> Ints:
    """A policy that ends the episode wherever any can, built backwards from the end."""
    policy, settled = np.zeros(mdp.size, int), np.zeros(mdp.size, bool)
    while True:
        escapes = (mdp.transitions @ ~settled < 1 - _ROUNDING) & ~settled[:, None]
        if not (new := escapes.any(axis=1)).any():
            return policy
        policy[new] = escapes[new].argmax(axis=1)
        settled |= new
