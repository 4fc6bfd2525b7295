"""The swing-ups and the balancer: their physics, and that each can be solved."""

import math

import numpy as np
import pytest
from plants import BUILT_IN, PLANTS
from scipy.integrate import solve_ivp

import bagpilot
from bagpilot.worlds.plant import Plant
from bagpilot.worlds.simulation import Simulation


def benchmark_slope(_, state, force):
    """MC-PILCO's cart-pole, in the closed form for a uniform rod."""
    _, angle, speed, rate = state
    sin, cos, push = math.sin(angle), math.cos(angle), force - 0.1 * speed
    below = 4 - 1.5 * cos**2
    forward = (0.5 * rate**2 * sin + 1.5 * 9.81 * sin * cos + 4 * push) / below
    around = -(0.75 * rate**2 * sin * cos + 6 * 9.81 * sin + 6 * push * cos) / (0.5 * below)
    return speed, rate, forward, around


@pytest.mark.parametrize("seed", range(8))
def test_cartpole_swing_follows_the_benchmark_for_a_second_of_random_force(seed):
    task, rng = bagpilot.load_task("cartpole_swing"), np.random.default_rng(seed)
    with Simulation(task) as simulation:
        simulation.reset(seed)
        world = simulation.world
        state = list(world.signals().values())
        for force in np.repeat(rng.uniform(-10, 10, 20), 1 + seed % 4)[:20]:
            world.advance([force], 0.05)
            state = solve_ivp(benchmark_slope, (0, 0.05), state, args=(force,), rtol=1e-9).y[:, -1]
            assert list(world.signals().values())[:2] == pytest.approx(state[:2], abs=0.01)


@pytest.mark.parametrize(("name", "steps", "share"), [("furuta", 50, 0.4), ("balancer", 10, 0.3)])
def test_pybullet_agrees_with_the_equations_of_motion(name, steps, share):
    plant, rng = BUILT_IN[name], np.random.default_rng(0)
    with Simulation(plant.task) as rigid, Simulation(plant.as_equations.task) as written:
        rigid.reset(0), written.reset(0)
        commands = share * np.repeat(plant.task.actions.sample(steps, rng), 3, axis=0)[:steps]
        ours, theirs = (
            np.array([each.step(command).observation for command in commands])
            for each in (rigid, written)
        )
    assert (np.abs(ours - theirs).max(axis=0) <= 0.08 * np.ptp(theirs, axis=0)).all()


@pytest.mark.parametrize("name", [*BUILT_IN, *PLANTS])
def test_each_reference_controller_solves_its_plant(name):
    plant = (BUILT_IN | PLANTS)[name]
    assert plant.run(plant.reference(), 1 if plant.in_pybullet else 10, seed=1).success_rate >= 0.9


def test_many_episodes_at_once_are_judged_as_the_simulator_judges_one():
    plant = PLANTS["lane"]
    (steps,), policy = plant.run(plant.reference(), 1, seed=3).steps, plant.reference()
    samples = plant.record(3, policy=policy, seconds=steps * plant.task.period)
    assert (len(samples), samples.episode_count) == (steps, 1)
    with Simulation(plant.task) as simulation:
        agent, step, errors = policy.start(), simulation.reset(3), []
        while not step.last:
            step = simulation.step(agent.act(step.observation))
            errors.append(abs(step.values["offset"] - step.values["goal"]))
    assert plant.run(policy, 1, seed=3).mean_errors[0] == pytest.approx([np.mean(errors)], rel=1e-5)


@pytest.mark.parametrize(
    "start", [{"pendulum": math.pi}, {"arm": 1.5, "arm_velocity": 6, "pendulum_velocity": 12}]
)
def test_furuta_comes_home_within_its_limits(start):
    task = bagpilot.load_task("furuta", {"terminated": None, "world.start": start})
    with Simulation(task) as simulation:
        states = [simulation.reset(0).values]
        for _ in range(125):
            command = task.home.command(states[-1], states[max(len(states) - 2, 0)])
            states.append(simulation.step(command).values)
    assert all(task.ready.scalar(state, state) for state in states[-25:])
    assert max(abs(state["arm"]) for state in states) < task.spec.limits["arm"][1]


def test_the_cart_pole_can_be_made_rough_by_overrides():
    rough = ["world.mechanics.cart={friction: 0.7, stops: [-0.6, 0.6]}", "world.noise=null"]
    rough += ["world.motor={dead_band: 0.5, lag: 0.11}", "world.delay=0.025", "world.start=null"]
    with Simulation(bagpilot.load_task("cartpole_swing", rough)) as simulation:
        simulation.reset(0)
        assert [simulation.step([1.1]).values["x"] for _ in range(20)][-1] == pytest.approx(0)
        assert [simulation.step([4]).values["x"] for _ in range(40)][-1] == pytest.approx(
            0.6, abs=1e-3
        )
        assert simulation.world.figures(False)["stop_strikes"] >= 1


@pytest.mark.parametrize("offset", [-1e-8, 1e-8])
def test_a_command_that_is_due_just_beside_a_step_does_not_kick_the_balancer(offset):
    plant = Plant(bagpilot.load_task("balancer", [f"world.delay={0.02 + offset:.9f}"]))
    plant.reset(0, 0, exploring=False)
    for _ in range(10):
        plant.send([1, 0.5])
        plant.advance(0.02)
        _, _, linear, angular = plant.world.odometry()
        assert abs(linear[2]) < 0.05 and abs(angular[0]) < 0.05
