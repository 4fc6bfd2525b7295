"""A fitted model as an environment: many episodes of the task, stepped together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model.fitting import Model
from bagpilot.model.plant import LIKELY, Perturbation, Plants
from bagpilot.model.starts import (
    SetPoints,
    draw_starts,
    outputs_for,
    recorded_set_points,
    varied_set_points,
)
from bagpilot.model.structure import Structure
from bagpilot.task.actions import NO_ACTION


class ModelStep(NamedTuple):
    """What one period led to, a row for each robot."""

    observations: Floats
    rewards: Floats
    terminated: Bools  # also where a signal passed the task's `limits`
    applied: Floats  # (rows, width): the command within its range and slew
    errors: Floats  # (rows, tracked): each tracked signal less what it should be
    signals: dict[str, Floats]  # all that the model predicts or the task derives from those


class ModelEnvironment:
    """Runs one structure or, by default, all that the data supports, in equal shares.

    Rows that have terminated go on being stepped, until `restart` or `keep` removes them.
    """

    def __init__(
        self,
        model: Model,
        rng: np.random.Generator,
        perturbation: Perturbation = LIKELY,
        structure: Structure | None = None,
    ) -> None:
        self.model, self.task, self.rng, self.perturbation = model, model.task, rng, perturbation
        self.structures = (structure,) if structure else model.structures
        task, outcome = self.task, self.task.outcome
        self._limits = {n: r for n, r in task.spec.limits.items() if n not in model.outputs.missing}
        self._tracks = bool(outcome.errors) and "track" not in model.cannot_tell
        self._tells_success = not model.cannot_tell.keys() - {"reward"}
        stated = (*task.derived.values(), outcome.terminated, outcome.reward, outcome.success)
        self._reads_index = task.actions.discrete and any(
            "action" in e.names | e.previous_names for e in stated if e
        )

    def reset(
        self,
        count: int,
        copies: int = 1,
        starts: Floats | None = None,
        *,
        along: Ints | None = None,
        set_points: SetPoints | None = None,
        horizon: int | None = None,
    ) -> Floats:
        """Begin `count` episodes, and give (count * copies, observations).

        Row `episode * copies + copy` shares start, model, noise and set points with its copies.
        Episodes begin as the recorded ones did; or at the (count, observations) `starts`; or
        `along` these rows of `model.series`, with the hidden state and set points recorded there.
        `horizon` stands for the task's time limit: for the set points' steps, and for success.
        """
        model, series = self.model, self.model.series
        self.horizon = horizon or model.horizon
        self.plants = Plants(
            self.structures,
            series,
            self.perturbation,
            (count, copies),
            self.task.actions.high - self.task.actions.low,
            self.rng,
        )
        episode = self.plants.episode
        if along is None:
            outputs = draw_starts(model, count, self.rng, self.perturbation.blur)
            outputs = outputs if starts is None else outputs_for(model, starts, outputs)
            self.plants.start(outputs)
            self.applied = np.tile(series.rest, (len(episode), 1))
        else:
            outputs = series.outputs[along]
            self.plants.resume(along)
            self.applied = series.earlier_commands(1, along[episode])
        if set_points is None and self.task.set_points:
            set_points = (
                varied_set_points(model, count, self.horizon, self.rng, starts)
                if along is None
                else recorded_set_points(model, along)
            )
        self._set_points, self._clock = set_points, 0
        self.outputs: Floats = outputs[episode]
        self.steps = np.zeros(len(episode), np.int64)  # of each row's episode so far
        self._on_track = np.zeros((len(episode), len(self.task.outcome.errors)))
        self._ended = self._stopped = np.zeros(len(episode), bool)
        self.signals = self._left = self._derive(None)
        if along is not None:
            self._recall(along[episode])
        return self.observations()

    def step(self, commands: Floats, limited: bool = True) -> ModelStep:
        """Send (rows, width) commands, in their own units, for one period.

        Recorded commands were really sent, and so are not `limited` by range and slew.
        """
        task, outcome, count = self.task, self.task.outcome, len(commands)
        commands = np.asarray(commands, float)
        self.applied = (
            task.command_limits.apply_rows(commands, self.applied) if limited else commands
        )
        before, self.outputs = self.outputs, self.plants.step(self.applied)
        self._clock, self.steps = self._clock + 1, self.steps + 1
        left = self._left = self.signals
        now = self.signals = self._derive(left)
        if self.model.learned_ending:
            now["terminated"] = self.model.learned_ending(self.outputs).astype(float)
        rewards, ended = outcome.of_steps(left, now, count)
        self._ended = now.get("terminated", np.zeros(count)) != 0 if ended is None else ended != 0
        if self.model.learned_reward:
            steps = np.hstack([self.outputs, before, self.applied])
            rewards = self.model.learned_reward(steps, self._ended)
        elif rewards is None or not np.isfinite(rewards.sum()):
            # An expression may have no value in a state that only a model reaches.
            rewards = (
                np.zeros(count) if rewards is None else np.where(np.isfinite(rewards), rewards, 0)
            )
        self._stopped = np.zeros(count, bool)
        for name, (low, high) in self._limits.items():
            self._stopped |= (now[name] < low) | (now[name] > high)
        errors = np.empty((count, 0))
        if self._tracks:
            errors = outcome.tracking_errors(left, now, count)
            late = self.steps > self.horizon // 2
            self._on_track += (np.abs(errors) <= outcome.tolerances) & late[:, None]
        terminated = self._ended | self._stopped
        return ModelStep(self.observations(), rewards, terminated, self.applied, errors, now)

    def observations(self) -> Floats:
        """(rows, observations), now."""
        names = self.task.observation_names
        observations = np.empty((len(self.outputs), len(names)))
        for column, name in enumerate(names):
            observations[:, column] = self.signals[name]
        return observations

    def succeeded(self) -> Bools | None:
        """Which rows succeed if the last step ended their episode; None if the model cannot tell.

        A row that has not terminated counts as having lasted to the time limit.
        """
        if not self._tells_success:
            return None
        last = {
            **self.signals,
            "terminated": self._ended * 1.0,
            "truncated": ~self._ended * 1.0,
            "step": np.where(self._ended, self.steps, self.task.max_steps),
        }
        share = self._on_track / np.maximum(self.steps - self.horizon // 2, 1)[:, None]
        return self.task.outcome.succeeded(self._left, last, share) & ~self._stopped

    def outside(self) -> Bools:
        """(rows, outputs): which lie well beyond all that was recorded."""
        return self.model.outside(self.outputs)

    def restart(self, which: Bools, starts: Floats | None = None) -> Floats:
        """Begin new episodes in the marked rows, in the same models; give all observations."""
        outputs = draw_starts(self.model, int(which.sum()), self.rng, self.perturbation.blur)
        self.outputs = self.outputs.copy()
        self.outputs[which] = (
            outputs if starts is None else outputs_for(self.model, starts, outputs)
        )
        self.plants.restart(which, self.outputs)
        self.applied = np.where(which[:, None], self.model.series.rest, self.applied)
        self.steps[which], self._on_track[which] = 0, 0
        fresh = self._derive(None)
        self.signals = {name: np.where(which, fresh[name], self.signals[name]) for name in fresh}
        return self.observations()

    def keep(self, kept: Bools) -> None:
        """Drop the rows that are not marked, to save time. The others go on as they would have."""
        self.plants.keep(kept)
        for name in ("outputs", "applied", "steps", "_on_track", "_ended", "_stopped"):
            setattr(self, name, getattr(self, name)[kept])
        self.signals, self._left = (
            {name: column[kept] for name, column in columns.items()}
            for columns in (self.signals, self._left)
        )

    def _recall(self, rows: Ints) -> None:
        """Give rates, filters and integrals the values that were recorded at these rows."""
        model, series = self.model, self.model.series
        recorded = model.samples[series.transitions[rows]].columns(self.task)[0]
        usable = ~series.last[rows] & (rows < len(series) // (1 + model.mirrored))
        for name in self.task.derived.keys() & recorded.keys() & self.signals.keys():
            reads = map(self.task.signals.get, self.task.inputs_of([name]))
            if not any(signal and signal.set_point for signal in reads):  # which may be others now
                self.signals[name] = np.where(usable, recorded[name], self.signals[name])

    def _derive(self, left: dict[str, Floats] | None) -> dict[str, Floats]:
        """Every signal, from the outputs. Without `left`, as in an episode's first state."""
        task, count = self.task, len(self.outputs)
        now = self.model.outputs.columns(self.outputs)
        if self._set_points:
            levels = self._set_points(self._clock).take(self.plants.episode, axis=0)
            now.update(zip(task.set_points, levels.T, strict=True))
        index = np.full(count, NO_ACTION if left is None else 0)
        if self._reads_index and left is not None:
            index = task.actions.nearest(self.applied)
        duration = np.full(count, 0.0 if left is None else task.period)
        now.update(task.action_values(index, self.applied.T, duration))
        return task.derivation.batch(now, left, count)
