"""A Kalman filter and disturbance smoother for a linear system that changes with time.

    x[t + 1] = transition[t] x[t] + offset[t] + noise;  reading[t] = x[t, shown] + noise

Readings are taken one at a time, so no matrix is inverted (Durbin and Koopman's univariate form).
"""

import math
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model.compiling import kernel


class System(NamedTuple):
    transition: Floats  # (rows, states, states)
    process: Floats  # (rows, states, states): covariance
    shown: Ints  # (readings,): the state that each shows
    sensor: Floats  # (rows, readings): variance
    first: Bools  # (rows,): where a stretch begins, with a mean of 0
    initial: Floats  # (states,): the variance there


class Filtered(NamedTuple):
    innovations: Floats  # (rows, readings, columns), scaled to unit variance
    deviation: Floats  # (rows, readings): by what they were scaled
    gain: Floats  # (rows, readings, states): of the scaled innovation
    mean: Floats  # (rows, states): of the last column, before the row's readings
    covariance: Floats  # (rows, states, states)


class Smoothed(NamedTuple):
    """A noise's estimate is its covariance times its `score`, whose variance is `information`."""

    score: Floats  # (rows, states): of the noise that led into each row
    information: Floats  # (rows, states, states)
    sensor_score: Floats  # (rows, readings)
    sensor_information: Floats


def run_filter(system: System, offsets: Floats, readings: Floats) -> Filtered:
    """Filter many columns of `offsets` (rows, states, columns) at once.

    `readings` is (rows, readings, columns). Innovations are linear in both, so a column can hold a
    derivative.
    """
    rows, states, columns = offsets.shape
    shown = len(system.shown)
    shapes = (shown, columns), (shown,), (shown, states), (states,), (states, states)
    result = Filtered(*(np.empty((rows, *shape)) for shape in shapes))
    work = np.zeros((2, states, columns + states))
    _filter(system, np.ascontiguousarray(offsets), np.ascontiguousarray(readings), result, work)
    return result


def run_smoother(system: System, filtered: Filtered) -> tuple[Floats, Smoothed]:
    """The states given all readings, and what those say of each noise; for the last column."""
    shapes = (filtered.mean, filtered.covariance, filtered.deviation, filtered.deviation)
    result = Smoothed(*map(np.zeros_like, shapes))
    _smooth(system, filtered, result, np.zeros(filtered.covariance.shape[1:]))
    return filtered.mean + np.einsum("tij,tj->ti", filtered.covariance, result.score), result


@kernel
def _filter(system: System, offsets: Floats, readings: Floats, out: Filtered, work: Floats) -> None:
    rows, states, columns = offsets.shape
    # Each column's mean, and beside them the covariance.
    now, moved = work[0], work[1]
    for t in range(rows):
        for i in range(states):
            if system.first[t]:
                for c in range(columns + states):
                    now[i, c] = system.initial[i] if c == columns + i else 0.0
            out.mean[t, i] = now[i, columns - 1]
            for j in range(states):
                out.covariance[t, i, j] = now[i, columns + j]
        for r in range(len(system.shown)):
            shown = system.shown[r]
            deviation = math.sqrt(max(now[shown, columns + shown], 0.0) + system.sensor[t, r])
            out.deviation[t, r] = deviation
            for c in range(columns):
                out.innovations[t, r, c] = (readings[t, r, c] - now[shown, c]) / deviation
            for i in range(states):
                out.gain[t, r, i] = now[i, columns + shown] / deviation
            for i in range(states):
                gain = out.gain[t, r, i]
                for c in range(columns):
                    now[i, c] += gain * out.innovations[t, r, c]
                for j in range(states):
                    now[i, columns + j] -= gain * out.gain[t, r, j]
        for i in range(states):
            for c in range(columns + states):
                moved[i, c] = 0.0
            for j in range(states):
                weight = system.transition[t, i, j]
                if weight:
                    for c in range(columns + states):
                        moved[i, c] += weight * now[j, c]
        for i in range(states):
            for c in range(columns):
                now[i, c] = moved[i, c] + offsets[t, i, c]
            for j in range(i + 1):
                total = system.process[t, i, j]
                for k in range(states):
                    total += moved[i, columns + k] * system.transition[t, j, k]
                now[i, columns + j] = now[j, columns + i] = total


@kernel
def _smooth(system: System, filtered: Filtered, out: Smoothed, work: Floats) -> None:
    rows, states = filtered.mean.shape
    for t in range(rows - 1, -1, -1):
        score, information = out.score[t], out.information[t]
        if t + 1 < rows and not system.first[t + 1]:
            transition = system.transition[t]
            for i in range(states):
                for j in range(states):
                    score[i] += transition[j, i] * out.score[t + 1, j]
                    work[i, j] = 0.0
                    for k in range(states):
                        work[i, j] += transition[k, i] * out.information[t + 1, k, j]
                for j in range(states):
                    for k in range(states):
                        information[i, j] += work[i, k] * transition[k, j]
        for r in range(len(system.shown) - 1, -1, -1):
            shown, deviation, gain = system.shown[r], filtered.deviation[t, r], filtered.gain[t, r]
            own, own_information = filtered.innovations[t, r, -1], 1.0
            for i in range(states):
                work[0, i] = 0.0
                for j in range(states):
                    work[0, i] += information[i, j] * gain[j]
                own -= gain[i] * score[i]
                own_information += gain[i] * work[0, i]
            out.sensor_score[t, r] = own / deviation
            out.sensor_information[t, r] = own_information / deviation**2
            score[shown] += own / deviation
            for i in range(states):
                information[shown, i] -= work[0, i] / deviation
                information[i, shown] -= work[0, i] / deviation
            information[shown, shown] += own_information / deviation**2
