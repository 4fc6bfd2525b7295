"""The terms of the equations: products of a few simple functions of the state.

Mechanical systems are sums of such products (sin(angle), rate^2 sin(angle), speed |speed|), so a
few dozen samples often find a model that also holds where no sample fell.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model import constants
from bagpilot.model.sparse import kernels
from bagpilot.model.sparse.kernels import RAMP, SINE, SIZE
from bagpilot.model.sparse.memory import CHANGE, COMMAND, LAGGED, OUTPUT, Memory, Variable

MAX_FACTORS = 4  # as the kernels have it


class Factor(NamedTuple):
    """`shape(clip(variable, low, high) - centre) * scale`.

    A narrow ramp is a sign, as of dry friction; beside a linear term it makes a dead band.
    """

    variable: Variable
    shape: int
    low: float
    high: float
    centre: float
    scale: float
    linear: bool = False
    bends: bool = False  # whether it is clipped within the recorded range


Product = tuple[Factor, ...]
"""The empty one is the constant."""


class Term(NamedTuple):
    """A part of one output's change."""

    output: int
    product: Product

    @property
    def linear(self) -> bool:
        return all(factor.linear for factor in self.product)


def widened(term: Term) -> Term:
    """A variable times bounded factors cannot run away, so it may reach as far as a linear term."""
    free = [f for f in term.product if f.shape != SINE and not f.bends]
    if len(free) != 1 or free[0].linear:
        return term
    reach = constants.LINEAR_REACH * (free[0].high - free[0].low)
    wide = free[0]._replace(low=free[0].low - reach, high=free[0].high + reach)
    return Term(term.output, tuple(wide if f == free[0] else f for f in term.product))


def pack(terms: Sequence[Term], memory: Memory) -> tuple[Floats, Ints]:
    """The factors and the terms, as the kernels take them."""
    return _packed([term.output for term in terms], [term.product for term in terms], memory)


def _packed(outputs: list[int], products: Sequence[Product], memory: Memory) -> tuple[Floats, Ints]:
    numbers: dict[Factor, int] = {}
    rows = np.zeros((len(products), 1 + MAX_FACTORS), np.uint32)
    rows[:, 0] = outputs
    places = [(row, 1 + slot) for row, own in enumerate(products) for slot in range(len(own))]
    if places:
        used = [numbers.setdefault(f, len(numbers) + 1) for product in products for f in product]
        rows[tuple(zip(*places, strict=True))] = used
    return np.array([[0.0] * 6] + [[memory.places[f.variable], *f[1:6]] for f in numbers]), rows


def evaluate(products: Sequence[Product], memory: Memory, states: Floats) -> Floats:
    """(products, rows)."""
    return kernels.evaluate(*_packed([0] * len(products), products, memory), states)


