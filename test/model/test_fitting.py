"""What a fit finds in recordings of known plants."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_plants import position, record, spring, toy_task

from bagpilot import BagpilotError, Samples
from bagpilot.model import EXACT, HARSH, ModelEnvironment, fit_model
from bagpilot.model.blind_spots import blind_spots
from bagpilot.model.outputs import Outputs
from bagpilot.model.stability import runs_away

X, XV = toy_task(["x"]), toy_task(["x", "v"])


def response(model, commands, start):
    environment = ModelEnvironment(model, np.random.default_rng(0), EXACT, model.structures[0])
    environment.reset(1, starts=np.array([start], float))
    return np.array([environment.step(np.array([[u]])).observations[0] for u in commands])


def true_response(step, commands, state):
    return np.array([state := step(state, u) for u in commands])


def test_positions_alone_give_the_plant_and_its_sensors_noise_apart():
    model = fit_model(X, record(sense=position, steps=400, sensor=0.05, push=0.2))
    truth = true_response(spring, [0.8] * 60, (0, 0))[:, 0]
    assert response(model, [0.8] * 60, [0])[:, 0] == pytest.approx(truth, abs=0.06)
    noise = model.structures[0].equations.noise
    assert noise.sensor[0] ** 0.5 == pytest.approx(0.05, rel=0.1)
    assert noise.plant[0, 0] ** 0.5 == pytest.approx(0.2 * 0.01, rel=0.5)


@pytest.mark.parametrize(("steady", "proportional"), [(0.01, 0.0), (0.002, 0.1)])
def test_noise_that_comes_with_motion_is_not_met_at_rest(steady, proportional):
    rng = np.random.default_rng(0)

    def rough(state, u):
        change = 0.3 * (u - state[0])
        return (state[0] + change + rng.normal(0, steady + proportional * abs(change)),)

    model = fit_model(X, record(rough, 1, steps=400, hold=8))
    environment = ModelEnvironment(model, rng, structure=model.structures[0])
    environment.reset(500, starts=np.zeros((500, 1)))
    moved = environment.step(np.zeros((500, 1))).observations
    assert moved.std() == pytest.approx(steady, abs=0.002)


@pytest.mark.parametrize("delay", [0, 2, 17])
def test_finds_a_delay(delay):
    model = fit_model(XV, record(delay=delay, sensor=0.001))
    assert model.diagnostics.delay == pytest.approx(delay * 0.1, abs=0.02)
    assert f"u first acts after a delay of {delay / 10:g} s." in model.structures[0].describe()


def test_finds_a_dead_band_and_dry_friction():
    def sticky(state, u):
        return (
            state[0]
            + 0.3 * (u - np.clip(u, -0.15, 0.15))
            - 0.05 * np.tanh(state[0] / 0.1)
            - 0.1 * state[0],
        )

    model = fit_model(X, record(sticky, 1, sensor=0.002))
    for level in (0.1, 0.4, 0.9):
        truth = true_response(sticky, [level] * 30, (0,))
        assert response(model, [level] * 30, [0]) == pytest.approx(truth, abs=0.06)


def test_a_load_that_differs_by_episode_differs_in_simulated_episodes_too():
    model = fit_model(XV, record(episodes=12, steps=80, load=0.3, sensor=0.002))
    environment = ModelEnvironment(model, np.random.default_rng(0))
    environment.reset(400)
    for _ in range(200):
        rest = environment.step(np.zeros((400, 1))).observations[:, 0]
    assert rest.std() == pytest.approx(0.3, rel=0.45)


def test_a_cosine_and_its_sine_are_one_angle_that_follows_its_rate():
    def pendulum(state, u):
        return state[0] + 0.1 * state[1], state[1] + 0.1 * (u - 3 * np.sin(state[0]))

    def sense(state):
        return np.sin(state[0]), np.cos(state[0]), state[1]

    samples = record(pendulum, 2, sense, episodes=10, steps=20, start=3)
    task = toy_task(["s", "c", "w"])
    chosen = Outputs.choose(task, *samples.for_task(task).columns(task))
    assert chosen.names == ("w", "atan2(s, c)")
    assert chosen.wrapped.tolist() == [False, True]


def test_a_hard_stop_holds_and_halts_the_speed():
    def walled(state, u):
        x, v = spring(state, u)
        return (x, v) if x > -0.2 else (-0.2, 0.0)

    predicted = response(fit_model(XV, record(walled, hold=10)), [-1] * 30, [0, 0])
    assert predicted == pytest.approx(true_response(walled, [-1] * 30, (0, 0)), abs=0.01)


def test_a_network_takes_over_where_no_formula_fits():
    def bumpy(state, u):
        x, v = state
        return x + 0.05 * v, 0.9 * v + 0.05 * u + 0.3 * np.exp(-20 * (x - 0.3 * v - 0.4) ** 2)

    model = fit_model(XV, record(bumpy, episodes=400, steps=5, start=1, hold=1))
    assert "network" in model.structures[0].name
    truth = true_response(bumpy, [0.5] * 3, (0.4, 0))
    assert response(model, [0.5] * 3, [0.4, 0]) == pytest.approx(truth, abs=0.03)


def test_a_controllers_own_log_gives_the_plant_and_its_delay():
    def controller(number, readings):
        wanted = 0.3 * np.sin(0.07 * number) + 0.2 * (number // 60 % 2)
        speed = readings[-1][0] - readings[max(len(readings) - 2, 0)][0]
        return float(np.clip(1.5 * (wanted - readings[-1][0]) - 8 * speed + wanted, -1, 1))

    samples = record(
        sense=position, episodes=1, steps=1500, sensor=0.003, delay=2, controller=controller
    )
    model = fit_model(X, samples)
    truth = true_response(spring, [0, 0] + [0.3] * 28, (0, 0))[:, 0]
    assert response(model, [0.3] * 30, [0])[:, 0] == pytest.approx(truth, abs=0.02)
    assert model.diagnostics.closed_loop
    assert any("A controller chose u" in line for line in blind_spots(model))


def test_a_smooth_command_is_not_taken_for_a_controllers():
    def waves(number, _):
        return sum(np.sin(k * number / 37 + k * k) for k in range(1, 9)) / 8

    model = fit_model(
        X, record(sense=position, episodes=1, steps=600, sensor=0.001, controller=waves)
    )
    assert not model.diagnostics.closed_loop
    assert not runs_away(model.structures[0], model.series, np.random.default_rng(0))


def test_says_so_when_the_command_never_changed():
    model = fit_model(XV, record(start=1, controller=lambda *_: 0.5))
    assert model.diagnostics.effect_doubt[0] == np.inf
    assert "What u does: it never changed. Record it at other values." in blind_spots(model)


def test_sampled_models_differ_less_as_data_grows():
    few, many = (fit_model(XV, record(episodes=n, steps=25, push=0.5)) for n in (4, 64))
    assert few.diagnostics.effect_doubt[0] / many.diagnostics.effect_doubt[0] == pytest.approx(
        4, rel=0.5
    )


def test_too_little_is_refused_with_the_remedy():
    with pytest.raises(BagpilotError, match="at least 3 transitions"):
        fit_model(XV, record(episodes=1, steps=2))


@settings(max_examples=15)
@given(
    rows=st.sampled_from([3, 4, 7, 40, 130]),
    length=st.sampled_from([1, 2, 1000]),
    kinds=st.lists(
        st.sampled_from(["still", "switch", "noise", "walk", "twin"]), min_size=3, max_size=3
    ),
    unit=st.sampled_from([1e-6, 1, 1e6]),
)
def test_any_recording_gives_a_model_that_stays_finite(rows, length, kinds, unit):
    rng = np.random.default_rng(rows)
    walk = rng.normal(size=rows + 1).cumsum()
    columns = {
        "still": 0 * walk,
        "switch": walk > 0,
        "noise": rng.normal(size=rows + 1),
        "walk": walk,
        "twin": 2 * walk,
    }
    table = np.column_stack([columns[kind] for kind in kinds]) * [unit, 1, 0.01]
    zeros, episodes = np.zeros(rows), np.arange(rows) // length
    samples = Samples(
        table[:-1, :2],
        table[:-1, 2:],
        zeros,
        table[1:, :2],
        zeros,
        None,
        episodes,
        commands=table[:-1, 2:],
    )
    model = fit_model(XV, samples)
    environment = ModelEnvironment(model, rng, HARSH)
    environment.reset(8)
    for _ in range(50):
        step = environment.step(rng.uniform(-1, 1, (8, 1)))
    assert np.isfinite(step.observations).all()
    assert np.isfinite(model.diagnostics.excess)
    assert model.structures[0].describe()
    assert blind_spots(model)
