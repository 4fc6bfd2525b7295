"""Equations in words: their order, delay, time constants, terms and noise."""

from __future__ import annotations

import math

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.model.series import Series
from bagpilot.model.sparse.filtering import Equations
from bagpilot.model.sparse.kernels import SINE, SIZE
from bagpilot.model.sparse.memory import CHANGE, COMMAND, LAGGED, OUTPUT, Variable
from bagpilot.model.sparse.terms import Factor, Term

_TOO_FAST = 0.05  # what a period leaves of a mode that is over within it
_NO_OVERSHOOT = 0.9  # damping that a fit cannot tell from critical
_TOO_SLOW = 3  # recorded runs: a longer time constant cannot be told from none


def describe(equations: Equations, transition: Floats, series: Series) -> list[str]:
    """`transition` is the step's matrix, linearised over the recording."""
    memory, noise, names = equations.memory, equations.noise, series.names
    variables = [factor.variable for term in equations.terms for factor in term.product]
    poles = np.r_[np.linalg.eigvals(transition), np.exp(-1 / np.array(memory.lags, float))]
    poles = sorted(poles[np.abs(poles) > _TOO_FAST], key=abs, reverse=True)
    longest = _TOO_SLOW * (series.age.max() + 1)
    modes = [_mode(pole, series.period, longest) for pole in poles if pole.imag >= 0]
    lines = [f"Order {len(poles)}, from the last {memory.order} reading(s) of each signal."]
    for column, name in enumerate(series.command_names):
        ages = [
            v.age * (v.kind == COMMAND)
            for v in variables
            if v.kind >= COMMAND and v.column == column
        ]
        lines.append(
            f"{name} first acts after a delay of {min(ages) * series.period:.3g} s."
            if ages
            else f"{name} has no effect that the recording shows."
        )
    lines += [f"Modes: {'; '.join(modes)}."] * bool(modes)
    for output, name in enumerate(names):
        pairs = zip(equations.terms, equations.weights, strict=True)
        parts = [
            _term(term, weight, series)
            for term, weight in pairs
            if term.output == output and weight
        ]
        lines.append(f"change({name}) = {' '.join(parts).removeprefix('+ ') or 0}")
    for kind, variances in (
        ("The plant's noise a period, at rest", np.diag(noise.plant)),
        ("Sensor noise", noise.sensor),
        *[("A load that differs by episode, as a change a period", noise.load)] * memory.loads,
    ):
        sizes = (f"{name} {v**0.5:.2g}" for name, v in zip(names, variances, strict=True))
        lines.append(f"{kind}: {', '.join(sizes)}.")
    stops = equations.scales.stops
    for name, *bounds in zip(names, stops.low, stops.high, strict=True):
        lines += [f"{name} stops at {bound:.4g}." for bound in bounds if math.isfinite(bound)]
    return lines


def _mode(pole: complex, period: float, longest: float) -> str:
    rate, turn = math.log(abs(pole)), abs(np.angle(pole))
    if turn * longest > 1:
        hertz, damping = math.hypot(rate, turn) / math.tau / period, -rate / math.hypot(rate, turn)
        if damping > _NO_OVERSHOOT:
            return f"two time constants of about {1 / (math.tau * hertz):.3g} s"
        return f"an oscillation of {hertz:.3g} Hz with damping {damping:.2g}"
    if abs(rate) * longest < 1:
        return "an integrator"
    return f"{'an unstable' if rate > 0 else 'a'} time constant of {period / abs(rate):.3g} s"


def _term(term: Term, weight: float, series: Series) -> str:
    weight *= math.prod(factor.scale for factor in term.product)
    factors = "".join(f" * {_factor(factor, series)}" for factor in term.product)
    return f"{'-' if weight < 0 else '+'} {abs(weight):.4g}{factors}"


def _factor(factor: Factor, series: Series) -> str:
    text = _variable(factor.variable, series)
    if factor.shape == SINE and factor.centre == -math.pi / 2:
        return f"cos({text})"
    if factor.bends:
        text = f"clip({text}, {factor.low:.3g}, {factor.high:.3g})"
    if factor.centre:
        text = f"{text} {'-' if factor.centre > 0 else '+'} {abs(factor.centre):.4g}"
    name = {SINE: "sin", SIZE: "abs"}.get(factor.shape, "")
    return f"{name}({text})" if name or factor.centre else text


def _variable(variable: Variable, series: Series) -> str:
    kind, column, age = variable
    name = (series.names if kind in (OUTPUT, CHANGE) else series.command_names)[column]
    if kind == LAGGED:
        return f"lowpass({name}, {age * series.period:.3g} s)"
    return (f"change({name})" if kind == CHANGE else name) + (f"[-{age}]" if age else "")
