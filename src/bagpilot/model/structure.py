"""What every kind of dynamics model offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model.series import Series


class Structure(ABC):
    """Dynamics with a hidden state, fitted to a series. A row is one simulated robot.

    Outputs and commands are in their own units. An angle may come back beyond half a turn.
    Structures are compared by the same evidence: their error over many steps on held-out rows.
    """

    name: str
    noise_size: int  # standard normal numbers that one step takes, for plant and sensors
    disturbances: int  # how many of them, from the first on, are the plant's

    @classmethod
    @abstractmethod
    def fit(
        cls, series: Series, rng: np.random.Generator, earlier: Sequence[Structure]
    ) -> Sequence[Structure]:
        """Its fitted variants, or none where it does not apply.

        It may build on the `earlier` structures, which come best first.
        """

    def refitted(self, series: Series) -> Structure:
        """The same form, fitted to a part of its series so that the rest can judge it.

        One with too few parameters to overfit may return itself.
        """
        return self

    @abstractmethod
    def members(self, count: int, rng: np.random.Generator, spread: float) -> Floats:
        """(count, ...) parameters of models that the data allows.

        `spread` multiplies their distance from the best estimate, which 0 gives.
        """

    @abstractmethod
    def start(self, outputs: Floats) -> Floats:
        """(rows, size) states in which episodes begin with these outputs, after `rest`."""

    @abstractmethod
    def resume(self, series: Series, rows: Ints) -> Floats:
        """The (rows, size) states at these rows of any series, from its readings up to each."""

    @abstractmethod
    def step(
        self, members: Floats, which: Ints, states: Floats, commands: Floats, noise: Floats
    ) -> Floats:
        """Advance `states` by one period, in place, and give the (rows, outputs) readings.

        Row i obeys `members[which[i]]`. `noise` is (rows, noise_size); zeros give the mean.
        """

    @abstractmethod
    def describe(self) -> list[str]:
        """The model in words, a line for each fact."""
