"""What the rigid-body structure finds in seconds of motion, and where it declines."""

import subprocess
import sys

import numpy as np
import pytest
from mechanisms import CartPole, cart_samples, cart_task

import bagpilot
from bagpilot import Samples
from bagpilot.model.outputs import Outputs
from bagpilot.model.rigid_body.joints import Joint, find_joints
from bagpilot.model.rigid_body.structure import RigidBody
from bagpilot.model.series import Series

POSITIONS = {"x": {}, "angle": {"wrap": True}}


def series_of(task, samples):
    samples = samples.for_task(task)
    return Series.of(task, samples, Outputs.choose(task, *samples.columns(task)))


def fitted(task, samples):
    (body,) = RigidBody.fit(series_of(task, samples), np.random.default_rng(0), [])
    return body


def predicted(body, outputs, commands):
    best, states = body.members(1, np.random.default_rng(0), 0), body.start(np.array([outputs]))
    for command in commands:
        shown = body.step(
            best, np.zeros(1, int), states, np.array([[command]]), np.zeros((1, body.noise_size))
        )
    return shown[0]


def test_rates_are_matched_to_positions_in_any_order_sign_and_unit():
    task = cart_task(
        signals={"speed": {}, "rate": {}},
        observation={"rpm": "-rate * 30 / pi", "x": {}, "back": "-speed", "angle": {"wrap": True}},
    )
    series = series_of(task, cart_samples(task))
    ((cart, pole),) = find_joints(series)
    assert (series.names[cart.position], series.names[cart.rate], cart.rate_unit) == (
        "x",
        "back",
        -1,
    )
    assert (series.names[pole.position], series.names[pole.rate]) == ("angle", "rpm")
    assert pole.angle and pole.rate_unit == pytest.approx(-np.pi / 30, rel=0.05)


@pytest.mark.parametrize("observation", [POSITIONS, POSITIONS | {"speed": {}, "rate": {}}])
def test_swings_at_the_bottom_foretell_the_fall_from_the_top(observation):
    task = cart_task(observation=observation, command={"range": [-4, 4]})
    samples = cart_samples(task, seed=1)
    assert np.abs(samples.observations[:, 1]).max() < 1.5
    state, plant, forces = np.array([0, 3.0, 0, 0]), CartPole(), [2, 2, -3, -3, 0, 0]
    guess = predicted(fitted(task, samples), state[: len(observation)], forces)
    for force in forces:
        state = plant.step(state, force)
    assert guess[:2] == pytest.approx(state[:2], abs=0.02)


def test_friction_dead_band_delay_and_lag_are_measured():
    task = cart_task(period=0.03, observation=POSITIONS)
    samples = cart_samples(task, 300, 0, 0.001, friction=0.7, dead_band=0.5, delay=0.025, lag=0.08)
    body = fitted(task, samples)
    found = {
        name: body.fitted.library.values(name, body.fitted.weights[None]).flat[0]
        for name in ("friction", "gain", "dead_band", "delay", "lag")
    }
    assert found["friction"] / found["gain"] == pytest.approx(0.7, rel=0.2)
    assert found["dead_band"] == pytest.approx(0.5, rel=0.2)
    assert 0.03 * np.array([found["delay"], found["lag"]]) == pytest.approx(
        [0.025, 0.08], abs=0.008
    )
    assert np.isinf(body.fitted.stops).all()
    assert "dead band" in " ".join(body.describe())


@pytest.mark.parametrize("jitter", [0, 0.004])
def test_jitter_in_the_times_of_readings_is_not_taken_for_noise_at_rest(jitter):
    task = cart_task(period=0.03, observation=POSITIONS)
    body = fitted(task, cart_samples(task, 300, 0, 0.001, jitter))
    assert body.fitted.jitter == pytest.approx([jitter] * 2, rel=0.3, abs=3e-4)
    assert body.fitted.sensor_noise[:2].max() < 0.0015 + jitter  # in motion, it errs by 9 jitters
    assert ("jitter" in " ".join(body.describe())) == bool(jitter)
    members, rng = body.members(1, np.random.default_rng(0), 0), np.random.default_rng(1)
    for rate in (0, 10):
        states, noise = body.start(np.zeros((500, 2))), rng.standard_normal((500, body.noise_size))
        states[:, 3] = rate
        shown = body.step(members, np.zeros(500, int), states, np.zeros((500, 1)), noise)
        assert shown[:, 1].std() == pytest.approx(rate * jitter, rel=0.3, abs=0.005)


