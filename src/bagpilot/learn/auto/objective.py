"""The one objective: how any policy fares in every model that the recording supports."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.learn.auto import constants
from bagpilot.learn.auto.goal import Goal
from bagpilot.model import (
    HARSH,
    Controller,
    Model,
    ModelEnvironment,
    ModelStep,
    Rollouts,
    roll_out,
)


@dataclass(frozen=True)
class Scores:
    """Arrays are (episodes, policies)."""

    rollouts: Rollouts
    succeeded: Bools  # where the model cannot tell: lasted
    shortfall: Floats  # of the mean reward from the best; the recording's own is about 1
    near: Floats  # share of the horizon spent within a few tolerances, under `track`
    scores: Floats


class _BiasedSensors(ModelEnvironment):
    biases: Floats  # (episodes, observations)

    def observations(self) -> Floats:
        return super().observations() + self.biases.take(self.plants.episode, axis=0)


class Objective:
    """An episode scores SUCCESS if it succeeds, less the logarithm of its loss.

    The loss is the shortfall of its rewards, plus a small product of the distance from the goal
    and a power of the command's travel. Where `track` stands for the reward, that product is all,
    and the distance is the tracking error. A logarithm needs no unit: shares are traded for shares.
    """

    def __init__(self, model: Model, goal: Goal) -> None:
        task, rewards, space = model.task, model.samples.rewards, model.task.actions
        self.model, self.goal = model, goal
        self.tracks = bool(task.outcome.errors) and "track" not in model.cannot_tell
        self._rewarded = bool(task.spec.reward) or not self.tracks
        # An episode that has ended pays nothing more, so zero is among the rewards.
        self._best = max(goal.best_reward, 0)
        self._unit = float(self._best - rewards.mean()) or 1.0
        # A failure goes on costing, or to fail early would be a way to save.
        self.failure = max((self._best - min(rewards.min(), 0)) / self._unit, 1.0)
        self._span = np.where(space.high > space.low, space.high - space.low, 1)
        levels = max((len(np.unique(values)) for values in space.table.T), default=0)
        self._still = constants.CHATTER / (levels - 1) if levels > 1 else constants.STILL
        if model.diagnostics.closed_loop:  # what the user's controller moves is smooth enough
            changes = np.abs(np.diff(model.samples.commands, axis=0)) / self._span
            self._still = max(self._still, float(changes.mean()))
        # A tracked signal's own bias cannot be helped, but another's must leave no error.
        tracked = task.inputs_of(
            n for error in task.outcome.errors.values() for n in error.names & task.signals.keys()
        )
        others = [name in task.sensed and name not in tracked for name in task.observation_names]
        self._biases = self.tracks * constants.BIAS * goal.space.scale * others
        latency = min(constants.LATENCY, constants.LATENCY_PERIODS * task.period)
        self.perturbation = replace(
            HARSH,
            gain=constants.GAIN,
            load=constants.LOAD,
            dead_band=constants.DEAD_BAND,
            delay=(0, latency),
        )
        if self.tracks:  # Too much noise helps a policy to last, but makes a regulator restless.
            calmer = replace(self.perturbation, noise=1.0, disturbance=constants.DISTURBANCE)
            self.perturbation = calmer

    def shortfall(self, rewards: Floats) -> Floats:
        """Of each step, from the best reward."""
        return self._rewarded * np.maximum(self._best - rewards, 0) / self._unit

    def distance(self, step: ModelStep) -> Floats:
        """In tolerances under `track`; otherwise the recording's is about 1."""
        if self.tracks:
            weights = 1 / self.model.task.outcome.tolerances / step.errors.shape[1]
            return np.asarray(np.abs(step.errors) @ weights)
        return self.goal.distance(step.observations)

    def __call__(
        self,
        policies: Controller | Sequence[Controller],
        episodes: int,
        horizon: int,
        rng: np.random.Generator,
        copies: int = 1,
    ) -> Scores:
        """The policies meet the same episodes. One controller may stand for `copies` of them."""
        model, task = self.model, self.model.task
        count = episodes * (len(policies) if isinstance(policies, Sequence) else copies)
        distances, near = np.zeros((2, count))

        def watch(step: ModelStep, rows: Ints, alive: Bools) -> None:
            distance = self.distance(step)
            distances[rows] += np.where(alive, distance, 0)
            if self.tracks:
                near[rows] += alive & (distance < constants.NEAR)

        environment = _BiasedSensors(model, rng, self.perturbation)
        environment.biases = self._biases * rng.uniform(-1, 1, (episodes, len(self._biases)))
        with np.errstate(all="ignore"):  # a bad policy may run away
            rollouts = roll_out(
                environment, policies, episodes, horizon, copies=copies, watch=watch
            )
            steps = rollouts.steps
            succeeded = ~rollouts.terminated if rollouts.succeeded is None else rollouts.succeeded
            lost = (rollouts.terminated & ~succeeded) * (horizon - steps + 1) * self.failure
            shortfall = (self.shortfall(rollouts.returns / steps) * steps + lost) / horizon
            loss = shortfall.copy()
            if model.learned_ending and not self.goal.unseen:
                loss += constants.OUTSIDE * rollouts.outside.max(axis=-1) * ~rollouts.terminated
            distance = distances.reshape(steps.shape) / steps
            if self.tracks:
                # The wanted tolerance must not decide how a failure compares with an error.
                distance = np.hypot(distance, constants.CLOSE_ENOUGH) * self.tolerance
            travel = (rollouts.travel / self._span).mean(axis=-1) * task.period + self._still
            loss += constants.REGULATION * distance * travel**constants.SMOOTHNESS
            scores = constants.SUCCESS * succeeded - np.log(np.fmin(loss, 1e6) + 1e-12)
        return Scores(rollouts, succeeded, shortfall, near.reshape(steps.shape) / horizon, scores)

    @cached_property
    def tolerance(self) -> float:
        """The tolerances, as a share of how far the tracked signals spread in the recording."""
        task = self.model.task
        reached = self.model.samples.columns(task)[1]
        spreads = [np.std(reached.get(name, 0)) for name in task.outcome.errors]
        return 1 / max(float(np.mean(spreads / task.outcome.tolerances)), 1)
