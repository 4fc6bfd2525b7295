import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import bagpilot
from bagpilot.policy.agents import start_agent
from bagpilot.task.loading import built_in_tasks
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation


def papers_step(angle, rate, force, seconds=0.1):
    def slope(_, state):
        sin, cos = math.sin(state[0]), math.cos(state[0])
        top = 9.8 * sin - 0.1 * state[1] ** 2 * math.sin(2 * state[0]) / 2 - 0.1 * cos * force
        return state[1], top / (2 / 3 - 0.1 * cos**2)

    return solve_ivp(slope, (0, seconds), (angle, rate), rtol=1e-10, atol=1e-12).y[:, -1]


@pytest.mark.parametrize(("name", "tolerance"), [("cartpole", 0.005), ("pendulum_textbook", 0.001)])
def test_a_step_agrees_with_the_papers_equation(name, tolerance):
    rng = np.random.default_rng(0)
    with Simulation(bagpilot.load_task(name)) as simulation:
        world = simulation.world
        for angle, rate, force in rng.uniform(-1, 1, (200, 3)) * (1, 2, 60):
            world.reset({"angle": angle, "rate": rate}, rng)
            world.advance([force], 0.1)
            assert world.signals()["angle"] == pytest.approx(
                papers_step(angle, rate, force)[0], abs=tolerance
            )


def test_a_delayed_command_takes_hold_within_the_period():
    task = bagpilot.load_task("pendulum_textbook", ["world.delay=0.03", "world.noise=null"])
    with Simulation(task) as simulation:
        start = simulation.reset(0).observation
        expected = papers_step(*papers_step(*start, 0, 0.03), 50, 0.07)
        assert simulation.step(2).observation == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", built_in_tasks())
def test_every_world_replays_exactly_after_other_episodes(name):
    task = bagpilot.load_task(name, ["explore.max_steps=15"])
    with Simulation(task) as simulation:
        first, other, again = (
            list(play(simulation, start_agent(task, None, 0, 4, episode), 4, episode, True))
            for episode in (0, 1, 0)
        )
    assert first == again != other


def test_workers_do_not_change_the_samples(cartpole):
    alone, shared = (bagpilot.collect(cartpole, 130, seed=2, workers=workers) for workers in (1, 2))
    np.testing.assert_array_equal(alone.next_observations, shared.next_observations)
    np.testing.assert_array_equal(alone.episodes, shared.episodes)


def test_a_time_limit_truncates_and_does_not_terminate():
    samples = bagpilot.collect(bagpilot.load_task("cartpole", ["max_steps=2"]), 5)
    assert samples.truncated.tolist() == [False, True] * 5
    assert not samples.terminated.any() and not samples.rewards.any()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("world.urdf=missing.urdf", "cannot find 'missing.urdf'"),
        ("observation.angle.joint=pole_hing", "Did you mean 'pole_hinge'"),
        ("world.start.angel=[0, 1]", "Did you mean 'angle'"),
        ("world=null", "has no 'world'"),
    ],
)
def test_a_wrong_world_is_named_and_leaves_no_bag(tmp_path, override, message):
    with pytest.raises(bagpilot.BagpilotError, match=message):
        bagpilot.collect(bagpilot.load_task("cartpole", [override]), 1, bag=tmp_path / "bag")
    assert not (tmp_path / "bag").exists()


def test_a_world_without_a_window_says_so():
    with pytest.raises(bagpilot.BagpilotError, match="no window"):
        Simulation(bagpilot.load_task("pendulum_textbook"), gui=True)
