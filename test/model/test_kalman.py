"""The filter and its derivatives, against independent calculations."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal, t
from toy_plants import position, record, toy_task

from bagpilot.model.network import Network
from bagpilot.model.outputs import Outputs
from bagpilot.model.series import Series
from bagpilot.model.sparse.filtering import Equations, FilterPass, Rows, Scales
from bagpilot.model.sparse.kernels import RAMP
from bagpilot.model.sparse.memory import CHANGE, COMMAND, OUTPUT, Memory, Variable
from bagpilot.model.sparse.noise import Noise
from bagpilot.model.sparse.selection import stepwise
from bagpilot.model.sparse.terms import Factor, Term

WEIGHTS, PLANT, SENSOR, LOAD, CHANGE_DOUBT = np.array([-0.01, 0.9, 0.01]), 1e-4, 4e-4, 2e-5, 0.03


def series_of(samples, names):
    task = toy_task(names)
    samples = samples.for_task(task)
    return Series.of(task, samples, Outputs.choose(task, *samples.columns(task)))


@pytest.fixture(scope="module")
def fit():
    series = series_of(record(sense=position, episodes=1, steps=30, sensor=0.02), ["x"])
    memory = Memory(1, 1, 2, 0, (), loads=True)
    scales = replace(Scales.of(series, np.arange(len(series)), []), unit=np.r_[CHANGE_DOUBT])
    scales = replace(scales, rates=np.zeros((1, 1)))
    variables = Variable(OUTPUT, 0), Variable(CHANGE, 0, 1), Variable(COMMAND, 0)
    terms = tuple(Term(0, (Factor(v, RAMP, -np.inf, np.inf, 0, 1, True),)) for v in variables)
    noise = Noise.guessed(scales.unit, series.changes)
    noise = replace(noise, plant=np.array([[PLANT]]), sensor=np.r_[SENSOR], load=np.r_[LOAD])
    rows = Rows.of(series, np.arange(len(series)), memory, scales)
    return FilterPass(Equations(memory, scales, terms, WEIGHTS, noise), rows, slopes=True)


def joint_distribution(fit, weights=WEIGHTS, plant=PLANT, sensor=SENSOR):
    """Of all readings after the first, as a linear map of independent normal numbers."""
    states, count = fit.rows.states, len(fit.rows.states) - 1
    basis = np.eye(4 + count)  # the number 1, the first level, change and load, and the pushes
    level = states[0, 0] * basis[0] + SENSOR**0.5 * basis[1]
    change, levels = CHANGE_DOUBT * basis[2], []
    for step in range(count):
        change = weights[0] * level + weights[1] * change + weights[2] * states[step, 3] * basis[0]
        change += LOAD**0.5 * basis[3] + plant**0.5 * basis[4 + step]
        levels.append(level := level + change)
    table = np.array(levels)
    return table[:, 0], table[:, 1:] @ table[:, 1:].T + sensor * np.eye(count)


def exact_cost(fit, **changes):
    readings = fit.rows.states[1:, 0]
    density = multivariate_normal(*joint_distribution(fit, **changes)).logpdf(readings)
    return -2 * density - len(readings) * np.log(2 * np.pi)


def test_the_likelihood_is_that_of_the_joint_normal_distribution(fit):
    assert fit.cost == pytest.approx(exact_cost(fit), abs=1e-8)


def test_errors_with_heavy_tails_have_the_likelihood_of_students_t(fit):
    states = fit.rows.states.copy()
    states[-1, 0] += 1
    mean, covariance = joint_distribution(fit)
    root = np.linalg.cholesky(covariance)
    errors = np.linalg.solve(root, states[1:, 0] - mean)
    density = t(3).logpdf(errors).sum() - np.log(np.diag(root)).sum()
    knocked = FilterPass(fit.equations, replace(fit.rows, states=states))
    assert knocked.cost == pytest.approx(-2 * density - len(errors) * np.log(2 * np.pi))


def test_the_backward_pass_gives_the_slopes_by_both_noises(fit):
    plant, plant_variance, sensor, sensor_variance, _ = fit.scores
    for name, size, slope in (
        ("plant", PLANT, plant_variance.sum() - np.square(plant).sum()),
        ("sensor", SENSOR, sensor_variance.sum() - np.square(sensor).sum()),
    ):
        above, below = (exact_cost(fit, **{name: size * k}) for k in (1.001, 0.999))
        assert slope == pytest.approx((above - below) / (0.002 * size), rel=1e-4)


def test_gauss_newton_has_the_exact_slope_by_a_commands_weight(fit):
    gram, moments = fit.normal_equations()
    above, below = (exact_cost(fit, weights=WEIGHTS + np.r_[0, 0, d]) for d in (1e-5, -1e-5))
    assert 2 * (gram @ WEIGHTS - moments)[2] == pytest.approx((above - below) / 2e-5, rel=1e-3)


def test_stepwise_regression_keeps_columns_that_matter_only_together():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(200, 6))
    design[:, 1] = design[:, 0] + 0.02 * design[:, 1]
    target = 50 * (design[:, 1] - design[:, 0]) + design[:, 4] + rng.normal(size=200)
    kept = stepwise(design.T @ design, target @ design, np.full(6, 9.0), np.arange(6), np.zeros(6))

    def cost(subset):
        columns = design[:, np.array(subset)]
        fitted = columns @ np.linalg.lstsq(columns, target, rcond=None)[0]
        return np.square(target - fitted).sum() + 9 * sum(subset)

    assert tuple(kept) == min(list(product([False, True], repeat=6))[1:], key=cost)
    assert kept[:2].all()


@pytest.mark.parametrize("sent", [True, False])
def test_a_lagged_command_begins_at_rest_in_every_episode(sent):
    series = series_of(record(episodes=3, steps=9), ["x", "v"])
    lagged = Memory(2, 1, 1, 0, (3,)).measured(series, np.arange(30), np.zeros((2, 2)), sent)[:, -1]
    expected, after = [], 0
    for first, (command,) in zip(series.first, series.commands, strict=True):
        before = 0 if first else after
        after = command + np.exp(-1 / 3) * (before - command)
        expected.append(after if sent else before)
    assert lagged == pytest.approx(expected)


def test_the_networks_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    network, inputs = Network(3, 2, rng), rng.normal(size=(20, 3))
    network.parameters += rng.normal(0, 0.1, network.parameters.shape)
    gradient = network.gradient(inputs, lambda outputs: outputs)
    for index in rng.integers(len(gradient), size=30):
        losses = []
        for nudge in (1e-3, -2e-3, 1e-3):
            network.parameters[index] += nudge
            losses.append(np.square(network(inputs)).sum() / 2 / 20)
        assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-3, rel=0.01, abs=1e-5)
