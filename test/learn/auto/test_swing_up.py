"""Swing-ups: the gradient against finite differences, and policies on exact equations."""

import numpy as np
import pytest
from exported import Compiled, in_python, replayed
from mechanisms import CartPole, cart_observations, cart_samples, cart_task

import bagpilot
from bagpilot import Samples
from bagpilot.learn.auto.swing_up.costs import ShapedCost
from bagpilot.learn.auto.swing_up.episodes import Episodes, sampled_models
from bagpilot.learn.auto.swing_up.inputs import design_inputs
from bagpilot.learn.auto.swing_up.problem import NoSwingUp, Problem
from bagpilot.model import HARSH, fit_model
from bagpilot.model.rigid_body.structure import RigidBody
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.network import Layers, NetworkPolicy
from bagpilot.task.loading import make_task

POSITIONS = {"x": {}, "angle": {"wrap": True}}
LISTED = {"a": -10, "b": -3, "c": 0, "d": 3, "e": 10}


def problem_of(task, **hardware):
    model = fit_model(task, cart_samples(task, 100, **hardware))
    (body,) = (structure for structure in model.structures if isinstance(structure, RigidBody))
    return Problem(model, body, np.random.default_rng(0))


def random_episodes(problem, periods):
    """Episodes, a random network and its inputs."""
    rng = np.random.default_rng(0)
    inputs, wiring = design_inputs(problem, rng)
    models = sampled_models(problem, HARSH, 1, rng)
    # Give every term a part to play.
    added = {"stiffness": 0.1, "averaging": 0.3, "smoothing": 0.3}
    models = models._replace(substeps=2, **{k: getattr(models, k) + v for k, v in added.items()})
    episodes = Episodes(problem, wiring, models, (periods, 8), rng, near=0.4, anywhere=0.4)
    sizes = [len(values[0]) for values in episodes.trace[3:]]
    shapes = zip(sizes[1:], [sizes[0], sizes[2], sizes[2]], strict=True)
    layers = Layers(*(0.2 * rng.standard_normal(shape).astype("f4") for shape in shapes))
    return episodes, layers, inputs


def driven(task, policy, steps, set_points=None, **hardware):
    """(steps, 4, carts) states and (steps, carts) forces of five carts."""
    rng, plant = np.random.default_rng(0), CartPole(task.period, **hardware)
    state, memory, applied = (
        0.01 * rng.normal(size=(4, 5)),
        policy.initial_memory(5),
        np.zeros((5, 1)),
    )
    states, forces = [], []
    for _ in range(steps):
        seen = cart_observations(task, state + 0.003 * rng.normal(size=(4, 5)), set_points)
        actions, memory = policy.step(memory, seen, applied)
        applied = task.command_limits.apply_rows(task.actions.commands(actions), applied)
        state = plant.step(state, applied[:, 0])
        states.append(state)
        forces.append(applied[:, 0])
    return np.array(states), np.array(forces)


@pytest.mark.parametrize("slew", [None, 60])
def test_the_gradient_is_that_of_finite_differences(slew):
    task = cart_task(command={"range": [-10, 10], "slew": slew}, limits={"x": [-0.3, 0.3]})
    problem = problem_of(task, friction=0.7, dead_band=0.5, delay=0.025, lag=0.05)
    problem.fit.jitter[:] = 0.01
    episodes, layers, _ = random_episodes(problem, 10)
    episodes.bound[:] = np.inf
    cost, rng = ShapedCost(problem, 0.1), np.random.default_rng(1)
    episodes.run(layers, cost)
    for name, gradient in episodes.gradient(layers)._asdict().items():
        for _ in range(3):
            step = rng.standard_normal(gradient.shape) + 5 * gradient / np.linalg.norm(gradient)
            # Short, since the dead band and the range put kinks in the cost.
            step = (4e-4 * step / np.linalg.norm(step)).astype("f4")
            up, down = (
                episodes.run(layers._replace(**{name: getattr(layers, name) + side}), cost).sum()
                for side in (step, -step)
            )
            error = (up - down) / 2 - (gradient * step).sum()
            assert abs(error) < 2e-6 * np.linalg.norm(gradient)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"observation": POSITIONS},
        {"actions": LISTED},
        {"command": {"range": [-8, 10], "slew": 60}},
    ],
)
def test_the_policy_that_is_trained_is_the_policy_that_runs(changes):
    task = cart_task(**changes)
    problem = problem_of(task)
    problem.fit.sensor_noise[:] = problem.fit.jitter[:] = 0
    episodes, layers, inputs = random_episodes(problem, 12)
    episodes.run(layers, ShapedCost(problem, 0))
    policy = NetworkPolicy(PolicyInfo.of(task, problem.probe.model.samples, "auto"), inputs, layers)
    memory, sent = policy.initial_memory(8), episodes.trace.commands[-13:].transpose(0, 2, 1)
    for state, before, now in zip(episodes.trace.states, sent, sent[1:], strict=False):
        actions, memory = policy.step(memory, problem.probe.observations(state.T), before)
        applied = task.command_limits.apply_rows(task.actions.commands(actions), before)
        assert applied == pytest.approx(now, abs=1e-3)