def test_stops_are_found_and_do_not_spoil_the_fit():
    task = cart_task()
    body = fitted(task, cart_samples(task, 160, stop=0.6))
    assert body.fitted.stops[:, 0] == pytest.approx([-0.6, 0.6], abs=0.02)
    state, plant = np.array([0.3, 2.5, 0, 0]), CartPole(stop=0.6)
    guess = predicted(body, state, [8] * 7)
    for _ in range(7):
        state = plant.step(state, 8)
    assert state[0] == 0.6
    assert guess[:2] == pytest.approx(state[:2], abs=0.08)


@pytest.mark.parametrize("observation", [POSITIONS, POSITIONS | {"speed": {}, "rate": {}}])
def test_a_cart_that_runs_free_gets_no_stop_and_no_wrong_optimum(observation):
    task = cart_task(observation=observation)
    for seed in range(12):
        fit = fitted(task, cart_samples(task, seed=seed)).fitted
        assert np.isinf(fit.stops).all() and fit.force_noise.max() < 0.4, seed


def test_a_reaction_wheel_needs_only_its_speed():
    task = cart_task(observation={"angle": {"wrap": True}, "rate": {}, "wheel": {}}, track={})
    torques, states = np.repeat(np.random.default_rng(0).uniform(-10, 10, 40), 4), [np.zeros(3)]
    for torque in torques:
        state = states[-1]
        for _ in range(50):
            push = torque - 0.05 * state[2]
            state = state + 0.001 * np.array([state[1], -20 * np.sin(state[0]) - push, 15 * push])
        states.append(state)
    samples = Samples(states[:-1], torques[:, None], 0 * torques, states[1:], 0 * torques)
    body = fitted(task, samples)
    assert body.fitted.joints == [Joint(0, True, 1), Joint(None, rate=2)]
    assert predicted(body, states[50], torques[50:60])[1:] == pytest.approx(
        states[60][1:], rel=0.05, abs=0.1
    )


def test_a_long_recording_is_fitted_on_a_part_that_moves():
    task = cart_task()
    still = np.zeros((20_000, 4))
    rest = Samples(still, np.zeros((20_000, 1)) + 1e-9, still[:, 0], still, still[:, 0]).for_task(
        task
    )
    body = fitted(task, Samples.concatenate([rest, cart_samples(task, 100), rest]))
    state = np.array([0, 3.0, 0, 0])
    assert predicted(body, state, [5]) == pytest.approx(CartPole().step(state, 5), abs=0.03)


@pytest.mark.parametrize("kind", ["noise", "heading", "drift", "constant"])
def test_an_angle_that_is_no_pendulums_is_declined(kind):
    task, rng = cart_task(observation=POSITIONS), np.random.default_rng(0)
    commands = np.repeat(rng.uniform(-1, 1, 200), 5)
    angles = {
        "noise": rng.uniform(-3, 3, 1000),
        "heading": np.cumsum(0.1 * commands) + 0.001 * rng.normal(size=1000),
        "drift": np.cumsum(np.cumsum(0.01 * commands)) + 0.001 * rng.normal(size=1000),
        "constant": np.ones(1000),
    }[kind]
    seen = np.column_stack([np.cumsum(np.cos(angles)), np.angle(np.exp(1j * angles))])
    samples = Samples(seen[:-1], commands[1:, None], np.zeros(999), seen[1:], np.zeros(999))
    assert find_joints(series_of(task, samples)) == []


def test_balancing_alone_is_declined():
    task = bagpilot.load_task("pendulum_textbook")
    assert find_joints(series_of(task, bagpilot.collect(task, 30, seed=0))) == []


def test_nothing_is_compiled_or_imported_until_a_pendulum_is_found():
    loaded = "'bagpilot.model.rigid_body.dynamics' in sys.modules"
    code = f"import sys, bagpilot.learn.auto.swing_up.proposer; sys.exit({loaded})"
    assert subprocess.run([sys.executable, "-c", code], timeout=100).returncode == 0
