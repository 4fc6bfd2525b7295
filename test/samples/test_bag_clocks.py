import numpy as np
import pytest
from robot_bags import clock, drive, in_order, joints, number, robot_task, write_bag

from bagpilot import load_samples

ANGLE = {"topic": "joint_states", "joint": "hinge", "field": "position"}
TASK = robot_task(observation={"angle": ANGLE, "rate": {"difference": "angle"}})


def integrator(seconds, stamped=True):
    """A joint that moves at the speed commanded. It is read at 50 Hz, and commanded at 10 Hz."""
    rng, events, angle, speed = np.random.default_rng(0), [], 0.0, 0.0
    for tick in range(50 * seconds + 1):
        time = tick / 50
        events.append(
            (time, "/joint_states", joints(["hinge"], [angle], stamp=time if stamped else None))
        )
        if tick % 5 == 0:
            speed = rng.choice([-10, 0, 10])
            events.append((time + 0.001, "/push", number(speed)))
        angle += speed / 50
    return events


def assert_each_command_acts_in_its_own_step(samples, count):
    assert len(samples) >= count
    np.testing.assert_allclose(samples.next_observations[:, 1], samples.commands[:, 0], atol=1e-3)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("tick", [0.02, 0.1, 0.2])
def test_a_recorder_on_a_slow_clock_loses_no_order(tmp_path, storage, tick):
    events = [((time + 1e-6) // tick * tick, *rest) for time, *rest in integrator(4)]
    samples = load_samples(TASK, write_bag(tmp_path / "bag", events, storage))
    assert_each_command_acts_in_its_own_step(samples, 39)


@pytest.mark.parametrize("speed", [0.3, 2.5])
@pytest.mark.parametrize("witness", ["clock", "stamps"])
def test_a_simulator_is_read_by_its_own_clock(tmp_path, speed, witness):
    events = integrator(4, stamped=witness == "stamps")
    if witness == "clock":
        events += [(tick / 10, "/clock", clock(7 + tick / 10)) for tick in range(41)]
    events = [(time / speed, *rest) for time, *rest in in_order(events)]
    samples = load_samples(TASK, write_bag(tmp_path / "bag", events))
    assert_each_command_acts_in_its_own_step(samples, 40)
    assert f"ran at {speed} of real time" in samples.notes[0]


def test_a_pause_is_no_time_and_a_reset_ends_the_episode(tmp_path):
    run = in_order(integrator(4) + [(n / 50, "/clock", clock(1 + n / 50)) for n in range(201)])
    paused = [(time + 30 * (time > 2.03), *rest) for time, *rest in run]
    again = [(34.1 + time, *rest) for time, *rest in run]
    samples = load_samples(TASK, write_bag(tmp_path / "bag", paused + again))
    assert_each_command_acts_in_its_own_step(samples, 79)
    assert samples.episode_count == 2


def test_robots_bags_come_oldest_first(tmp_path):
    new, old = (write_bag(tmp_path / f"at{at}", drive(3, start=at, offset=at)) for at in (900, 0))
    assert load_samples(TASK, new, old).sources == (str(old), str(new))
