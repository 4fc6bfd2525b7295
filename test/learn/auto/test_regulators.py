"""Controllers with memory, on a motor that the tests simulate themselves."""

import numpy as np
import pytest
from exported import Compiled, in_python, replayed
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_are

import bagpilot
from bagpilot.learn.auto import constants
from bagpilot.learn.auto.lqg import riccati
from bagpilot.task.expressions import wrap
from bagpilot.task.loading import make_task

PERIOD = 0.02


class Motor:
    """A shaft with inertia, two periods of delay, and a noisy encoder. It gives no rate."""

    def __init__(self, seed=0, gain=1.0, load=0.0, angle=0.0):
        self.rng, self.gain, self.load = np.random.default_rng(seed), gain, load
        self.angle, self.rate, self.queue = angle, 0.0, [0.0, 0.0]

    def advance(self, volts):
        felt, *self.queue = *self.queue, volts
        self.rate += PERIOD * (8 * (self.gain * felt + self.load) - 4 * self.rate)
        self.angle += PERIOD * self.rate
        return self.angle + 2e-4 * self.rng.normal()


def motor_task(wrapped=False, **keys):
    goal = {"set_point": [-3, 3] if wrapped else [-1, 1]}
    content = {
        "observation": {"angle": {"wrap": wrapped}, "goal": goal},
        "command": {"range": [-5, 5]},
        "track": {"angle": {"to": "goal", "within": 0.02}},
        "max_steps": 300,
    }
    return make_task({"name": "motor", "period": PERIOD, **content, **keys})


def learned(task):
    rng, rows = np.random.default_rng(0), []
    read = wrap if task.wrapped else float
    for episode in range(8):
        motor, angle = Motor(episode), 0.0
        for action in np.repeat(task.actions.sample(25, rng), 4, axis=0):
            reached = read(motor.advance(task.actions.commands(action[None])[0, 0]))
            rows.append(([angle, 0.0], action, 0.0, [reached, 0.0], False, False, episode))
            angle = reached
    samples = bagpilot.Samples(*map(np.array, zip(*rows, strict=True)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "FIRST_DESIGN_STEPS", 100_000)
        patch.setattr(constants, "TUNING_STEPS", 200_000)
        return bagpilot.train(task, samples, "search").policy


def follow(task, policy, goals, motor, held=range(0)):
    """The true errors and the commands. In the periods `held`, the motor gets nothing."""
    agent, angle, errors, sent = policy.start(), motor.angle, [], []
    for period, goal in enumerate(goals):
        action = agent.act([wrap(angle) if task.wrapped else angle, goal])
        command = (0.0,) if period in held else task.actions.checked(action)[1]
        agent.applied(command)
        errors.append(motor.angle - goal)
        sent.append(command[0])
        angle = motor.advance(command[0])
    return np.array(errors), np.array(sent)


@pytest.fixture(scope="module")
def servo():
    return motor_task(), learned(motor_task())


@settings(max_examples=20)
@given(st.integers(0, 1000))
def test_doubling_solves_the_riccati_equation(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(0, 0.6, (4, 4)), rng.normal(size=(4, 2))
    q, r = np.eye(4) * rng.uniform(0.1, 9, (3, 4, 1)), np.eye(2) * rng.uniform(0.1, 9, (3, 2, 1))
    exact = [solve_discrete_are(a, b, *weights) for weights in zip(q, r, strict=True)]
    assert np.allclose(riccati(a, b, q, r, 4000), exact, rtol=1e-5)


@pytest.mark.parametrize(("gain", "load"), [(1, 0), (0.7, 2), (1.4, -2)])
def test_no_error_stays_under_a_load_and_a_wrong_gain(servo, gain, load):
    errors, sent = follow(*servo, np.full(1000, 0.8), Motor(1, gain, load))
    assert abs(errors[-200:].mean()) < 5e-4
    assert np.abs(np.diff(sent[-200:])).mean() < 0.1  # 1% of the range


def test_a_ramp_is_followed_without_lag(servo):
    speed = 0.4
    errors, _ = follow(*servo, speed * PERIOD * np.arange(220) - 0.9, Motor(angle=-0.9))
    assert abs(errors[-50:].mean()) < speed * PERIOD


def test_nothing_winds_up_while_stop_is_held(servo):
    goals = np.full(700, 1.0)
    at_once, _ = follow(*servo, goals, Motor())
    after_stop, _ = follow(*servo, goals, Motor(), held=range(500))
    assert after_stop.max() < at_once.max() + 0.01
    assert np.abs(after_stop[-50:]).max() < 0.02


def test_listed_actions_carry_a_load_that_lies_between_them():
    task = motor_task(command={}, actions={f"v{n + 2}": 2.5 * n for n in range(-2, 3)})
    errors, _ = follow(task, learned(task), np.full(800, 0.5), Motor(load=1))
    assert abs(errors[-300:].mean()) < 0.005


def test_an_angle_goes_the_shorter_way_across_its_wrap():
    task = motor_task(wrapped=True)
    errors, _ = follow(task, learned(task), np.repeat([2.8, -2.8], 250), Motor(angle=2))
    assert errors[-1] == pytest.approx(2 * np.pi, abs=0.02)


def test_is_stored_and_exported_whole(servo, tmp_path):
    task, policy = servo
    goals = 0.5 * np.sin(np.arange(300) / 30)
    errors, _ = follow(task, policy, goals, Motor())
    readings = [{"angle": e + goal, "goal": goal} for e, goal in zip(errors, goals, strict=True)]
    sent = in_python(task, policy, readings)
    stored = bagpilot.load_policy(policy.save(tmp_path / "policy.npz"), task)
    assert np.array_equal(in_python(task, stored, readings), sent)
    assert np.allclose(replayed(Compiled(task, stored, tmp_path), readings), sent, atol=0.01)


def test_a_set_point_that_is_not_observed_is_named(monkeypatch):
    monkeypatch.setattr(constants, "TUNING_STEPS", 1)
    hidden = {"observation": ["angle"], "signals": {"goal": {"set_point": [-1, 1]}}}
    task, rng = motor_task(**hidden, max_steps=20), np.random.default_rng(0)
    angles, volts = rng.uniform(-1, 1, 200), rng.uniform(-5, 5, (200, 1))
    samples = bagpilot.Samples(angles, volts, 0 * angles, angles + volts[:, 0] / 50, 0 * angles)
    warnings = bagpilot.train(task, samples, "search").warnings
    assert any("set point 'goal', which it does not see" in warning for warning in warnings)
