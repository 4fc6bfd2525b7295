"""Proposes regulators with memory, and tunes them in the model by the cross-entropy method."""

from itertools import cycle, islice
from typing import Any

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.auto import constants
from bagpilot.learn.auto.cross_entropy import cross_entropy
from bagpilot.learn.auto.linear_model import fit_linear_model
from bagpilot.learn.auto.lqg import Designer
from bagpilot.learn.auto.selection import Candidate, Proposal, Selection
from bagpilot.policy.state_space import StateSpacePolicy
from bagpilot.task.actions import Actions


class Search:
    """Two proposers: `guess`, and then `tune`, which goes on from its best guesses."""

    def __init__(self) -> None:
        self._guessed: tuple[Designer, Floats, Candidate | None] | None = None

    def guess(self, selection: Selection, steps: int) -> None:
        """Enter the best of many tunings, drawn widely, for each of a few linear models."""
        episodes, seed = constants.GUESS_EPISODES, selection.rng.integers(2**32)
        tried: list[tuple[float, Designer, Floats]] = []
        count = min(steps // (episodes * selection.screening_horizon), constants.GUESSES)
        for structure, amplitude in zip(cycle(selection.model.structures), constants.AMPLITUDES):
            selection.progress("regulators", len(tried), len(constants.AMPLITUDES))
            designer = Designer(selection, fit_linear_model(selection, structure, amplitude))
            rng = np.random.default_rng(seed)  # all meet the same guesses and episodes
            guesses = _guesses(designer, count, rng)
            scores = _scores(selection, designer, guesses, episodes, rng)
            elite = np.argsort(-scores, kind="stable")[: constants.ELITE]
            tried.append((scores[elite].mean(), designer, guesses[elite]))
        _, designer, best = max(tried, key=lambda each: each[0])
        name = "search, first guess"
        entered = selection.enter([Proposal(name, _policy(selection, designer, best[:1]))])
        self._guessed = designer, best, entered

    def tune(self, selection: Selection, steps: int) -> None:
        """Unless another kind of policy has taken the lead, or every reward is already earned."""
        assert self._guessed is not None
        designer, best, entered = self._guessed
        if entered is None or entered is not selection.best:
            return
        if selection.settled and not (selection.objective.tracks or entered.result.shortfall.any()):
            return
        each = constants.POPULATION * constants.TUNING_EPISODES * selection.screening_horizon
        count = int(np.clip(steps // each, 1, 16))
        means = [best[:4].mean(axis=0)]
        generations = cross_entropy(
            lambda tunings: _scores(
                selection, designer, tunings, constants.TUNING_EPISODES, selection.rng
            ),
            means[0],
            0.7,
            selection.rng,
            population=constants.POPULATION,
            elite=constants.ELITE,
            smoothing=0.7,
        )
        for generation in islice(generations, count):
            selection.progress("tuning", len(means) - 1, count)
            means.append(generation.mean)
        changes = np.sqrt(np.square(np.diff(means, axis=0)).mean(axis=1)).tolist()
        policy = _policy(selection, designer, means[-1][None])
        selection.enter([Proposal("search, tuned", policy, changes=changes)])


class _Population(StateSpacePolicy):
    """Many designs as one controller. A row's memory ends with its first number."""

    def initial_memory(self, count: int) -> Floats:
        designs = len(self.weights)
        self._grid = np.zeros((designs, count // designs, self.weights.shape[1]))
        return np.column_stack([super().initial_memory(count), np.arange(count)])

    def step(self, memory: Floats, observations: Floats, applied: Floats) -> tuple[Actions, Floats]:
        self._episode, self._design = np.divmod(memory[:, -1].astype(int), len(self.weights))
        actions, kept = super().step(memory[:, :-1], observations, applied)
        memory[:, :-1] = kept
        return actions, memory

    def _clipped(self, features: Floats) -> Any:
        limits = self.limits[self._design]
        return np.maximum(np.minimum(features, limits), -limits)

    def _product(self, inputs: Floats) -> Any:
        self._grid[self._design, self._episode] = inputs
        return (self._grid @ self.weights)[self._design, self._episode]


def _guesses(designer: Designer, count: int, rng: np.random.Generator) -> Floats:
    """The prior's mean, and then draws about it."""
    sizes = [designer.sizes[each] for each, *_ in constants.TUNING.values()]
    guesses = np.repeat(rng.standard_normal((count, len(sizes))), sizes, axis=1)
    guesses += constants.GUESS_APART * rng.standard_normal(guesses.shape)
    guesses[0] = 0
    return guesses


def _prior(designer: Designer) -> Floats:
    """The mean and the standard deviation of each number of a tuning, a row each."""
    entries = constants.TUNING.values()
    return np.array([prior for each, *prior in entries for _ in range(designer.sizes[each])])


def _policy(
    selection: Selection, designer: Designer, tunings: Floats, many: bool = False
) -> StateSpacePolicy:
    """From rows of standard deviations from the prior's mean."""
    mean, deviation = _prior(designer).T
    edges = np.cumsum([designer.sizes[each] for each, *_ in constants.TUNING.values()])
    values = np.split(10 ** (mean + deviation * np.clip(tunings, -4, 4)), edges[:-1], axis=1)
    with np.errstate(all="ignore"):
        limits, weights, start = designer.design(dict(zip(constants.TUNING, values, strict=True)))
    weights = np.ascontiguousarray(np.nan_to_num(weights, posinf=0, neginf=0))
    given = selection.info, designer.angles, designer.features
    if many:
        return _Population(*given, limits, start, weights)
    return StateSpacePolicy(*given, limits[0], start, weights[0])


def _scores(
    selection: Selection,
    designer: Designer,
    tunings: Floats,
    episodes: int,
    rng: np.random.Generator,
) -> Floats:
    population = _policy(selection, designer, tunings, many=True)
    horizon = selection.screening_horizon
    result = selection.objective(population, episodes, horizon, rng, len(tunings))
    return np.asarray(result.scores.mean(axis=0))
