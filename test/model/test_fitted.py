"""The fitted model, against plants whose equations are known."""

import numpy as np
import pytest

import bagpilot
from bagpilot.model.environment import LIKELY
from bagpilot.model.fitted import FittedModel
from bagpilot.model.network import Network
from bagpilot.model.rollouts import roll_out
from bagpilot.model.space import Space
from bagpilot.model.state_sets import Box
from bagpilot.task.expressions import wrap
from bagpilot.task.loading import make_task


def model_of(step, *, episodes=40, steps=30, spread=1.0, delay=0, sensor=0.0, offset=0.0, **keys):
    """`step(x, v, command)` gives the next state."""
    content = {"observation": ["x", "v"], "reward": "-x**2", "max_steps": steps, **keys}
    task = make_task({"name": "t", "period": 0.05, "actions": {"a": -1, "b": 0, "c": 1}, **content})
    rng = np.random.default_rng(0)
    actions = rng.integers(3, size=(steps, episodes))
    states = [rng.uniform(-spread, spread, (2, episodes))]
    for command in np.vstack([np.zeros((delay, episodes)), actions - 1])[:steps]:
        states.append(np.array(step(*states[-1], command)))
    seen = np.transpose(states, (2, 0, 1)) + sensor * rng.normal(size=(episodes, steps + 1, 2))
    seen += offset
    left, reached = seen[:, :-1].reshape(-1, 2), seen[:, 1:].reshape(-1, 2)
    rewards = -((reached[:, 0] - offset) ** 2)
    samples = bagpilot.Samples(left, actions.T.ravel(), rewards, reached, 0 * rewards)
    return FittedModel(task, samples, mirror=False, seed=0)


def spring(x, v, command):
    return x + 0.05 * v, v + 0.05 * (2 * command - x)


def error_of(model, step, spread):
    rng = np.random.default_rng(1)
    states, actions = rng.uniform(-spread, spread, (2, 500)), rng.integers(3, size=500)
    truth = model.space.difference(np.array(step(*states, actions - 1)), states)
    return (model.dynamics.change(states, actions) - truth).std(axis=1) / truth.std(axis=1)


def test_a_linear_plant_gets_a_linear_model_that_holds_far_from_the_data():
    model = model_of(spring, episodes=3)
    assert max(map(len, model.dynamics.features.terms)) == 1
    assert error_of(model, spring, 20).max() < 1e-4


def test_finds_the_sine_and_the_drag_of_a_pendulum_that_goes_round():
    def pendulum(x, v, command):
        return wrap(x + 0.2 * v), v + 0.05 * (command - 9 * np.sin(x) - 0.3 * v * np.abs(v))

    model = model_of(pendulum, spread=3)
    assert model.space.circular.tolist() == [True, False]  # though the task does not say so
    assert model.dynamics.features.network is None
    assert error_of(model, pendulum, 3).max() < 0.01


def test_a_network_takes_over_where_no_formula_fits():
    def bumpy(x, v, command):
        return x + 0.05 * v, 0.9 * v + 0.05 * command + 0.3 * np.exp(-20 * (x - 0.3 * v - 0.4) ** 2)

    model = model_of(bumpy, episodes=400, steps=5)
    assert model.dynamics.features.network is not None
    assert error_of(model, bumpy, 0.9).max() < 0.15


@pytest.mark.parametrize("delay", [0, 1, 2])
def test_finds_a_delay_that_is_not_observed(delay):
    assert model_of(spring, delay=delay).dynamics.delay == pytest.approx(delay, abs=0.01)


def test_tells_sensor_noise_from_the_plants_and_is_not_biased_by_it():
    model = model_of(spring, episodes=200, sensor=0.15)
    assert model.dynamics.noise.sensor.ravel() == pytest.approx([0.15, 0.15], rel=0.1)
    # Least squares alone would see each observation fall back by some 5% a step.
    slopes = np.diff(model.dynamics.change(np.array([[-1.0, 1.0], [0, 0]]), np.ones(2, int))) / 2
    assert slopes.ravel() == pytest.approx([0, -0.05], abs=0.015)


