"""What a task asks for, read from its rewards: to last, to arrive, or just to earn."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bagpilot.model.arrays import Array
from bagpilot.model.rules import Rules
from bagpilot.model.space import Space
from bagpilot.model.training_set import TrainingSet

PROBES = 20_000
SPARSE_VALUES = 12
"""A reward with no more values than this gives no slope to follow."""


@dataclass(frozen=True)
class Objective:
    """The rewards' scale, and the states that they point to."""

    sparse: bool
    steady: bool
    """Every step that does not end the episode pays the same."""
    can_fail: bool
    has_goal: bool
    """Some rare states pay more than the rest."""
    goal_ends: bool
    """To reach the goal ends the episode."""
    goal_reward: float
    """An ending that pays this much or more is an arrival; any other is a failure."""
    typical_reward: float
    worst_reward: float
    best_reward: float
    largest_reward: float
    target: Array
    """The middle of the best states, as a column."""
    metric: Array
    """Weights of the squared distance to `target`."""

    @classmethod
    def of(
        cls, recording: TrainingSet, space: Space, rules: Rules, rng: np.random.Generator
    ) -> Objective:
        """Read the recording and, where the task states its rules, states that it never reached."""
        running = recording.rewards[~recording.terminated]
        running = running if len(running) else np.zeros(1)
        usual, high = np.quantile(running, [0.5, 0.9])
        sparse = len(np.unique(running.round(9))) <= SPARSE_VALUES
        # Where every step costs the same, an ending that costs no more is a relief.
        goal_reward = float(usual if sparse and high < 0 else max(high, 0) * 1.001 + 1e-9)

        states, rewards, ended, succeeded, ring = _probe(recording, space, rules, rng)
        arrived = ended & (rewards >= goal_reward)
        if succeeded is not None:  # If only an ending can succeed, that alone marks the goal.
            arrived = succeeded & (arrived if succeeded[~ended].any() else ended)
        tops = [rewards[~ended & (ring <= k)].max(initial=running.max()) for k in range(4)]
        gain = 0.1 * (tops[1] - usual)
        # The best may lie beyond the data, unless the reward only grows and grows.
        top = (
            tops[3]
            if tops[3] > tops[1] + gain and tops[3] - tops[2] < 2 * (tops[2] - usual)
            else tops[1]
        )
        steady = bool(np.isclose(top, running.min(), atol=1e-12))
        if arrived.any():
            best = arrived
        elif steady and succeeded is not None:
            best = succeeded
        elif sparse:
            best = ~ended & np.isclose(rewards, top)
        else:
            among = rewards[~ended & (ring <= (1 if top == tops[1] else 3))]
            best = ~ended & (rewards >= np.quantile(among, 0.99)) & (rewards <= top)
        # The innermost examples, once there are a few.
        enough = next((k for k in range(3) if (best & (ring <= k)).sum() >= 30), 3)
        chosen = states[:, best & (ring <= enough)] if best.any() else recording.reached
        target = space.middle(chosen)
        # An observation matters where the goal is narrow, or off the data's centre.
        inside, overall = (
            np.square(space.difference(points, target)).mean(axis=1) + 1e-20
            for points in (chosen, recording.states)
        )
        relevance = 1 - inside / overall
        rare = best[ring == 0].sum() < 0.8 * len(running)
        has_goal = bool(arrived.any() or (sparse and rare and relevance.max() > 0.4))
        metric = np.maximum(relevance, 0.01) ** 2 if has_goal else np.ones(len(states))
        return cls(
            sparse=sparse,
            steady=steady,
            can_fail=bool((ended & ~arrived).any()),
            has_goal=has_goal,
            goal_ends=bool(arrived.any()),
            goal_reward=goal_reward,
            typical_reward=float(np.sqrt(np.square(running).mean())),
            worst_reward=float(min(np.quantile(running, 0.01), 0)),
            best_reward=float(top),
            largest_reward=float(max(np.abs(rewards[ended | (ring == 0)]).max(), abs(top), 1e-12)),
            target=target.astype(space.precision),
            metric=(metric / metric.sum() / space.scale[:, 0] ** 2).astype(np.float32),
        )

    @property
    def only_to_last(self) -> bool:
        """Every policy that never fails is as good as any other."""
        return self.steady and self.can_fail and not self.has_goal

    @property
    def blind(self) -> bool:
        """No known reward or ending tells one state from another."""
        return self.steady and not self.can_fail and not self.has_goal

    @property
    def goal_unseen(self) -> bool:
        """Every step costs and none has ended an episode, so the way out lies beyond the data."""
        return self.blind and self.best_reward < 0

    def scale(self, steps: float) -> float:
        """The size of a return over so many steps."""
        paid = self.best_reward if self.sparse and self.has_goal else 0
        return max(steps * max(self.typical_reward, paid), self.largest_reward)

    def hint(self, space: Space, states: Array) -> Array:
        """From 0 to 1, and higher nearer to the goal: it ranks policies that earn the same."""
        closeness: Array = 1 / (
            1 + np.sqrt(self.metric @ np.square(space.difference(states, self.target)))
        )
        return 1 - closeness if self.goal_unseen else closeness


def _probe(
    recording: TrainingSet, space: Space, rules: Rules, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array | None, Array]:
    """States, what reaching each pays, whether it ends or succeeds, and its ring.

    Ring 0 is the recording; rings 1 to 3 are made up, ever further out.
    """
    states, actions = recording.reached, recording.actions
    rewards, ended, ring = recording.rewards, recording.terminated, np.zeros(len(recording), int)
    if not rules.learned_reward:
        probes = np.hstack([space.scatter(PROBES, margin, rng) for margin in (0.1, 1, 5)])
        some = rng.choice(actions, probes.shape[1])
        paid, stopped = rules.judge(probes, some, probes)
        states, actions = np.hstack([states, probes]), np.r_[actions, some]
        rewards, ended = np.r_[rewards, paid], np.r_[ended, stopped]
        ring = np.r_[ring, np.repeat([1, 2, 3], PROBES)]
    return states, rewards, ended, rules.succeeded(states, actions, states, ended), ring
