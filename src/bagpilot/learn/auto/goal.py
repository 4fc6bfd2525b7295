"""Where the task wants the robot, as a point and a distance. It guides the search; the task's own
definition of success judges it."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.learn.auto import constants
from bagpilot.model import Model
from bagpilot.task.expressions import Expression, wrap
from bagpilot.task.task import Task


@dataclass(frozen=True)
class Space:
    """The recorded observations' middle and spread, and which of them are angles."""

    middle: Floats
    scale: Floats
    angles: Bools

    @classmethod
    def of(cls, model: Model) -> Space:
        task, recorded = model.task, model.samples.observations
        turning = {*task.wrapped, *np.array(model.outputs.names)[model.outputs.wrapped]}
        angles = np.array([name in turning for name in task.observation_names])
        middle = np.where(angles, _mean_angle(recorded), np.median(recorded, axis=0))
        scale = cls(middle, middle, angles).difference(recorded, middle).std(axis=0)
        for column, name in enumerate(task.observation_names):
            if ends := task.signals[name].set_point:  # it may have stood still in the recording
                middle[column], scale[column] = np.mean(ends), np.ptp(ends) / np.sqrt(12)
        return cls(middle, np.where(scale > 1e-9 * np.abs(middle), scale, 1.0), angles)

    def difference(self, observations: Floats, others: Floats) -> Floats:
        """Angles go the shorter way round."""
        difference = observations - others
        if self.angles.any():
            difference[..., self.angles] = wrap(difference[..., self.angles])
        return difference


@dataclass(frozen=True)
class Goal:
    """The best states lie about `centre`, within an ellipsoid that `whitening` makes a ball."""

    space: Space
    centre: Floats  # (observations,)
    whitening: Floats  # (observations, directions); the recording is at a distance of about 1
    errors: list[str]  # each tracked error, as an expression of the observations
    best_reward: float
    unseen: bool = False  # then `centre` is the recording's, and the goal lies away from it

    def distance(self, observations: Floats) -> Floats:
        """Of each row."""
        offsets = self.space.difference(observations, self.centre) @ self.whitening
        distance = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        return np.asarray(2 / (1 + distance) if self.unseen else distance)

    @classmethod
    def of(cls, model: Model, rng: np.random.Generator) -> Goal:
        task, space, recorded = model.task, Space.of(model), model.samples.next_observations
        states, rewards, wanted = _examples(model, space, rng)
        errors = _tracked_errors(model)
        unseen = not errors and _unseen(space, states, rewards, wanted)
        if unseen and not wanted.all():
            wanted = ~wanted
        states, paid = states[wanted], rewards[wanted]
        count = min(max(round(constants.BEST_SHARE * len(paid)), constants.FEWEST_BEST), len(paid))
        best = paid >= np.sort(paid)[-count]
        if (above := paid > np.median(paid)).any():  # a rare prize is not mixed with the usual
            best &= above
        states = states[best]
        centre = np.where(space.angles, _mean_angle(states), states.mean(axis=0))
        offsets = space.difference(states, centre) / space.scale
        # One made-up example as wide as the recording keeps a few real ones from seeming exact.
        spread = (offsets.T @ offsets + np.eye(len(centre))) / (len(offsets) + 1)
        whitening = np.linalg.cholesky(np.linalg.inv(spread)) / space.scale[:, None]
        if errors:
            centre = _without_error(task, errors, centre, space.scale)
        usual = cls(space, centre, whitening, errors, 0).distance(recorded).mean()
        whitening /= usual or 1
        return cls(space, centre, whitening, errors, float(rewards.max()), unseen)


