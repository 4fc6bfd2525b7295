"""Bags as other recorders write them, made with rosbags."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from bagpilot.task.loading import make_task

STORE = get_typestore(Stores.ROS2_HUMBLE)
for _name, _text in {
    "control_msgs/msg/InterfaceValue": "string[] interface_names\nfloat64[] values",
    "control_msgs/msg/DynamicJointState": (
        "std_msgs/Header header\nstring[] joint_names\nInterfaceValue[] interface_values"
    ),
    "kart_msgs/msg/Drive": "float32 steering\nfloat32 speed\nfloat32 jerk",
}.items():
    STORE.register(get_types_from_msg(_text, _name))
EPOCH_NS = 1_700_000_000 * 10**9
TASK = {
    "name": "robot",
    "period": 0.1,
    "observation": {
        "angle": {"topic": "joint_states", "joint": "hinge", "field": "position"},
        "rate": {"topic": "joint_states", "joint": "hinge", "field": "velocity"},
    },
    "command": {"topic": "push", "type": "Float64", "columns": ["force"]},
    "actions": {"left": -10, "none": 0, "right": 10},
    "reward": "angle - prev.angle",
}


def robot_task(**changes):
    return make_task({**TASK, **changes})


def message(kind, *fields):
    package, name = kind.split("/")
    return STORE.types[f"{package}/msg/{name}"](*fields)


def header(stamp=None, frame=""):
    """`stamp` is in seconds, as an event's time is."""
    parts = (0, 0) if stamp is None else divmod(EPOCH_NS + round(stamp * 1e9), 10**9)
    return message("std_msgs/Header", message("builtin_interfaces/Time", *parts), frame)


def joints(names, positions, velocities=(), stamp=None):
    arrays = (np.array(values, float) for values in (positions, velocities, ()))
    return message("sensor_msgs/JointState", header(stamp), list(names), *arrays)


def number(value):
    return message("std_msgs/Float64", float(value))


def twist(x=0.0, y=0.0, turn=0.0):
    vectors = (message("geometry_msgs/Vector3", *v) for v in [(x, y, 0.0), (0.0, 0.0, turn)])
    return message("geometry_msgs/Twist", *vectors)


def dynamic_joints(**interfaces):
    """Each joint's interfaces, by name."""
    values = [
        message("control_msgs/InterfaceValue", list(own), np.array([*own.values()], float))
        for own in interfaces.values()
    ]
    return message("control_msgs/DynamicJointState", header(), list(interfaces), values)


def quaternion(parts=(0, 0, 0, 1)):
    return message("geometry_msgs/Quaternion", *map(float, parts))


def imu(orientation, stamp=None, rates=(0, 0, 0)):
    turning, still = (message("geometry_msgs/Vector3", *map(float, v)) for v in (rates, [0] * 3))
    fields = [quaternion(orientation), turning, still]
    return message("sensor_msgs/Imu", header(stamp), *(x for f in fields for x in (f, np.zeros(9))))


def scan(ranges, first=0.0, step=None, stamp=None):
    """It measures from 0.125 m to 3.5 m."""
    step = step or 2 * np.pi / len(ranges)
    limits = first, first + step * (len(ranges) - 1), step, 0.0, 0.0, 0.125, 3.5
    arrays = np.array(ranges, np.float32), np.zeros(0, np.float32)
    return message("sensor_msgs/LaserScan", header(stamp), *limits, *arrays)


def transforms(*links, stamp=None):
    """Each link is (parent, child, translation) and perhaps a quaternion."""
    made = []
    for parent, child, translation, *rotation in links:
        shift = message("geometry_msgs/Vector3", *map(float, translation))
        transform = message("geometry_msgs/Transform", shift, quaternion(*rotation))
        made.append(
            message("geometry_msgs/TransformStamped", header(stamp, parent), child, transform)
        )
    return message("tf2_msgs/TFMessage", made)


def pose(frame, x, y):
    point = message("geometry_msgs/Point", float(x), float(y), 0.0)
    body = message("geometry_msgs/Pose", point, quaternion())
    return message("geometry_msgs/PoseStamped", header(None, frame), body)


def clock(seconds):
    parts = divmod(round(seconds * 1e9), 10**9)
    return message("rosgraph_msgs/Clock", message("builtin_interfaces/Time", *parts))


def in_order(events):
    return sorted(events, key=lambda event: event[0])


def drive(steps, space="", start=0.0, offset=0.0):
    """A hinge whose angle is the time, sensed at 50 Hz; a command 5 ms after every fifth."""
    events = []
    for tick in range(5 * steps + 1):
        time = tick / 50
        sensed = joints(["other", "hinge"], [9, offset + time], [9, tick])
        events.append((start + time, f"{space}/joint_states", sensed))
        if tick % 5 == 0:
            events.append((start + time + 0.005, f"{space}/push", number(tick // 5 % 3 * 10 - 10)))
    return events


def write_bag(path, events, storage="mcap", compression=None):
    """`events` are (seconds, topic, message); `storage` is mcap, sqlite3 or ros1."""
    if storage == "ros1":
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 4096
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        if compression:
            mode = rosbag2.CompressionMode[compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    serialize = STORE.serialize_ros1 if storage == "ros1" else STORE.serialize_cdr
    connections = {}
    with writer:
        for time, topic, content in events:
            raw = isinstance(content, bytes)
            kind = "sensor_msgs/msg/JointState" if raw else content.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            data = content if raw else serialize(content, kind)
            writer.write(connections[topic], EPOCH_NS + round(time * 1e9), data)
    return path


def assert_same(one, other):
    assert len(one) == len(other) > 0
    for name in ("observations", "actions", "rewards", "next_observations", "terminated"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), atol=1e-9)
