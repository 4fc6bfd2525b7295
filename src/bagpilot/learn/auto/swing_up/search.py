"""From a swing-up problem to a network: fresh attempts in short episodes, then refinement."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.auto.swing_up import constants
from bagpilot.learn.auto.swing_up.constants import Phase
from bagpilot.learn.auto.swing_up.costs import Cost, ShapedCost, goal_errors
from bagpilot.learn.auto.swing_up.descent import descend
from bagpilot.learn.auto.swing_up.episodes import Episodes, sampled_models
from bagpilot.learn.auto.swing_up.holding import holding_laws
from bagpilot.learn.auto.swing_up.inputs import design_inputs
from bagpilot.learn.auto.swing_up.kernels import single
from bagpilot.learn.auto.swing_up.problem import Problem
from bagpilot.learn.auto.swing_up.teacher import Teacher
from bagpilot.model import Perturbation
from bagpilot.policy.network import Layers

_TEST = Phase(0, 128, near=0, network=0, law=0, last=0)
_ATTEMPTS_SHARE = 0.6  # of the budget


class Attempt(NamedTuple):
    layers: Layers
    span: float  # the time that it had to get up
    caught: float  # the share of episodes that end near the goal's angles, within all limits
    success: float
    loss: float  # less is better


class Search:
    """Spends at most about `budget` steps. `progress` hears how many have gone."""

    def __init__(
        self,
        problem: Problem,
        perturbation: Perturbation,
        budget: int,
        rng: np.random.Generator,
        progress: Callable[[int], None],
    ) -> None:
        self.problem, self._budget, self._rng, self._progress = problem, budget, rng, progress
        self.inputs, self._wiring = design_inputs(problem, rng)
        self._mild, self._harsh = (
            sampled_models(problem, perturbation, share, rng) for share in constants.HARSHNESS
        )
        self._bold, self._smooth, self._calm = (
            ShapedCost(problem, travel) for travel in constants.TRAVEL
        )
        # One joint is learned everywhere as quickly as from one start.
        self._everywhere = problem.n == 1 or not problem.hangs
        self._spent = 0.0

    def run(self) -> Attempt:
        """The best swing-up found."""
        law, attempts = self._best_law(), []
        if self.problem.n == 1:
            episodes = self._episodes(constants.LESSON_SPAN, constants.LESSON, anywhere=1)
            episodes.bound *= 1e-9  # imitation needs no gradient through time
            taught = self._descend(
                episodes, self._fresh(law), Teacher(self.problem), constants.LESSON
            )
            attempts.append(self._judged(taught, constants.SPANS[0]))
            if attempts[0].success >= constants.RELIABLE:
                return self._calmed(attempts[0])
        anywhere = constants.ANYWHERE * self._everywhere
        cost = ShapedCost(self.problem, constants.TRAVEL[0], constants.BARRIER[0])
        longest = constants.IN_TIME * self.problem.task.max_steps / self.problem.unit
        for span in (min(span, longest) for span in constants.SPANS):
            promising = attempts and attempts[-1].caught > constants.PROMISING
            if promising or self._spent > _ATTEMPTS_SHARE * self._budget:
                break
            episodes = self._episodes(span, constants.ATTEMPT, anywhere)
            layers = self._descend(episodes, self._fresh(law), cost, constants.ATTEMPT)
            attempts.append(self._judged(layers, span))
        return self._calmed(self._refined(min(attempts, key=lambda attempt: attempt.loss)))

    def _refined(self, best: Attempt) -> Attempt:
        """Longer episodes, until it is reliable or stalls. A setback slows the rate.

        One that succeeds with ease must also bear harsher models and smoother commands.
        """
        phase, eased, stalls = constants.REFINING, best.success > constants.PROMISING, 0
        anywhere = constants.ANYWHERE * self._everywhere
        while True:
            episodes = self._episodes(best.span + constants.SETTLING, phase, anywhere, eased)
            cost = self._smooth if best.success > constants.PROMISING else self._bold
            last = self._judged(self._descend(episodes, best.layers, cost, phase), best.span)
            stalls += not eased and last.loss > best.loss - constants.PROGRESS
            if last.success >= constants.RELIABLE or last.loss < best.loss:
                best = last
            elif not eased:
                phase = phase._replace(network=phase.network / 2, law=phase.law / 2)
            done = last.success >= constants.RELIABLE or stalls >= constants.STALLS
            if done or self._spent > self._budget:
                return best
            eased = False

    def _calmed(self, attempt: Attempt) -> Attempt:
        """With the linear law tuned to hold still, if it then catches the swing as well."""
        if attempt.success < constants.RELIABLE:
            return attempt
        episodes = self._episodes(2 * constants.SETTLING, constants.CALMING, harsh=True)
        layers = self._descend(episodes, attempt.layers, self._calm, constants.CALMING)
        calmed = self._judged(layers, attempt.span)
        return calmed if calmed.success >= attempt.success - 1 / _TEST.particles else attempt

    def _episodes(
        self, span: float, phase: Phase, anywhere: float = 0, harsh: bool = False
    ) -> Episodes:
        problem, models = self.problem, self._harsh if harsh else self._mild
        shape = max(min(round(span * problem.unit), problem.task.max_steps), 2), phase.particles
        return Episodes(problem, self._wiring, models, shape, self._rng, phase.near, anywhere)

    def _descend(self, episodes: Episodes, layers: Layers, cost: Cost, phase: Phase) -> Layers:
        self._progress(round(self._spent))
        counted = episodes.periods * min(1, constants.PERIODS_A_UNIT / self.problem.unit)
        self._spent += phase.steps * phase.particles * counted
        return descend(episodes, layers, cost, phase, self._rng)

    def _judged(self, layers: Layers, span: float) -> Attempt:
        """A success keeps within the limits, and is mostly within tolerance in the later half."""
        problem, n = self.problem, self.problem.n
        episodes = self._episodes(2 * max(span, *constants.SPANS[:2]), _TEST, self._everywhere)
        episodes.run(layers, self._smooth)
        errors = goal_errors(problem, episodes.trace, episodes.targets)[episodes.periods // 2 :]
        sizes = np.abs(errors[:, :n])
        states, (low, high) = episodes.trace.states[:, : 2 * n], problem.limits[:, :, None]
        safe = ((low < states) & (states < high)).all(axis=(0, 1))
        ending = sizes[-math.ceil(3 * problem.unit) :, problem.angle].max(axis=(0, 1))
        caught = float(np.mean(safe & (ending < constants.CAUGHT)))
        within = (sizes < problem.tolerance[:, None]).mean(axis=0) > 0.55
        success = float(np.mean(safe & within.all(axis=0)))
        distance = np.log1p(np.square(problem.basin @ errors).sum(axis=1)).mean()
        loss = float(np.nan_to_num(0.2 * distance - success - caught, nan=np.inf))
        return Attempt(layers, span, caught, success, loss)

    def _best_law(self) -> Floats:
        """The one that holds the goal at least cost, in the full models with their friction."""
        episodes = self._episodes(constants.SETTLING, _TEST._replace(particles=64, near=1))

        def loss(law: Floats) -> float:
            layers = self._fresh(law)
            layers.first[-1] = 0  # its zone is everywhere
            return float(np.sqrt(episodes.run(layers, self._calm)).mean())

        return min(holding_laws(self.problem, self.inputs, self._rng), key=loss)

    def _fresh(self, law: Floats) -> Layers:
        (m, features), n, units = law.shape, self.problem.n, constants.UNITS
        distance = np.zeros(features)
        distance[n : 2 * n] = self.problem.angle / (math.cos(constants.HOLDING_ZONE) - 1)
        distance[-1] = -distance.sum()
        hidden, second, third = (
            size * self._rng.standard_normal(shape) / math.sqrt(shape[1])
            for size, shape in ((1.5, (units, features)), (1, (units, units)), (0.3, (m, units)))
        )
        layers = np.vstack([hidden, law, distance]), second, third
        return Layers(*map(single, layers))
