"""Fit structures, judge each by its predictions of held-out rows, and keep the supported ones."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from bagpilot.model import constants
from bagpilot.model.prediction import Errors
from bagpilot.model.series import Series
from bagpilot.model.stability import closed_loop, long_runs, loop_error, runs_away
from bagpilot.model.structure import Structure

Evidence = dict[Structure, Errors]
"""Held-out errors, the best structure's first."""


def fit_structures(series: Series, rng: np.random.Generator) -> Evidence:
    """The kinds are imported late, since a robot that only runs a policy needs no Numba."""
    from bagpilot.model.rigid_body.structure import RigidBody
    from bagpilot.model.sparse.corrected import CorrectedDynamics
    from bagpilot.model.sparse.dynamics import SparseDynamics

    return _judged([SparseDynamics, RigidBody, CorrectedDynamics], series, rng, {})


def supported(evidence: Evidence, series: Series, rng: np.random.Generator) -> list[Structure]:
    """Those that predict nearly as well as the best, and are stable where the robot plainly was."""
    structures = _near_the_best({s: e.score for s, e in evidence.items()}, constants.STABLE_RIVAL)
    if long_runs(series) and closed_loop(series):
        errors = {structure: loop_error(structure, series, rng) for structure in structures}
        structures = _near_the_best(errors, constants.LONG_RUN_SUPPORT)
    elif long_runs(series):
        structures = [s for s in structures if not runs_away(s, series, rng)] or structures
    best, *rest = _near_the_best({s: evidence[s].score for s in structures}, constants.SUPPORT)
    bound = constants.SUPPORT * evidence[best].typical
    return [best, *(s for s in rest if evidence[s].typical <= bound)]


def for_long_runs(
    evidence: Evidence, kept: Sequence[Structure], series: Series, rng: np.random.Generator
) -> list[Structure]:
    """The structures whose mean is to predict a whole recording: those that do best far ahead."""
    from bagpilot.model.sparse.long_runs import LongRunDynamics

    structures = list(kept)
    if long_runs(series) and not closed_loop(series):
        judged = _judged([LongRunDynamics], series, rng, evidence)
        structures += [s for s in judged if s not in evidence and not runs_away(s, series, rng)]
        evidence = judged
    return _near_the_best({s: evidence[s].far for s in structures}, constants.LONG_RUN_SUPPORT)


def _judged(
    kinds: Iterable[type[Structure]], series: Series, rng: np.random.Generator, earlier: Evidence
) -> Evidence:
    evidence, training = dict(earlier), series[~series.held_out]
    for kind in kinds:
        for structure in kind.fit(series, rng, list(evidence)):
            evidence[structure] = Errors.of(structure.refitted(training), series, series.held_out)
        evidence = dict(sorted(evidence.items(), key=lambda item: item[1].score))
    return evidence


def _near_the_best(errors: dict[Structure, float], factor: float) -> list[Structure]:
    return [s for s, error in errors.items() if error <= factor * min(errors.values())]
