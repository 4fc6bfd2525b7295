"""Agents that learn to act in a finite MDP while they act in it."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.policy.bases.features import Basis
from bagpilot.textbook.mdp import END, Mdp, value_iteration
from bagpilot.textbook.prediction import Schedule, harmonic

# Planning goes on from the last values at every step, so it need not finish at any one.
_PLANNING_SWEEPS, _PLANNING_TOLERANCE = 50, 1e-3


class OnlineAgent(ABC):
    """Takes an action of highest `values`, or with chance `epsilon()` any action."""

    def __init__(self, mdp: Mdp, rng: np.random.Generator) -> None:
        self.mdp, self.rng, self.trials = mdp, rng, 0

    @abstractmethod
    def values(self) -> Floats:
        """Q[state, action], as the agent now sees it."""

    @abstractmethod
    def learn(self, state: int, action: int, reward: float, reached: int) -> int:
        """Take in a step, and give the next action."""

    def epsilon(self) -> float:
        return 0.0

    def policy(self) -> Ints:
        """The greedy action in each state."""
        return np.asarray(self.values().argmax(axis=1))

    def act(self, state: int) -> int:
        """Ties are broken at random."""
        values = self.values()[state]
        explores = self.rng.random() < self.epsilon()
        choices = np.flatnonzero(explores | (values == values.max()))
        return int(choices[int(self.rng.random() * len(choices))])

    def trial(self, max_steps: int = 1000) -> float:
        """Run one episode, learning from each step; give the sum of its rewards."""
        self.trials += 1
        state, total = self.mdp.start, 0.0
        action = self.act(state)
        for _ in range(max_steps):
            reward = float(self.mdp.rewards[state, action])
            total += reward
            reached = self.mdp.step(state, action, self.rng)
            state, action = reached, self.learn(state, action, reward, reached)
            if state == END:
                break
        return total


class GreedyAdp(OnlineAgent):
    """Plans in the model that counts its transitions, and never explores.

    It is told the rewards and which states are final; an untried action leads to nothing.
    """

    def __init__(self, mdp: Mdp, rng: np.random.Generator) -> None:
        super().__init__(mdp, rng)
        self.counts, self.tries = np.zeros_like(mdp.transitions), np.zeros_like(mdp.rewards)
        self._values = self.model().rewards

    def model(self) -> Mdp:
        return replace(self.mdp, transitions=self.counts / np.maximum(self.tries, 1)[..., None])

    def values(self) -> Floats:
        return self._values

    def learn(self, state: int, action: int, reward: float, reached: int) -> int:
        self.tries[state, action] += 1
        if reached != END:
            self.counts[state, action, reached] += 1
        model, known = self.model(), self._values.max(axis=1)
        plan = value_iteration(model, _PLANNING_TOLERANCE, _PLANNING_SWEEPS, known)
        self._values = model.action_values(plan.values)
        return self.act(reached)


class GlieAdp(GreedyAdp):
    """Greedy in the limit, with infinite exploration: in trial t, random with chance 1 / t."""

    def epsilon(self) -> float:
        return 1 / max(self.trials, 1)


class OptimisticAdp(GreedyAdp):
    """Believes that an action leads to `best_value` until it has tried it `min_tries` times."""

    def __init__(
        self, mdp: Mdp, rng: np.random.Generator, best_value: float = 2.0, min_tries: int = 5
    ) -> None:
        self._best_value, self._min_tries = best_value, min_tries
        self._onward = mdp.transitions.sum(axis=(1, 2))[:, None] > 0
        super().__init__(mdp, rng)

    def model(self) -> Mdp:
        model, hopeful = super().model(), (self.tries < self._min_tries) & self._onward
        model.transitions[hopeful] = 0
        return replace(model, rewards=model.rewards + model.gamma * self._best_value * hopeful)


class QLearning(OnlineAgent):
    """Q-learning on a table, or on the features of a basis.

    After each step it learns again from `replay` earlier ones, drawn at random. The schedule
    counts the updates of each weight.
    """

    def __init__(
        self,
        mdp: Mdp,
        rng: np.random.Generator,
        basis: Basis | None = None,
        *,
        epsilon: float = 0.2,
        schedule: Schedule | None = None,
        replay: int = 0,
    ) -> None:
        super().__init__(mdp, rng)
        features = (basis or mdp.table)(mdp.states)
        # `END` indexes the added row.
        self._features = np.vstack([features, np.zeros(features.shape[1])])
        self.weights = np.zeros((mdp.rewards.shape[1], features.shape[1]))
        self._updates = np.zeros_like(self.weights)
        self._epsilon, self._schedule, self._replay = epsilon, schedule or harmonic(0.5, 10), replay
        self._memory: list[tuple[int, int, float, int]] = []

    def values(self) -> Floats:
        return np.asarray(self._features[:-1] @ self.weights.T)

    def epsilon(self) -> float:
        return self._epsilon

    def learn(self, state: int, action: int, reward: float, reached: int) -> int:
        self._update(state, action, reward, reached)
        if self._replay:
            self._memory.append((state, action, reward, reached))
            for index in self.rng.integers(len(self._memory), size=self._replay):
                self._update(*self._memory[index])
        return self.act(reached)

    def _update(
        self, state: int, action: int, reward: float, reached: int, following: int | None = None
    ) -> None:
        features, ahead = self._features[state], self.weights @ self._features[reached]
        target = reward + self.mdp.gamma * (ahead.max() if following is None else ahead[following])
        self._updates[action] += features != 0
        sizes = self._schedule(np.maximum(self._updates[action], 1))
        self.weights[action] += sizes * (target - self.weights[action] @ features) * features


class Sarsa(QLearning):
    """Learns the value of the policy that it follows, exploration included. So it cannot replay."""

    def __init__(
        self,
        mdp: Mdp,
        rng: np.random.Generator,
        basis: Basis | None = None,
        *,
        epsilon: float = 0.2,
        schedule: Schedule | None = None,
    ) -> None:
        super().__init__(mdp, rng, basis, epsilon=epsilon, schedule=schedule)

    def learn(self, state: int, action: int, reward: float, reached: int) -> int:
        following = self.act(reached)
        self._update(state, action, reward, reached, following)
        return following
