"""The task as a decision process in the model, for the learners whose policies have no memory."""

from collections.abc import Sequence

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.learn.auto import constants
from bagpilot.learn.auto.linear_model import command_scale
from bagpilot.learn.auto.selection import Selection
from bagpilot.model import ModelEnvironment
from bagpilot.policy.bases.features import Basis
from bagpilot.policy.batch import BatchPolicy
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.policy.quadratic import QuadraticForm, QuadraticPolicy
from bagpilot.task.actions import ActionSpace, DiscreteActions


class Decisions:
    """A decision is one of a few commands, held long enough for its effect to show.

    For a real-valued command they are the middle of its range, and both ends of each value.
    """

    def __init__(self, selection: Selection) -> None:
        self.selection, samples, space = selection, selection.samples, selection.goal.space
        self.choices: ActionSpace = selection.task.actions
        if not self.choices.discrete:
            middle, half = command_scale(selection.task)
            table = middle + np.vstack([0 * half, np.diag(half), -np.diag(half)])
            self.choices = DiscreteActions({str(n): row for n, row in enumerate(table.tolist())})
        self.count, horizon = len(self.choices.table), selection.model.horizon
        moves = space.difference(samples.next_observations, samples.observations) / space.scale
        pace = np.median(np.linalg.norm(moves, axis=1)) + 1e-9
        longest = max(min(constants.MAX_HOLD, horizon // 20), 1)
        self.hold = int(np.clip(round(constants.STRIDE / pace), 1, longest))
        # Of a decision, not of a period.
        self.gamma = 1 - 1 / float(np.clip(horizon / self.hold / 2, 2, constants.LOOK_AHEAD))

    def states(self, count: int) -> Floats:
        """Observations to learn at: starts, recorded and visited ones, and some about the goal."""
        selection, part = self.selection, count // 7 + 1
        rng, goal, recorded = selection.rng, selection.goal, selection.samples.observations
        environment = ModelEnvironment(selection.model, rng, selection.objective.perturbation)
        offsets = goal.space.difference(rng.choice(recorded, part), goal.centre)
        near = goal.centre + offsets * rng.random((part, 1))
        kinds = [environment.reset(part), rng.choice(recorded, 2 * part), near]
        states = np.vstack([*kinds, rng.choice(selection.visited, part)])
        low, high = np.quantile(states, [0.002, 0.998], axis=0)
        states += constants.STRIDE * states.std(axis=0) * rng.standard_normal(states.shape)
        states = np.vstack([states, rng.uniform(low, high, (2 * part, len(low)))])
        return environment.reset(count, starts=rng.permutation(states)[:count])

    def take(
        self, environment: ModelEnvironment, commands: Floats, shaping: float, gamma: float
    ) -> tuple[Floats, Floats, Bools]:
        """Hold the commands. Give the observations, the rewards, and where episodes ended.

        A reward is minus the objective's loss, with `shaping` as the weight of the distance.
        """
        objective, ended = self.selection.objective, np.zeros(len(commands), bool)
        costs, unit = np.zeros(len(commands)), objective.tolerance if objective.tracks else 1
        for _ in range(self.hold):
            step = environment.step(commands)
            distance = unit * objective.distance(step)
            cost = objective.shortfall(step.rewards) + shaping * distance / (1 + distance)
            costs += np.where(ended, 0, cost / self.hold)
            if (ending := step.terminated & ~ended).any():
                succeeded = environment.succeeded()
                failed = ending if succeeded is None else ending & ~succeeded
                costs += failed * (objective.failure + shaping) / max(1 - gamma, 1e-3)
                ended |= ending
        return step.observations, -costs, ended

    def policies(
        self, basis: Basis, weights: Floats, states: Floats, iterates: Sequence[Floats] = ()
    ) -> list[BatchPolicy]:
        """The greedy policy of (decisions, features) weights.

        A real-valued command follows the slope of their scores instead, at several gains.
        """
        task, info = self.selection.task, self.selection.info
        if not np.isfinite(weights).all():
            return []
        if task.actions.discrete:
            return [GreedyPolicy(info, basis, weights, iterates)]
        form = QuadraticForm(basis, task.actions, *command_scale(task))
        up, down = np.split(weights[1:], 2)
        slopes = (up - down) / 2
        scores = basis(states[:1000]) @ slopes.T
        if form.slopes.size != basis.size:
            slopes = scores.T @ np.linalg.pinv(form.slopes(states[:1000])).T
        bend = np.diag(np.abs(scores).mean(axis=0) + 1e-12)[np.triu_indices(form.width)]
        return [
            QuadraticPolicy(info, form, np.r_[weights[0], slopes.ravel(), -bend / (2 * gain)])
            for gain in constants.SLOPE_GAINS
        ]
