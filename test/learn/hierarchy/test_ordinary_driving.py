"""A bag that knows nothing of the task: a joystick's commands, tf, and scans that come late."""

import cmath
import math

import pytest
from buildings import TWO_ROOMS, office, write_map
from robot_bags import in_order, scan, transforms, twist, write_bag

import bagpilot
from bagpilot.worlds.plant import Plant

ROUND_TRIP = [3 + 0.75j, 6.5 + 0.75j, 6.5 + 3.25j, 1.5 + 3.25j, 1.5 + 1j]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("joystick")
    path = write_map(folder, **TWO_ROOMS)
    plant = Plant(office(path, world__start={"x": 1, "y": 1, "yaw": 2}))
    plant.reset(0, 0, False)
    events, left, tick = [], list(ROUND_TRIP), 0
    while left:
        now, (x, y, yaw) = tick / 20, plant.world.pose()
        turned = (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        links = ("map", "odom", (1, -2, 0)), ("odom", "base_link", (x - 1, y + 2, 0), turned)
        events.append((now, "/tf", transforms(*links, stamp=now)))
        if tick % 4 == 1:
            events.append((now + 0.06, "/scan", scan(plant.world.scan().ranges, stamp=now)))
        offset = (left[0] - complex(x, y)) * cmath.rect(1, -yaw)
        error, resting = cmath.phase(offset), 200 <= tick < 260
        command = (0.0, 0.0) if resting else (0.22 * (abs(error) < 0.3), max(-1, min(1, 2 * error)))
        if tick % 2 == 0 and (not resting or tick == 200):
            events.append((now + 0.01, "/cmd_vel", twist(command[0], turn=command[1])))
            plant.send(command)
        plant.advance(0.05)
        left, tick = left[abs(offset) < 0.1 :], tick + 1
    plant.world.close()
    write_bag(folder / "bag", in_order(events))
    return path, folder / "bag"


def test_a_joystick_drive_teaches_the_rooms_and_every_goal(recorded):
    path, bag = recorded
    task = office(path)
    result = bagpilot.train(task, bagpilot.load_samples(task, bag))
    assert (result.details["regions"], result.details["doorways"]) == (2, 2)
    outcome = bagpilot.evaluate(task, result.policy, 5).summary()
    assert (outcome["success_rate"], outcome["collisions"]) == (1, 0)
    assert outcome["path_ratio"] < 1.08


def test_the_pose_alone_teaches_the_way_round(recorded):
    path, bag = recorded
    start = {"x": 6.5, "y": 2, "goal_x": 1.5, "goal_y": 2.5}
    task = office(path, observation__scan=None, world__start=start)
    policy = bagpilot.train(task, bagpilot.load_samples(task, bag)).policy
    outcome = bagpilot.evaluate(task, policy, 2).summary()
    assert (outcome["success_rate"], outcome["collisions"]) == (1, 0)