def test_goal_and_limits_are_read_from_a_plain_reward_and_termination():
    task = cart_task(
        track={},
        reward="-cos(angle) - (x - 0.2) ** 2",
        terminated="x < -1 or abs(speed) > 5",
        limits={"x": [-3, 0.8]},
    )
    problem = problem_of(task)
    assert np.abs(problem.goal) == pytest.approx([0.2, np.pi], abs=0.01)
    assert problem.limits[:, [0, 2]] == pytest.approx(np.array([[-1, -5], [0.8, 5]]), rel=0.04)
    assert np.isinf(problem.limits[:, [1, 3]]).all()


def test_training_varies_the_latency_both_ways_and_begins_with_the_robot_still_moving():
    problem = problem_of(cart_task(observation=POSITIONS), delay=0.025)
    rng, period = np.random.default_rng(0), problem.task.period
    models = sampled_models(problem, HARSH, 0, rng)
    delays = period * np.arange(models.taps.shape[1])[::-1] @ models.taps[0]
    assert np.quantile(delays, [0.1, 0.9]) == pytest.approx([0.019, 0.031], abs=0.003)
    episodes, layers, _ = random_episodes(problem, 2)
    hanging = Episodes(problem, episodes.wiring, models, (2, 128), rng)
    hanging.run(layers, ShapedCost(problem, 0))
    rates = hanging.trace.states[0, 3]
    assert -0.5 < rates.min() < -0.1 and 0.1 < rates.max() < 0.5


def test_a_crane_is_left_to_the_regulators():
    task = cart_task(
        track={"x": {"within": 0.1}, "angle": {"within": 0.1}}, command={"range": [-2, 2]}
    )
    with pytest.raises(NoSwingUp):
        problem_of(task)


def test_three_seconds_of_positions_give_a_swing_up_that_holds_and_exports(tmp_path):
    task = cart_task(observation=POSITIONS, limits={"x": [-0.7, 0.7]})
    trained = bagpilot.train(task, cart_samples(task)).policy
    policy = bagpilot.load_policy(trained.save(tmp_path / "up.npz"), task)
    states, forces = driven(task, policy, 400)
    assert np.abs(states[:, 0]).max() < 0.7
    assert np.abs(states[80:, 0]).max() < 0.1 and np.cos(states[80:, 1]).max() < -0.99
    assert np.abs(np.diff(forces[80:], axis=0)).mean() < 2.5  # of 20; the readings are noisy
    assert 4 * sum(array.size for array in policy.parts()[1].values()) < 8000
    readings = [{"x": x, "angle": angle} for x, angle in states[:, :2, 0].tolist()]
    exported = replayed(Compiled(task, policy, tmp_path), readings)
    assert exported == pytest.approx(np.array(in_python(task, policy, readings)), abs=2e-3)


def test_listed_actions_stand_the_rod_up_at_a_set_point():
    task = cart_task(
        observation=POSITIONS | {"speed": {}, "rate": {}, "place": {"set_point": [-0.3, 0.3]}},
        track={"x": {"to": "place", "within": 0.1}, "angle": {"to": "pi", "within": 0.17}},
        actions=LISTED,
    )
    policy, places = bagpilot.train(task, cart_samples(task)).policy, np.linspace(-0.3, 0.3, 5)
    states, _ = driven(task, policy, 200, {"place": places})
    assert np.median(np.abs(states[100:, 0] - places), axis=0).max() < 0.1
    assert np.cos(states[100:, 1]).max() < -0.95


def test_one_episode_of_gymnasiums_pendulum_gives_nearly_the_best_return_from_everywhere():
    def step(angle, rate, torque):
        reward = -(np.angle(np.exp(1j * angle)) ** 2 + 0.1 * rate**2 + 0.001 * torque**2)
        rate = np.clip(rate + 0.05 * (15 * np.sin(angle) + 3 * torque), -8, 8)
        return angle + 0.05 * rate, rate, reward

    task = make_task(
        {
            "name": "pendulum",
            "period": 0.05,
            "observation": ["c", "s", "w"],
            "command": {"range": [-2, 2]},
            "reward": "-(atan2(prev.s, prev.c) ** 2 + 0.1 * prev.w ** 2 + 0.001 * command ** 2)",
            "max_steps": 200,
        }
    )
    torques, rows = np.repeat(np.random.default_rng(0).uniform(-2, 2, 50), 4), [(2.5, 0.0, 0.0)]
    for torque in torques:
        rows.append(step(*rows[-1][:2], torque))
    angle, rate, rewards = np.transpose(rows)
    seen = np.column_stack([np.cos(angle), np.sin(angle), rate])
    samples = Samples(seen[:-1], torques[:, None], rewards[1:], seen[1:], np.zeros(200))
    policy = bagpilot.train(task, samples).policy
    angle, rate, total = np.linspace(-np.pi, np.pi, 100), np.resize([-0.7, 0, 0.7], 100), 0
    memory, applied = policy.initial_memory(100), np.zeros((100, 1))
    for _ in range(200):
        seen = np.column_stack([np.cos(angle), np.sin(angle), rate])
        applied, memory = policy.step(memory, seen, applied)
        angle, rate, reward = step(angle, rate, applied[:, 0])
        total += reward.mean()
    assert total > -155


def test_a_reward_that_is_flat_beyond_the_recording_still_leads_to_the_top():
    task = cart_task(track={}, reward="min(-cos(angle), -0.3) - x ** 2", command={"range": [-3, 3]})
    x, angle = problem_of(task).goal
    assert (x, np.cos(angle)) == pytest.approx((0, -1), abs=0.01)
