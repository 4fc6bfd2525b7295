"""Fit every structure to a recording, and keep those that it supports."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.errors import BagpilotError
from bagpilot.model import constants
from bagpilot.model.diagnostics import Diagnostics
from bagpilot.model.evidence import Evidence, fit_structures, supported
from bagpilot.model.learned_outcome import LearnedEnding, LearnedReward
from bagpilot.model.outputs import Outputs
from bagpilot.model.prediction import Errors
from bagpilot.model.series import Series
from bagpilot.model.structure import Structure
from bagpilot.samples.transitions import Samples
from bagpilot.task.expressions import Expression
from bagpilot.task.task import Task
from bagpilot.threads import serial_blas


@dataclass(frozen=True)
class Model:
    """A stand-in for the robot. `ModelEnvironment` runs it."""

    task: Task
    samples: Samples  # with their commands, and without mirror images
    outputs: Outputs
    series: Series  # with mirror images after the recorded rows, if `mirrored`
    mirrored: bool
    structures: tuple[Structure, ...]  # those that the data supports, best first
    tried: Evidence  # every structure that was fitted, with its held-out errors
    learned_ending: LearnedEnding | None  # None where the task states it, or nothing ends
    learned_reward: LearnedReward | None

    @property
    def horizon(self) -> int:
        """The periods in a simulated episode."""
        return min(self.task.max_steps, constants.MAX_HORIZON)

    @property
    def evidence(self) -> dict[str, Errors]:
        """The held-out errors of every structure that was fitted, by name, the best first."""
        return {structure.name: errors for structure, errors in self.tried.items()}

    @cached_property
    def diagnostics(self) -> Diagnostics:
        best = self.structures[0]
        return Diagnostics.of(best, self.evidence[best.name], self.series, self.samples.sources)

    @cached_property
    def cannot_tell(self) -> dict[str, list[str]]:
        """Keys of the task that a simulation cannot compute, with the signals that it lacks."""
        outcome = self.task.outcome
        reads = {
            "terminated": _reads(outcome.terminated),
            "reward": _reads(outcome.reward),
            "success": _reads(outcome.success),
            "track": _reads(*outcome.errors.values()),
            "limits": set(self.task.spec.limits),
        }
        lacking = {key: sorted(names & set(self.outputs.missing)) for key, names in reads.items()}
        return {key: names for key, names in lacking.items() if names}

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest recorded value of each output."""
        columns = self.series.outputs.T
        return np.array([c.min() for c in columns]), np.array([c.max() for c in columns])

    def outside(self, outputs: Floats) -> Bools:
        """Which of (rows, outputs) lie well beyond all that was recorded."""
        middle, reach = self._believed
        return np.asarray(np.abs(self.series.difference(outputs, middle)) > reach)

    @cached_property
    def _believed(self) -> tuple[Floats, Floats]:
        low, high = (bound.copy() for bound in self.bounds)
        for output in np.flatnonzero(self.series.wrapped):  # the circle, less its widest gap
            angles = np.sort(self.series.outputs[:, output])
            gaps = np.diff(angles, append=angles[0] + 2 * np.pi)
            high[output] = angles[gaps.argmax()]
            low[output] = high[output] + gaps.max() - 2 * np.pi
        margin = constants.MARGIN * np.minimum(high - low, np.where(self.series.wrapped, 1, np.inf))
        return (low + high) / 2, (high - low) / 2 + margin + 1e-9


def why_no_model(task: Task, samples: Samples) -> str | None:
    """What keeps a model from being fitted, if anything."""
    if task.long_actions:
        return "actions that run for many periods cannot be modelled"
    if len(samples) < constants.MIN_TRANSITIONS:
        return f"a model needs at least {constants.MIN_TRANSITIONS} transitions: record more"
    outputs = Outputs.choose(task, *samples[:1000].for_task(task).columns(task))
    if not outputs.names:
        return "the task reads no signal of the robot, so there is nothing to model"
    if len(outputs.names) > constants.MAX_OUTPUTS:
        return (
            f"a model can predict at most {constants.MAX_OUTPUTS} signals: "
            "use fewer, or give learner.basis with the algorithm lspi or fqi"
        )
    return None


def fit_model(task: Task, samples: Samples, mirror: bool = True, seed: int = 0) -> Model:
    """The same samples and seed give the same model. `mirror` uses the task's, if it has one."""
    if problem := why_no_model(task, samples):
        raise BagpilotError(problem)
    rng, samples = np.random.default_rng([seed, 0]), samples.for_task(task)
    outputs = Outputs.choose(task, *samples.columns(task))
    series = Series.of(task, samples, outputs).thinned(constants.MAX_TRANSITIONS)
    images = _mirror_images(task, outputs, series) if mirror else None
    series = series.joined(images) if images else series
    with serial_blas():
        tried = fit_structures(series, rng)
        structures = tuple(supported(tried, series, rng))
    model = Model(task, samples, outputs, series, bool(images), structures, tried, None, None)
    return _with_learned_outcome(model, rng)


def _mirror_images(task: Task, outputs: Outputs, series: Series) -> Series | None:
    """None unless the task's mirror says what becomes of every output and of the command."""
    mirror = task.mirror
    if not mirror or mirror.command_map is None or set(outputs.signals) - {*task.observation_names}:
        return None
    signs = dict(zip(task.observation_names, mirror.signs, strict=True))
    columns = outputs.columns(series.outputs)
    return replace(
        series,
        outputs=outputs.of({name: signs[name] * column for name, column in columns.items()}),
        commands=mirror.of_commands(series.commands),
        set_points=series.set_points * [signs.get(name, 1) for name in task.set_points],
    )


def _with_learned_outcome(model: Model, rng: np.random.Generator) -> Model:
    outcome, series, samples = model.task.outcome, model.series, model.samples
    rows = np.flatnonzero(~series.last)
    reached, ended = series.outputs[rows + 1], samples.terminated[series.transitions[rows]]
    ending = reward = None
    if ended.any() and (not outcome.terminated or "terminated" in model.cannot_tell):
        ending = LearnedEnding(reached, ended, series.wrapped, rng)
    if not outcome.reward or "reward" in model.cannot_tell:
        steps = np.hstack([reached, series.outputs[rows], series.commands[rows]])
        reward = LearnedReward(
            steps, ended, samples.rewards[series.transitions[rows]], series.wrapped, rng
        )
    return replace(model, learned_ending=ending, learned_reward=reward)


def _reads(*expressions: Expression | None) -> set[str]:
    return {name for e in expressions if e for name in e.names | e.previous_names}
