"""Run with -s to see the measured figures."""

import math
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import bagpilot
from bagpilot.files import share_folder
from bagpilot.policy.agents import start_agent
from bagpilot.worlds.bullet import bullet
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation

SPEED, GRAVITY, WHEELBASE = 10 / 3.6, 9.82, 1.11


def bicycle(*overrides):
    return bagpilot.load_task("bicycle", overrides)


@pytest.fixture(scope="module")
def policy():
    task = bicycle()
    return bagpilot.train(task, bagpilot.collect(task, 250, seed=0)).policy


@pytest.fixture(scope="module")
def simulation():
    with Simulation(bicycle()) as simulation:
        yield simulation


def sensed(simulation):
    return simulation.episode.derive(simulation.world.signals(), None)


def test_lspi_rides_the_kilometre_from_250_random_episodes(policy):
    ride = bagpilot.evaluate(bicycle(), policy, 1)
    assert ride.successes == [True]
    assert 1 < ride.steps[0] * 0.01 / (990 / SPEED) < 1.05


@pytest.mark.parametrize(
    ("goal", "change"),
    [
        ((0, -60), "world.delay=0"),  # straight behind
        ((-100, 0), "world.delay=0.02"),
        ((100, 0), "world.friction=0.3"),
    ],
)
def test_the_same_policy_reaches_other_goals_in_other_conditions(policy, goal, change):
    task = bicycle(f"signals.goal_x={goal[0]}", f"signals.goal_y={goal[1]}", change)
    policy.check(task)
    with Simulation(task) as simulation:
        *_, last = play(simulation, policy, seed=0)
        assert simulation.episode.succeeded()
        assert math.dist(simulation.world.odometry().position[:2], goal) < 10
        assert simulation.world.markers()[0].points == ((*goal, 0),)
    assert last.number < 9000


def test_without_tyre_friction_it_falls_within_two_seconds(policy):
    rides = bagpilot.evaluate(bicycle("world.friction=0"), policy, 20)
    print(f"without friction, the longest of 20 rides is {max(rides.steps) / 100} s")
    assert max(rides.steps) < 200
    assert not any(rides.successes)


@pytest.mark.parametrize("target", [0.03, 0.08, -0.15])
def test_a_steady_turn_has_the_lean_and_the_radius_of_theory(simulation, target):
    simulation.reset(0)
    states = []
    for _ in range(1500):
        now = sensed(simulation)
        states.append([now["heading"], now["lean"], now["steer"], now["x"], now["y"]])
        balancing = GRAVITY * WHEELBASE / SPEED**2 * now["lean"]
        steer = balancing + 2 * (now["lean"] - target) + 0.9 * now["lean_rate"]
        simulation.world.advance((20 * (steer - now["steer"]) - 2 * now["steer_rate"], 0), 0.01)
    heading, lean, steer, *_ = np.array(states[1000:]).T
    yaw_rate = np.diff(np.unwrap(heading)).mean() / 0.01
    ratio = lean.mean() / math.atan(SPEED * yaw_rate / GRAVITY)
    print(f"lean {lean.mean():.3f} rad is {ratio:.3f} of atan(speed * yaw rate / g)")
    assert lean.mean() == pytest.approx(target, rel=0.1)
    assert ratio == pytest.approx(1, abs=0.03)
    rolling = SPEED * math.tan(steer.mean()) / (WHEELBASE * math.cos(lean.mean()))
    assert yaw_rate == pytest.approx(rolling, rel=0.02)


def test_no_pose_or_velocity_is_set_inside_an_episode(simulation, policy, monkeypatch):
    called = set()

    def watch(name, function):
        return lambda *given, **options: (called.add(name), function(*given, **options))[1]

    steps = play(simulation, policy, seed=0)
    next(steps)
    for name, function in list(vars(bullet).items()):
        if callable(function) and not isinstance(function, type):
            monkeypatch.setattr(bullet, name, watch(name, function))
    assert len(list(islice(steps, 300))) == 300
    changing = {name for name in called if not name.startswith("get")}
    assert changing - {"setPhysicsEngineParameter"} == {"setJointMotorControl2", "stepSimulation"}


