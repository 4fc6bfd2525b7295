"""Proposes what LSPI and fitted Q iteration learn, from the recording and from the model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bagpilot.learn.auto import constants
from bagpilot.learn.auto.decisions import Decisions
from bagpilot.learn.auto.linear_model import command_scale
from bagpilot.learn.auto.scaled_bases import gaussians
from bagpilot.learn.auto.selection import Proposal, Selection
from bagpilot.learn.linear.fitted_q import fitted_q
from bagpilot.learn.linear.iteration import Iteration
from bagpilot.learn.linear.lspi import lspi
from bagpilot.learn.linear.lstdq import Lstdq
from bagpilot.learn.linear.quadratic_lstdq import QuadraticLstdq, rising_discounts
from bagpilot.model import EXACT, ModelEnvironment, Perturbation
from bagpilot.policy.bases.builders import build_basis
from bagpilot.policy.bases.features import Basis, Polynomial
from bagpilot.policy.batch import BatchPolicy
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.policy.quadratic import QuadraticForm, QuadraticPolicy
from bagpilot.samples.transitions import Samples
from bagpilot.task.actions import RealActions
from bagpilot.task.settings.learners import FqiSettings, LspiSettings


class Values:
    """Proposers for one of the two methods. A setting that is given holds in all of their runs."""

    def __init__(self, settings: LspiSettings | FqiSettings) -> None:
        self._settings = settings
        self._method = "LSPI" if isinstance(settings, LspiSettings) else "fitted Q"

    def on_recording(self, selection: Selection, _steps: int) -> None:
        """Over the given basis, or over small ones, which few samples can determine."""
        task, settings, rng = selection.task, self._settings, selection.rng
        selection.progress(f"{self._method} on the recording", 0, 1)
        decisions, samples = Decisions(selection), selection.samples.with_actions()
        if not len(samples):
            return
        samples = samples.mirrored(task) if settings.mirror else samples
        if settings.basis:
            bases = {"given": self._given_basis(selection)}
            gammas, ridges = settings.gamma, sorted({settings.ridge, *constants.RIDGES})
        else:
            samples = samples[rng.permutation(len(samples))[: constants.RECORDED_SAMPLES]]
            count = len(samples) // decisions.count // constants.SAMPLES_A_WEIGHT
            most = constants.MAX_WEIGHTS // 4 // decisions.count
            bases = {"radial": gaussians(samples.observations, min(max(count, 5), most), rng)}
            if len(task.observation_names) <= constants.MAX_QUADRATIC:
                bases["quadratic"] = _quadratic(selection)
            gammas = self._given("gamma", [constants.RECORDED_GAMMA ** (1 / decisions.hold)])
            ridges = self._given("ridge", constants.RIDGES[::2])
        proposals = []
        for kind, basis in bases.items():
            for ridge in np.atleast_1d(ridges).tolist():
                name = f"{self._method} on the recording, {kind} basis, ridge {ridge:g}"
                if self._method == "LSPI" and not task.actions.discrete:
                    proposals += self._by_commands(selection, name, samples, basis, gammas, ridge)
                else:
                    proposals += self._by_actions(decisions, name, samples, basis, gammas, ridge)
        selection.enter(proposals)

    def near_goal(self, selection: Selection, steps: int) -> None:
        """LSPI with a quadratic value, on the mean model about the goal, where that is exact."""
        task, goal, rng, model = selection.task, selection.goal, selection.rng, selection.model
        if self._settings.basis or len(task.observation_names) > constants.MAX_QUADRATIC:
            return
        selection.progress("LSPI near the goal", 0, 1)
        decisions = Decisions(selection)
        count = min(steps // decisions.hold, constants.SIMULATED_SAMPLES // 4)
        spread = constants.NEAR_GOAL * rng.standard_normal((count, len(goal.centre)))
        environment = ModelEnvironment(model, rng, EXACT, model.structures[0])
        environment.reset(count, starts=goal.centre + goal.space.scale * spread)
        self._quadratic_from(selection, decisions, environment)
        # At a made-up state a model's memory is at rest, which may not fit its observations.
        series = model.series
        rows = np.flatnonzero((series.age > 0) & ~series.last)
        if len(rows) and not selection.settled:
            distance = goal.distance(environment.reset(len(rows), along=rows))
            environment.reset(count, along=rng.choice(rows[distance <= np.median(distance)], count))
            self._quadratic_from(selection, decisions, environment)

    def _quadratic_from(
        self, selection: Selection, decisions: Decisions, environment: ModelEnvironment
    ) -> None:
        """From one random decision in each of the environment's states."""
        goal, (middle, half) = selection.goal, command_scale(selection.task)
        count = len(left := environment.observations())
        drawn = selection.rng.uniform(-1, 1, (count, len(half)))
        for _ in range(decisions.hold):
            step = environment.step(middle + half * drawn)
        # A reward may be flat near the goal, so the distance and the command are charged for.
        reached, proposals = step.observations, []
        shortfall = selection.objective.shortfall(step.rewards) * ~step.terminated
        distance, effort = np.square(goal.distance(reached)), np.square(drawn).sum(axis=1)
        for shaping, thrift in constants.QUADRATIC_COSTS:
            rewards = -(shortfall + shaping * distance + thrift * effort)
            samples = Samples(
                left, drawn, rewards, reached, np.zeros(count, bool), commands=middle + half * drawn
            )
            name = "LSPI on the model, quadratic basis"
            gammas, ridge = self._held_gammas(decisions, 0.99), self._given("ridge", 1e-3)
            basis = _quadratic(selection)
            proposals += self._by_commands(selection, name, samples, basis, gammas, ridge)[:2]
        selection.enter(proposals)

    def on_model(self, selection: Selection, steps: int) -> None:
        """Every decision from many states, among them those that the best policy so far visits."""
        selection.progress(f"{self._method} on the model", 0, 1)
        decisions, rng = Decisions(selection), selection.rng
        count = min(steps // decisions.hold, constants.SIMULATED_SAMPLES) // decisions.count
        states, gammas = decisions.states(count), self._held_gammas(decisions, decisions.gamma)
        environment = ModelEnvironment(selection.model, rng, Perturbation(spread=0))
        left = environment.reset(count, decisions.count, states)
        actions = np.tile(np.arange(decisions.count), count)
        reached, rewards, ended = decisions.take(
            environment, decisions.choices.table[actions], constants.REGULATION, gammas[-1]
        )
        samples = Samples(left, actions, rewards, reached, ended)
        if self._settings.basis:
            kind, basis = "given", self._given_basis(selection)
        else:
            kind, basis = "radial", gaussians(states, constants.MAX_WEIGHTS // decisions.count, rng)
        name, ridge = f"{self._method} on the model, {kind} basis", self._given("ridge", 1e-2)
        selection.enter(self._by_actions(decisions, name, samples, basis, gammas, ridge))

    def _given(self, key: str, otherwise: Any) -> Any:
        settings = self._settings
        return getattr(settings, key) if key in settings.model_fields_set else otherwise

    def _given_basis(self, selection: Selection) -> Basis:
        assert self._settings.basis is not None
        names, observations = selection.task.observation_names, selection.samples.observations
        return build_basis(self._settings.basis, names, observations)

    def _held_gammas(self, decisions: Decisions, otherwise: float) -> list[float]:
        """The setting is a period's discount, and these are a decision's."""
        return [gamma**decisions.hold for gamma in self._given("gamma", [])] or [otherwise]

    def _lspi(
        self, lstdq: Lstdq | QuadraticLstdq, gammas: Sequence[float], ridge: float
    ) -> tuple[Iteration, float]:
        settings = self._settings
        assert isinstance(settings, LspiSettings)
        usual = settings.iterations if settings.basis else constants.ITERATIONS
        run, system = lspi(
            lstdq,
            gammas,
            ridge=ridge,
            iterations=self._given("iterations", usual),
            tolerance=settings.tolerance,
            scale=settings.scale,
        )
        return run, system.condition()

    def _by_actions(
        self,
        decisions: Decisions,
        name: str,
        samples: Samples,
        basis: Basis,
        gammas: Sequence[float],
        ridge: float,
    ) -> list[Proposal]:
        """With a set of weights for each decision."""
        settings, states = self._settings, samples.observations
        if samples.actions.ndim == 2:
            nearest = decisions.choices.nearest(samples.commands)
            reached, ended = samples.next_observations, samples.terminated
            samples = Samples(states, nearest, samples.rewards, reached, ended)
        if isinstance(settings, LspiSettings):
            run, condition = self._lspi(Lstdq(samples, basis, decisions.count), gammas, ridge)
        else:
            limits: dict[str, Any] = {"sweeps": settings.sweeps, "tolerance": settings.tolerance}
            run, condition = fitted_q(
                samples, basis, decisions.count, gammas[-1], ridge=ridge, **limits
            )
        most = 4 * constants.ITERATES if settings.basis else constants.ITERATES
        return [
            Proposal(f"{name}, iterate {at + 1}", policy, run.stopped, run.changes, condition)
            for at in _some(len(run.iterates), most)
            for policy in decisions.policies(
                basis, run.iterates[at], states, run.iterates[at :: -1 - at // 20][::-1]
            )
        ]

    def _by_commands(
        self,
        selection: Selection,
        name: str,
        samples: Samples,
        basis: Basis,
        gammas: Sequence[float],
        ridge: float,
    ) -> list[Proposal]:
        """LSPI with a value that is quadratic in the command, at rising discounts."""
        space, (middle, half) = selection.task.actions, command_scale(selection.task)
        # Only while no bound cuts the greedy command is a linear plant's value quadratic.
        form = QuadraticForm(basis, RealActions([(-np.inf, np.inf)] * len(half)), middle, half)
        stages = gammas if len(gammas) > 1 else rising_discounts(gammas[0])
        run, condition = self._lspi(QuadraticLstdq(samples, form), stages, ridge)
        concave = [at for at, weights in enumerate(run.iterates) if form.gains(weights) is not None]
        states, proposals = samples.observations[:1000], []
        bounded = QuadraticForm(basis, space, middle, half)
        for at in concave[:: -1 - len(concave) // (2 * constants.ITERATES)][: constants.ITERATES]:
            policy: BatchPolicy
            if space.discrete:
                rows = [form.features(states, np.tile(c, (len(states), 1))) for c in space.table]
                values = np.array(rows) @ run.iterates[at]
                weights = values @ np.linalg.pinv(basis(states)).T
                policy = GreedyPolicy(selection.info, basis, weights)
            else:
                policy = QuadraticPolicy(selection.info, bounded, run.iterates[at])
            title = f"{name}, iterate {at + 1}"
            proposals.append(Proposal(title, policy, run.stopped, run.changes, condition))
        return proposals


def _quadratic(selection: Selection) -> Basis:
    goal = selection.goal
    return Polynomial(range(len(goal.centre)), 2, goal.centre, goal.space.scale)


def _some(count: int, most: int) -> list[int]:
    """Up to `most` of so many iterates, the last first: a tie goes to that."""
    return sorted({round(at) - 1 for at in np.geomspace(count, min(2, count), most)}, reverse=True)