@dataclass(frozen=True)
class Library:
    """The factors that a recording's ranges make sense of."""

    linear: list[Factor]
    plain: list[Factor]  # a variable, or an angle's sine or cosine: products begin with these
    growing: list[Factor]  # and are multiplied by these
    alone: list[Factor]  # too many to multiply
    waves: list[Factor]  # of what may be angles: they grow once one has shown its worth alone

    @classmethod
    def of(cls, columns: Mapping[Variable, Floats], wrapped: Bools, errors: Floats) -> Library:
        """No sign is sharper than its output's `errors` of one step, or it would follow noise."""
        library = cls([], [], [], [], [])
        for variable, column in columns.items():
            if np.ptp(column) > 1e-12 * np.abs(column).max():
                angle = variable.kind == OUTPUT and wrapped[variable.column]
                sharpest = errors[variable.column] if variable.kind <= CHANGE else 0.0
                library._add(variable, column, angle, sharpest)
        return library

    def candidates(self, chosen: Iterable[Product], rng: np.random.Generator) -> list[Product]:
        """The linear terms, and those that may follow the chosen ones."""
        return [*((factor,) for factor in self.linear), *self._products(chosen, rng)]

    def _products(self, chosen: Iterable[Product], rng: np.random.Generator) -> list[Product]:
        """Single factors, and products one factor longer than a chosen or a plain one.

        Of the variables that reach into the past, only those in use take part.
        """
        found = list(dict.fromkeys(chosen))
        used = {factor.variable for product in found for factor in product}

        def in_use(factors: list[Factor]) -> list[Factor]:
            recent = [v for f in factors if (v := f.variable).age <= (v.kind == CHANGE)]
            return [f for f in factors if f.variable in used.union(recent)]

        angles = {f.variable for product in found for f in product if f.shape == SINE}
        plain = in_use(self.plain)
        growing = in_use(self.growing) + [wave for wave in self.waves if wave.variable in angles]
        parents = [(f,) for f in plain] + [p for p in found if p and _grows(p[0])]
        grown = [(*p, f) for p in parents if len(p) < MAX_FACTORS for f in growing]
        # A cubic may matter where no square does, so squares are grown whether chosen or not.
        grown += [(a, a, b) for a in plain for b in plain]
        drawn = rng.permutation(len(grown))[: constants.CANDIDATES]
        singles = [
            (f,)
            for f in (*growing, *self.waves, *in_use(self.alone))
            if f.shape != RAMP or f not in plain
        ]
        return list(dict.fromkeys([*singles, *(tuple(sorted(grown[i])) for i in drawn)]))

    def _add(self, variable: Variable, column: Floats, angle: bool, sharpest: float) -> None:
        low, high = float(column.min()), float(column.max())
        span, signed = high - low, low < 0 < high
        centre = 0.0 if signed else float(column.mean())
        size = float(np.sqrt(np.square(column - centre).mean()))
        waves = [Factor(variable, SINE, -math.inf, math.inf, at, 1.0) for at in (0, -math.pi / 2)]
        if angle:  # Only a sine holds all the way round.
            middle = float(np.angle(np.exp(1j * column).sum()))
            size = float(np.sqrt(np.square(np.sin(column - middle)).mean()))
            self.linear.append(Factor(variable, SINE, -math.inf, math.inf, middle, 1 / size, True))
            self.plain.extend(waves)
            self.growing.extend(waves)
            return
        reach = constants.LINEAR_REACH * span if variable.kind == OUTPUT else math.inf
        self.linear.append(
            Factor(variable, RAMP, low - reach, high + reach, centre, 1 / size, True)
        )
        # In products it is clipped sooner, so that none runs away.
        margin = constants.MARGIN * span
        ramp = Factor(variable, RAMP, low - margin, high + margin, centre, 1 / size)
        self.plain.append(ramp)
        self.growing.append(ramp)
        levels = np.unique(column[:500])
        if variable.kind == COMMAND and len(levels) <= constants.FEW_LEVELS:
            self.alone.extend(_ramp(variable, *pair) for pair in pairwise(levels))
        elif variable.kind != LAGGED and signed:
            shares = constants.COMMAND_WIDTHS if variable.kind == COMMAND else constants.SIGN_WIDTHS
            widths = np.maximum(size * np.array(shares), sharpest)
            signs = [_ramp(variable, -width, width) for width in widths]
            self.alone.extend(signs)
            if variable.kind != COMMAND:
                self.growing.extend(
                    [ramp._replace(shape=SIZE), signs[1], signs[1]._replace(shape=SIZE)]
                )
        if variable.kind != CHANGE and len(levels) > constants.FEW_LEVELS:  # a wall, a saturation
            for share in constants.KNEES:
                self.alone.append(_ramp(variable, low - margin, low + share * span))
                self.alone.append(_ramp(variable, high - share * span, high + margin))
        if variable.kind == OUTPUT and 1 < span < 200:
            # It could be in radians, and wide enough for a sine to differ from a cubic.
            self.waves.extend(waves)


def _grows(first: Factor) -> bool:
    """A bend in a command is the drive's own, and does not depend on the state."""
    return not first.linear and not (first.bends and first.variable.kind == COMMAND)


def _ramp(variable: Variable, low: float, high: float) -> Factor:
    """From -1 to 1."""
    low, high = float(low), float(high)
    return Factor(variable, RAMP, low, high, (low + high) / 2, 2 / (high - low), bends=True)


def fee(product: Product, rows: int) -> float:
    """By how much a product must lower twice the negative log likelihood, to be used at all.

    Each weight costs `log(rows)` besides. That is an extended BIC: the more products of its kind
    there are to choose from, the more one has to show.
    """
    if not product or product[0].linear:
        return 0.0
    needed = math.log(constants.CANDIDATES) * (1 + len(product))
    # With many samples anything is significant; a product must also be worth computing.
    return needed * (max(rows / constants.SELECTION_ROWS, 1) if len(product) > 1 else 1)


def prices(products: Sequence[Product], rows: int) -> Floats:
    """Of each, with one weight."""
    return math.log(rows) + np.array([fee(product, rows) for product in products])
