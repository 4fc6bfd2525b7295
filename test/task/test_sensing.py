import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from robot_bags import joints, message, robot_task
from scipy.spatial.transform import Rotation

from bagpilot import BagpilotError
from bagpilot.task.episode import Episode
from bagpilot.task.messages.fields import FieldPath
from bagpilot.task.messages.poses import angle_of
from bagpilot.task.messages.sensing import Sensors


def test_each_signal_ages_by_itself():
    sensors = Sensors(robot_task())
    assert [fault.cause for fault in sensors.faults(0)] == ["missing", "missing"]
    sensors.update("joint_states", joints(["a", "hinge"], [1, 2], [math.nan, 4]), 1.0)
    assert (sensors.values, sensors.faults(1.1)) == ({"angle": 2, "rate": 4}, [])
    assert sensors.update("joint_states", joints(["hinge"], [math.nan]), 2.0) == ["angle"]
    assert [fault[:2] for fault in sensors.faults(2)] == [
        ("not finite", "angle"),
        ("stale", "rate"),
    ]
    assert "two nodes" in sensors.warnings[0]


def test_a_stamp_that_stops_advancing_is_stale():
    sensors = Sensors(robot_task())
    for now in (1.0, 1.1, 1.3):
        sensors.update("joint_states", joints(["hinge"], [now], [0], stamp=7), now)
    assert [fault.cause for fault in sensors.faults(1.3)] == ["stale", "stale"]
    assert "stamp stands still" in sensors.faults(1.3)[0].text
    sensors.update("joint_states", joints(["hinge"], [0], [0], stamp=2), 1.4)  # a clock reset
    assert not sensors.faults(1.4)


@pytest.mark.parametrize("stamped", [True, False])
def test_a_difference_divides_by_the_time_between_readings(stamped):
    angle = {"topic": "joint_states", "joint": "hinge", "field": "position"}
    task = robot_task(observation={"angle": angle, "rate": {"difference": "angle"}})
    sensors, episode = Sensors(task), Episode(task)

    def read(time, received):
        stamp = time if stamped else None
        sensors.update("joint_states", joints(["hinge"], [25 * time], stamp=stamp), received)
        return sensors.read(received)

    episode.reset(read(1.0, 1.0))
    episode.begin(0)
    step = episode.tick(read(1.16, 1.2 if stamped else 1.16), 0.1)
    assert step.values["rate"] == pytest.approx(25, abs=1e-9)


@given(st.floats(-3.1, 3.1), st.floats(-1.5, 1.5), st.floats(-3, 3), st.sampled_from([1, -1, 3]))
def test_angles_agree_with_scipy_for_any_tilt_and_length(yaw, pitch, roll, length):
    parts = Rotation.from_euler("ZYX", [yaw, pitch, roll]).as_quat() * length
    pose = message("geometry_msgs/Pose", None, message("geometry_msgs/Quaternion", *parts))
    quaternion = FieldPath("orientation").quaternion(pose)
    assert [angle_of(quaternion, name) for name in ("yaw", "pitch", "roll")] == pytest.approx(
        [yaw, pitch, roll], abs=1e-9
    )


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("position[2]", "only 1 values"),
        ("position", r"as in position\[0\]"),
        ("header.stamp", r"add one of \.sec"),
        ("__class__", "is no field"),
    ],
)
def test_a_path_that_gives_no_number_says_why(path, cause):
    with pytest.raises(BagpilotError, match=cause):
        FieldPath(path).number(joints(["a"], [1]))
