"""Equations that are fitted to long predictions, and not to those of one step.

Where the terms are only near the truth, the two fits differ, and this one gets slow motion right.
A controller's commands would mislead it, since they tell what the disturbances were.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.model import constants
from bagpilot.model.series import Series
from bagpilot.model.sparse.dynamics import SparseDynamics
from bagpilot.model.sparse.estimation import gauss_newton, improved
from bagpilot.model.sparse.filtering import Equations, FilterPass
from bagpilot.model.sparse.memory import LOAD
from bagpilot.model.sparse.noise import Noise
from bagpilot.model.sparse.terms import Library
from bagpilot.model.structure import Structure

# Steps whose errors count as one, since the faults of a form last. Fewer admit more terms.
_LASTING = (4, 1.5)
_PASSES = 3  # each with the errors that the one before it left


class LongRunDynamics(SparseDynamics):
    """The output-error method: its filter follows the readings only very slowly."""

    _slow: Noise

    @classmethod
    def fit(
        cls, series: Series, rng: np.random.Generator, earlier: Sequence[Structure]
    ) -> Sequence[Structure]:
        """Grow terms on each linear structure, whose memory it takes over."""
        sparse = [structure for structure in earlier if type(structure) is SparseDynamics]
        linear = [s for s in sparse if all(term.linear for term in s.equations.terms)]
        return [cls._grown(own, series, lasting, rng) for lasting in _LASTING for own in linear]

    def refitted(self, series: Series) -> SparseDynamics:
        slow = replace(self.equations, noise=self._slow)
        fit = gauss_newton(FilterPass(slow, self.rows_of(series), slopes=True))
        return SparseDynamics(self.name, replace(fit.equations, noise=self.equations.noise), series)

    @classmethod
    def _grown(
        cls, simpler: SparseDynamics, series: Series, lasting: float, rng: np.random.Generator
    ) -> LongRunDynamics:
        rows, equations = simpler.rows_of(series), simpler.equations
        places, noise = equations.memory.places, equations.noise
        columns = {v: rows.states[:, place] for v, place in places.items() if v.kind != LOAD}
        library = Library.of(columns, series.wrapped, FilterPass(equations, rows).one_step_errors())
        library = replace(library, waves=[])  # which would follow any slow error
        errors = _errors(_slow(equations, series.outputs.var(axis=0), lasting), simpler, series)
        for _ in range(_PASSES):
            fit = improved(
                _slow(equations, errors, lasting), rows, library.candidates, rng, new_noise=False
            )
            equations = replace(fit.equations, noise=noise)
            errors = _errors(fit.equations, simpler, series)
        memory = simpler.name.partition(", ")[2]
        closely = "closely " * (lasting == min(_LASTING))
        own = cls(f"fitted {closely}to long runs, {memory}", equations, series)
        own._slow = fit.equations.noise
        return own


def _slow(equations: Equations, errors: Floats, lasting: float) -> Equations:
    """With a noise that blames the sensors for squared `errors`, one for each output."""
    sensor = lasting * (errors + equations.noise.floor)
    plant, load = np.diag(sensor / constants.LONGEST_PREDICTION**2), lasting * equations.noise.load
    noise = replace(equations.noise, sensor=sensor, plant=plant, load=load, growth=0 * sensor)
    return replace(equations, noise=noise)


def _errors(equations: Equations, simpler: SparseDynamics, series: Series) -> Floats:
    rows, count = simpler.rows_of(series), len(series.names)
    filtered = FilterPass(equations, rows).states[:, :count]
    return np.asarray(np.square(series.difference(filtered, rows.states[:, :count])).mean(axis=0))
