"""What a task asks for, read from its rewards: to last, to arrive, or just to earn."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bagpilot.learn.model.arrays import Array
from bagpilot.learn.model.recording import Recording
from bagpilot.learn.model.rules import Rules
from bagpilot.learn.model.space import Space

PROBES = 20_000
SPARSE_VALUES = 12
"""A reward with no more values than this gives no slope to follow."""


@dataclass(frozen=True)
class Aim:
    """The rewards' scale, and the states that they point to."""

    sparse: bool
    can_fail: bool
    has_goal: bool
    """Some rare states pay more than the rest."""
    goal_ends: bool
    """To reach the goal ends the episode."""
    blind: bool
    """No known reward or ending tells one state from another."""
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
    def of(cls, recording: Recording, space: Space, rules: Rules, rng: np.random.Generator) -> Aim:
        """Read the recording and, where the task states its rules, states that it never reached."""
        states, actions = recording.reached, recording.actions
        rewards, ended = recording.rewards, recording.terminated
        running = rewards[~ended | ended.all()]
        if not rules.learned_reward:
            probes = np.hstack([space.scatter(PROBES, margin, rng) for margin in (0.1, 1, 5)])
            some = rng.choice(actions, probes.shape[1])
            paid, stopped = rules.judge(probes, some, probes)
            # Far from the data, only a goal is of interest, and only if none lies nearer.
            near = np.arange(len(some)) < PROBES
            kept = near | (paid > max(rewards.max(), paid[near].max())) & (
                len(np.unique(paid)) <= SPARSE_VALUES
            )
            kept |= stopped & (not ended.any() and not stopped[near].any())
            states, actions = np.hstack([states, probes[:, kept]]), np.r_[actions, some[kept]]
            rewards, ended = np.r_[rewards, paid[kept]], np.r_[ended, stopped[kept]]
        recorded = np.arange(len(rewards)) < len(recording)
        succeeded = rules.succeeded(states, actions, states, ended)

        usual, high = np.quantile(running, [0.5, 0.9])
        top = float(rewards[~ended].max(initial=running.max()))
        sparse = len(np.unique(running.round(9))) <= SPARSE_VALUES
        # Where every step costs the same, an ending that costs no more is a relief.
        goal_reward = float(usual if sparse and high < 0 else max(high, 0) * 1.001 + 1e-9)
        arrived = ended & (rewards >= goal_reward if succeeded is None else succeeded)
        if arrived.any():
            best = arrived
        elif sparse and top == running.min() and succeeded is not None and succeeded.any():
            best = succeeded & (recorded | (not succeeded[recorded].any()))
        elif sparse:
            best = ~ended & (rewards >= top) & (recorded | (top > usual))
        else:
            best = ~ended & (rewards >= np.quantile(rewards[~ended | ended.all()], 0.99))
        has_goal = bool(
            arrived.any()
            or (sparse and best.sum() > 0 and best[recorded].sum() < 0.5 * len(running))
        )

        chosen = states[:, best] if best.any() else states
        target, metric = space.middle(chosen), np.ones(len(states))
        if has_goal:  # An observation matters where the goal is narrow, or off the data's centre.
            inside, overall = (
                np.square(space.difference(points, target)).mean(axis=1) + 1e-20
                for points in (chosen, recording.reached)
            )
            metric = np.maximum(1 - inside / overall, 0.01) ** 2
        return cls(
            sparse=sparse,
            can_fail=bool((ended & ~arrived).any()),
            has_goal=has_goal,
            goal_ends=bool(arrived.any()),
            blind=bool(not ended.any() and not has_goal and np.ptp(rewards) == 0),
            goal_reward=goal_reward,
            typical_reward=float(np.sqrt(np.square(running).mean())),
            worst_reward=float(min(np.quantile(running, 0.01), 0)),
            best_reward=top,
            largest_reward=float(max(np.abs(rewards[ended | recorded]).max(), abs(top), 1e-12)),
            target=target.astype(np.float32),
            metric=(metric / metric.sum() / space.scale[:, 0] ** 2).astype(np.float32),
        )

    @property
    def only_to_last(self) -> bool:
        """Every policy that never fails is as good as any other."""
        return self.sparse and self.can_fail and not self.has_goal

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
