"""A model as an environment: the task's limits, signals and outcome, for many robots at once."""

import numpy as np
import pytest
from toy_plants import record, toy_task

from bagpilot import Samples
from bagpilot.model import EXACT, ModelEnvironment, Perturbation, fit_model, roll_out
from bagpilot.model.outputs import Outputs


def lag(state, u):
    return (0.8 * state[0] + 0.2 * u,)


def with_columns(samples, observed, unobserved=None):
    """The same motion under other signals, each a function of the one reading."""
    left, reached = samples.observations[:, 0], samples.next_observations[:, 0]
    return Samples(
        np.column_stack([f(left) for f in observed]),
        samples.commands,
        samples.rewards,
        np.column_stack([f(reached) for f in observed]),
        samples.terminated,
        episodes=samples.episodes,
        commands=samples.commands,
        signals={name: f(left) for name, f in (unobserved or {}).items()},
        next_signals={name: f(reached) for name, f in (unobserved or {}).items()},
    )


class Proportional:
    def __init__(self, gain):
        self.gain = gain

    def initial_memory(self, count):
        return np.zeros((count, 0))

    def step(self, memory, observations, applied):
        x, goal = observations.T
        return (goal + self.gain * (goal - x))[:, None], memory


@pytest.fixture(scope="module")
def samples():
    return record(lag, 1, steps=40)


@pytest.fixture(scope="module")
def tracking(samples):
    task = toy_task(
        {"x": {}, "goal": {"set_point": [-0.5, 0.5]}},
        reward=None,
        track={"x": {"to": "goal", "within": 0.02}},
        limits={"x": [-0.9, 0.9]},
    )
    return fit_model(task, with_columns(samples, [np.array, np.zeros_like]))


def environment_of(model, perturbation=EXACT):
    return ModelEnvironment(model, np.random.default_rng(0), perturbation)


def test_success_is_the_tasks_and_a_passed_limit_is_a_failure(tracking):
    policies = [Proportional(gain) for gain in (2, -0.95, -3)]
    done = roll_out(environment_of(tracking), policies, 20)
    assert tracking.outputs.names == ("x",)
    assert done.succeeded[:, 0].all()
    assert done.succeeded[:, 1].mean() < 0.2
    assert (done.steps[:, :2] == 100).all()
    assert done.terminated[:, 2].all()
    assert not done.succeeded[:, 2].any()


def test_a_policy_fares_the_same_beside_others_that_end_early(tracking):
    noisy = Perturbation(noise=30, gain=(0.8, 1.2), delay=(0, 0.15), load=0.1, dead_band=0.1)
    alone = roll_out(environment_of(tracking, noisy), Proportional(1), 10)
    beside = roll_out(environment_of(tracking, noisy), [Proportional(-3), Proportional(1)], 10)
    assert beside.returns[:, 1] == pytest.approx(alone.returns[:, 0])
    assert beside.travel[:, 1] == pytest.approx(alone.travel[:, 0])


@pytest.mark.parametrize(
    ("changes", "felt"),
    [({}, 1), ({"gain": (2, 2)}, 2), ({"delay": (0.025, 0.025)}, 0.75), ({"dead_band": 0.3}, 0.7)],
)
def test_a_perturbation_acts_behind_the_applied_command(tracking, changes, felt):
    environment = environment_of(tracking, Perturbation(0, 0, **changes))
    environment.reset(1)
    step = environment.step(np.array([[5.0]]))
    assert step.applied.tolist() == [[1]]
    assert step.signals["x"] == pytest.approx([0.2 * felt], abs=1e-3)


def test_a_disturbance_scales_the_plants_noise_and_not_the_sensors(tracking):
    sensor = tracking.structures[0].equations.noise.sensor[0] ** 0.5
    spreads = []
    for share in (1e-6, 1e3, 2e3):
        environment = environment_of(tracking, Perturbation(1, 0, disturbance=(share, share)))
        environment.reset(2000, starts=np.tile(environment.reset(1), (2000, 1)))
        spreads.append(environment.step(np.zeros((2000, 1))).signals["x"].std())
    assert spreads[0] == pytest.approx(sensor, rel=0.1)
    assert spreads[2] == pytest.approx(2 * spreads[1], rel=0.01)


def test_slew_applies_and_signals_with_memory_are_derived(samples):
    task = toy_task(
        {"x": {}, "rate": {"difference": "x"}, "last": {"previous_action": True}},
        command={"columns": ["u"], "range": [[-1, 1]], "slew": 2},
    )
    model = fit_model(task, with_columns(samples, [np.array, np.zeros_like, np.zeros_like]))
    environment = environment_of(model)
    assert environment.reset(2).tolist() == [[0, 0, 0]] * 2
    assert environment.step(np.ones((2, 1))).observations[0] == pytest.approx(
        [0.04, 0.4, 0.2], rel=0.01
    )
    environment.restart(np.array([True, False]))
    assert environment.step(np.ones((2, 1))).applied[:, 0] == pytest.approx([0.2, 0.4])


def test_predicts_an_unobserved_signal_that_ends_episodes_or_says_that_it_cannot(samples):
    task = toy_task(["x"], signals=["heat"], terminated="heat > 1")
    model = fit_model(task, with_columns(samples, [np.array], {"heat": lambda x: 2 * x}))
    environment = environment_of(model)
    environment.reset(1)
    ends = [bool(environment.step(np.ones((1, 1))).terminated[0]) for _ in range(4)]
    assert ends == [False, False, False, True]  # x is 1 - 0.8 ** n

    blind = environment_of(fit_model(task, samples))
    blind.reset(1)
    assert blind.model.cannot_tell == {"terminated": ["heat"]}
    assert blind.succeeded() is None


def test_a_formula_of_sensors_is_predicted_but_one_with_a_set_point_is_derived():
    signals = {"a": {}, "b": {}, "c": {}, "goal": {"set_point": [0, 1]}, "unused": {}}
    task = toy_task({"lean": "a * b", "error": "c - goal"}, signals=signals)
    columns = dict.fromkeys(task.signals, np.arange(5.0) / 7)
    assert Outputs.choose(task, columns, columns).names == ("lean", "c")


def test_learns_a_reward_and_an_ending_that_the_task_does_not_state():
    samples = record(episodes=150, steps=4, start=1, hold=1)
    x, v = samples.next_observations.T
    samples.terminated = x**2 + v**2 < 0.15
    samples.rewards = np.where(samples.terminated, 5, -(x**2) - 0.1 * samples.commands[:, 0] ** 2)
    model = fit_model(toy_task(["x", "v"], reward=None), samples)
    environment = environment_of(model)
    environment.reset(2, starts=np.array([[0.1, 0], [0.8, 0]]))
    step = environment.step(np.ones((2, 1)))
    assert step.terminated.tolist() == [True, False]
    assert step.rewards == pytest.approx([5, -0.74], abs=0.01)
    # However well an ending pays, success is to last, unless the task says otherwise.
    assert environment.succeeded().tolist() == [False, True]


def test_set_points_move_as_recorded_along_a_recording(samples, tracking):
    model = fit_model(tracking.task, with_columns(samples, [np.array, lambda x: x / 3]))
    environment = environment_of(model)
    environment.reset(1, along=np.array([7]))
    steps = [
        environment.step(model.samples.commands[[row]]).observations[0] for row in range(7, 12)
    ]
    assert np.array(steps) == pytest.approx(model.samples.next_observations[7:12], abs=1e-3)