@given(seed=st.integers(0, 1000), earlier_steps=st.integers(0, 8))
def test_a_replay_is_exact_after_any_other_episode(simulation, seed, earlier_steps):
    def episode(seed):
        agent = start_agent(simulation.task, None, 1, seed, 0)
        return (step.values for step in play(simulation, agent, seed, exploring=True))

    first = list(episode(seed))
    list(islice(episode(seed + 1), earlier_steps + 1))
    assert list(episode(seed)) == first


def test_a_replay_is_exact_in_a_new_world_and_while_it_is_drawn(simulation, policy):
    expected = [step.values for step in islice(play(simulation, policy, 3), 500)]
    with Simulation(bicycle()) as other:
        for step, values in zip(play(other, policy, 3), expected, strict=False):
            assert step.values == values
            if step.number % 250 == 100:
                other.world.render(40, 30)


@given(
    st.fixed_dictionaries(
        {
            "heading": st.floats(-3, 3),
            "lean": st.floats(-0.1, 0.1),
            "lean_rate": st.floats(-0.3, 0.3),
            "steer": st.floats(-0.2, 0.2),
            "steer_rate": st.floats(-0.5, 0.5),
        }
    )
)
def test_a_start_is_observed_as_given_and_rolls_on_without_a_jolt(simulation, start):
    simulation.world.reset(start, None)
    first = sensed(simulation)
    assert {name: first[name] for name in start} == pytest.approx(start, abs=1e-6)
    simulation.world.advance((0, 0), 0.01)
    second = sensed(simulation)
    assert second["lean_rate"] == pytest.approx(first["lean_rate"], abs=0.06)
    assert simulation.world.odometry().linear[0] == pytest.approx(SPEED, rel=0.03)


def test_the_observed_lean_is_that_of_the_centre_of_mass(simulation):
    world = simulation.world
    simulation.reset(0)
    for _ in range(15):
        world.advance((0, 0.04), 0.01)
    links = range(len(world.link_indices))
    masses = [world.call("getDynamicsInfo", world.body, link)[0] for link in (-1, *links)]
    places = [world.call("getLinkState", world.body, link, 0, 1)[0] for link in links]
    centre = np.average([world.odometry().position, *places], axis=0, weights=masses)
    pose = Rotation.from_quat(world.odometry().orientation)
    contact = places[world.link_indices["rear_wheel"]] + pose.apply([0, 0, -0.34])
    now = sensed(simulation)
    _, left, up = Rotation.from_euler("z", -now["heading"]).apply(centre - contact)
    assert sum(masses) == pytest.approx(75)
    assert now["roll"] > 0.015  # the frame recoils to the right
    assert now["lean"] == pytest.approx(math.atan2(left, up), abs=2e-4)


@pytest.mark.parametrize("name", ["bicycle", "bicycle_textbook"])
@pytest.mark.parametrize("x", [0, 5000])
def test_a_picture_has_the_bicycle_and_the_ground_anywhere(name, x):
    with Simulation(bagpilot.load_task(name, [f"world.start.x={x}"])) as simulation:
        simulation.reset(0)
        red, green, blue = simulation.world.render(200, 130).astype(int).transpose(2, 0, 1)
    assert ((green > red + 20) & (green > blue + 20)).mean() > 0.5  # grass
    assert ((red > 2 * green) & (red > 2 * blue)).sum() > 20  # the frame
    assert (blue > 2 * red).sum() > 100  # the rider


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"front_axle"', '"front_axel"', "joint 'front_axle'"),
        ('<cylinder radius="0.34" length="0.002"/>', '<sphere radius="0.34"/>', "one cylinder"),
    ],
)
def test_a_urdf_that_is_no_bicycle_is_refused(tmp_path, old, new, message):
    urdf = tmp_path / "other.urdf"
    urdf.write_text((share_folder() / "urdf" / "bicycle.urdf").read_text().replace(old, new))
    with pytest.raises(bagpilot.BagpilotError, match=message):
        Simulation(bicycle(f"world.urdf={urdf}"))


def test_the_commands_record_train_and_ride(cli):
    near = ("--set", "signals.goal_x=60")
    assert cli.json("collect", "bicycle", "-o", "run", "--episodes", 250)["episodes"] == 250
    assert cli.json("train", "bicycle", "run", "-o", "policy.npz")["algorithm"] == "lspi"
    assert cli.json("eval", "bicycle", "policy.npz", "--episodes", 1, *near)["success_rate"] == 1
