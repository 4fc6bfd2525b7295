"""The smoother and the choice of terms, against plain linear algebra."""

import itertools

import numpy as np
import pytest
from scipy.linalg import block_diag

from bagpilot.model.rigid_body.kalman import System, run_filter, run_smoother
from bagpilot.model.rigid_body.sparse import SparseRegression


def test_the_smoother_gives_the_mean_and_the_likelihood_of_the_joint_normal():
    rng, rows, size, shown = np.random.default_rng(0), 7, 3, np.array([0, 2])
    transition, roots = rng.normal(size=(2, rows, size, size))
    process, first = roots @ roots.transpose(0, 2, 1), np.isin(np.arange(rows), [0, 4])
    sensor, initial = rng.uniform(0.1, 1, (rows, 2)), rng.uniform(1, 2, size)
    offsets, readings = rng.normal(size=(rows, size, 1)), rng.normal(size=(rows, 2, 1))
    system = System(transition, process, shown, sensor, first, initial)
    filtered = run_filter(system, offsets, readings)
    states, smoothed = run_smoother(system, filtered)

    links = np.eye(rows * size)
    for t in np.flatnonzero(~first):
        links[t * size : (t + 1) * size, (t - 1) * size : t * size] = -transition[t - 1]
    spread = np.linalg.inv(links)
    mean = spread @ (np.roll(offsets, 1, axis=0) * ~first[:, None, None]).ravel()
    noise = block_diag(*(np.diag(initial) if first[t] else process[t - 1] for t in range(rows)))
    reads = block_diag(*[np.eye(size)[shown]] * rows) @ spread
    precision = np.linalg.inv(reads @ noise @ reads.T + np.diag(sensor.ravel()))
    surprise = readings.ravel() - mean.reshape(rows, size)[:, shown].ravel()
    assert states.ravel() == pytest.approx(mean + spread @ noise @ reads.T @ precision @ surprise)
    assert (filtered.innovations**2).sum() == pytest.approx(surprise @ precision @ surprise)
    assert smoothed.sensor_score.ravel() == pytest.approx(precision @ surprise)
    assert smoothed.sensor_information.ravel() == pytest.approx(np.diag(precision))
    information = np.einsum("tii->ti", smoothed.information).ravel()
    assert information == pytest.approx(np.diag(reads.T @ precision @ reads))


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_set_of_terms_that_trying_all_finds(seed):
    rng = np.random.default_rng(seed)
    columns = 3 * rng.normal(size=(40, 7)) + 3 * rng.normal(size=(40, 1))
    target = columns @ [1, 0, 0, -0.7, 0, 0.3, 0] + rng.normal(size=40)
    table = np.column_stack([columns, target])
    regression = SparseRegression(table.T @ table, np.full(7, 0.3))

    def evidence(present):
        covariance = np.eye(40) + columns[:, present] @ columns[:, present].T
        misfit = target @ np.linalg.solve(covariance, target) + np.linalg.slogdet(covariance)[1]
        return -misfit / 2 + present.sum() * np.log(0.3 / 0.7)

    best = max(map(np.array, itertools.product([False, True], repeat=7)), key=evidence)
    assert regression.most_probable(np.ones(7, bool)).tolist() == best.tolist()
    draws = regression.draw(best, 30, 10, rng)
    assert np.median(draws, axis=0) == pytest.approx(regression.mean(best), abs=0.05)