def linearised(task: Task, texts: list[str], at: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """The values of expressions at an observation, and their (observations, expressions) slopes."""
    nudges = 1e-4 * scale
    rows = at + np.vstack([0 * at, np.diag(nudges), -np.diag(nudges)])
    columns = dict(zip(task.observation_names, rows.T, strict=True))
    values = np.array([Expression(text).array(columns, columns, len(rows)) for text in texts]).T
    ahead, behind = np.split(np.nan_to_num(values[1:]), 2)
    return np.nan_to_num(values[0]), (ahead - behind) / (2 * nudges[:, None])


def as_previous(text: str, names: set[str]) -> str:
    """The expression, a period earlier."""
    return re.sub(r"\b[A-Za-z_]\w*", lambda word: "prev." * (word[0] in names) + word[0], text)


def _examples(model: Model, space: Space, rng: np.random.Generator) -> tuple[Floats, Floats, Bools]:
    """States, what reaching each pays, and whether an episode that ended there would succeed.

    Where the task's expressions read only observations, they are tried on made-up states too.
    """
    task, samples, outcome = model.task, model.samples, model.task.outcome
    states, rewards, ended = samples.next_observations, samples.rewards, samples.terminated
    left, reached = samples.columns(task)
    low, high = np.log(constants.PROBE_REACH)
    reach = np.exp(rng.uniform(low, high, (constants.PROBES, len(space.scale))))
    probes = space.middle + space.scale * reach * rng.uniform(-1, 1, reach.shape)
    probes[:, space.angles] = wrap(probes[:, space.angles])
    for column, name in enumerate(task.observation_names):
        if ends := task.signals[name].set_point:
            probes[:, column] = rng.uniform(*ends, len(probes))
    probed = dict(zip(task.observation_names, probes.T, strict=True))
    probed |= task.action_values(np.zeros(len(probes)), task.rest, task.period)
    probed = task.derivation.batch(probed, None, len(probes))
    paid, stopped = outcome.of_steps(probed, probed, len(probes))
    stated = outcome.success.names | outcome.success.previous_names if outcome.success else set()
    stated &= task.signals.keys()
    if paid is not None and not model.learned_ending and stated <= probed.keys():
        ending = np.zeros(len(probes), bool) if stopped is None else stopped != 0
        if stopped is not None or not outcome.terminated:
            states, ended = np.vstack([states, probes]), np.r_[ended, ending]
            rewards = np.r_[rewards, np.where(np.isfinite(paid), paid, rewards.min())]
            left, reached = (
                {name: np.r_[side[name], probed[name]] for name in stated & side.keys()}
                for side in (left, reached)
            )
    wanted = ~ended
    if outcome.success and stated <= reached.keys():
        last = {"terminated": ended * 1.0, "truncated": ~ended * 1.0, "step": task.max_steps}
        actions = task.action_values(np.zeros(len(ended)), task.rest, task.period)
        on_track = np.ones((len(ended), 0))
        succeeded = outcome.succeeded(actions | left, reached | actions | last, on_track)
        wanted = succeeded if succeeded.any() else wanted
    return states, rewards, wanted if wanted.any() else ~wanted


def _unseen(space: Space, states: Floats, rewards: Floats, wanted: Bools) -> bool:
    """Every step costs alike, and arrivals are none, or too few to place and all far out."""
    arrived = wanted & ~wanted.all()
    costs = rewards[~arrived]
    if arrived.sum() >= constants.FEWEST_BEST or np.ptp(costs) > 0 or costs[0] >= 0:
        return False
    far = np.linalg.norm(space.difference(states, space.middle) / space.scale, axis=1)
    return bool((far[arrived] > np.quantile(far, 0.9)).all())


def _tracked_errors(model: Model) -> list[str]:
    """An error that reads more than the observations is replaced by its best linear estimate."""
    task, samples, names = model.task, model.samples, model.task.observation_names
    if "track" in model.cannot_tell:
        return []
    texts = []
    for error in task.outcome.errors.values():
        if error.names <= set(names) and not error.previous_names:
            texts.append(error.text)
            continue
        left, reached = samples.columns(task)
        if not error.names <= reached.keys():
            return []
        inputs = np.column_stack([samples.next_observations, np.ones(len(samples))])
        weights = np.linalg.lstsq(inputs, error.array(reached, left, len(samples)), rcond=1e-8)[0]
        terms = zip(weights.tolist(), (*names, "1"), strict=True)
        texts.append(" + ".join(f"{weight!r} * {name}" for weight, name in terms))
    return texts


def _without_error(task: Task, errors: list[str], near: Floats, scale: Floats) -> Floats:
    """One step of Newton's method, which leaves the set points alone."""
    values, slopes = linearised(task, errors, near, scale)
    free = scale * [name not in task.set_points for name in task.observation_names]
    return np.asarray(near - free * (values @ np.linalg.pinv(slopes * free[:, None], 1e-8)))


def _mean_angle(rows: Floats) -> Floats:
    return np.asarray(np.arctan2(np.sin(rows).mean(axis=0), np.cos(rows).mean(axis=0)))