def test_the_models_differ_less_as_data_grows():
    def disagreement(episodes):
        return model_of(spring, episodes=episodes, sensor=0.002).dynamics.deviations[:, :, 0].std()

    assert disagreement(160) < disagreement(10) / 2


def test_a_wall_stops_the_imagined_state_as_it_did_the_real_one():
    def walled(x, v, command):
        x, v = spring(x, v, command)
        return np.maximum(x, -1.0), np.where(x <= -1, 0, v)

    space = model_of(walled, episodes=100).space
    assert space.constrain(np.array([[-1.5, 0.5], [-2.0, -2.0]])).tolist() == [[-1, 0.5], [0, -2]]


@pytest.mark.parametrize("offset", [0, 1e7])
def test_rollouts_earn_what_the_plant_would(offset):
    model = model_of(spring, offset=offset, reward=f"-(x - {offset})**2")
    starts = np.array([[0.5, -1.0], [0.0, 0.3]])
    x, v, earned = *np.repeat(starts[:, :, None], 3, axis=2), 0
    for _ in range(30):
        x, v = spring(x, v, np.arange(3) - 1)
        earned -= x**2

    def act(observations, policies):  # each policy holds one action
        return np.broadcast_to(policies, observations.shape[1:])

    rollouts = roll_out(model, act, (2, 3), 30, LIKELY, np.random.default_rng(0), starts + offset)
    assert np.allclose(rollouts.returns, earned, rtol=1e-3)


def test_rollouts_that_end_at_different_steps_keep_their_own_results():
    model = model_of(lambda x, v, u: (x + 0.01 * (u + 2), v), terminated="x > 3", max_steps=400)
    starts = np.array([[2.905, 1.005, -0.495], [0, 0, 0]])

    def act(observations, policies):
        return np.broadcast_to(policies, observations.shape[1:])

    rollouts = roll_out(model, act, (3, 3), 300, LIKELY, np.random.default_rng(0), starts)
    needed = np.ceil((3 - starts[0, :, None]) / [0.01, 0.02, 0.03])
    assert np.array_equal(rollouts.steps, np.minimum(needed, 300))
    assert np.array_equal(rollouts.succeeded, needed > 300)


@pytest.mark.parametrize("stated", [None, "x"])
def test_a_reward_that_is_missing_or_contradicts_the_samples_is_learned(stated):
    model = model_of(spring, reward=stated)
    states = np.array([[-1, 0, 0.5], [0.0, 0, 0]])
    assert model.rules.learned_reward is not None
    assert model.rules.judge(states, np.ones(3, int), states)[0] == pytest.approx(
        [-1, 0, -0.25], abs=0.01
    )


@pytest.mark.parametrize(
    "rule", [lambda s: np.abs(s[0]) > 0.8, lambda s: np.hypot(s[0] - 0.3, s[2]) < 0.2]
)
def test_a_region_learned_from_examples_matches_its_rule(rule):
    rng = np.random.default_rng(0)
    seen, fresh = rng.uniform(-1, 1, (2, 3, 4000))
    region = Box.fit(Space.of(seen, seen, np.zeros(3, bool)), seen, rule(seen), rng)
    assert (region(fresh) != rule(fresh)).sum() < 0.1 * rule(fresh).sum()
    assert getattr(region, "rows", [0, 2]) == [0, 2]


def test_the_networks_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    network, inputs = Network(3, 2, rng), rng.normal(size=(3, 20))
    network.parameters += rng.normal(0, 0.1, network.parameters.shape)
    gradient = network.gradient(inputs, lambda outputs: outputs)
    for index in rng.integers(len(gradient), size=30):
        losses = []
        for nudge in (1e-3, -2e-3, 1e-3):
            network.parameters[index] += nudge
            losses.append(np.square(network(inputs)).sum() / 2 / 20)
        assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-3, rel=0.01, abs=1e-5)
