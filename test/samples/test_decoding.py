import dataclasses
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from robot_bags import (
    STORE,
    drive,
    dynamic_joints,
    imu,
    joints,
    message,
    robot_task,
    scan,
    transforms,
    write_bag,
)
from sensor_msgs.msg import JointState

from bagpilot import BagpilotError, load_samples
from bagpilot.drafts.writing import write_draft
from bagpilot.samples.bags.decoding import Decoder
from bagpilot.samples.bags.storage.base import Topic

numbers, names = st.floats(-9, 9, width=32), st.text("abé", max_size=3)
KINDS = [
    st.builds(joints, st.lists(names, max_size=2), st.lists(numbers, max_size=2)),
    st.builds(imu, st.lists(numbers, min_size=4, max_size=4), st.floats(0, 9)),
    st.builds(scan, st.lists(numbers, min_size=1, max_size=3)),
    st.lists(st.tuples(names, names, st.tuples(*[numbers] * 3)), max_size=2).map(
        lambda links: transforms(*links)
    ),
    st.dictionaries(st.just("a") | st.just("bb"), st.dictionaries(names, numbers, max_size=2)).map(
        lambda interfaces: dynamic_joints(**interfaces)
    ),
]


def assert_holds(columns, row, content):
    if dataclasses.is_dataclass(content):
        for name, _ in STORE.fielddefs[content.__msgtype__][1]:
            assert_holds(getattr(columns, name), row, getattr(content, name))
    elif isinstance(content, list):
        for member, own in zip(columns, content, strict=True):
            assert_holds(member, row, own)
    elif isinstance(content, str):
        assert columns == content
    else:
        np.testing.assert_allclose(columns[..., row], content, rtol=1e-6)


@given(
    st.sampled_from(KINDS).flatmap(lambda kind: st.lists(kind, min_size=1, max_size=6)),
    st.sampled_from(["little", "big", "ros1"]),
    st.integers(1, 30),
)
def test_columns_hold_what_rosbags_wrote_and_a_cut_message_is_damaged(contents, form, cut):
    kind = contents[0].__msgtype__
    if form == "ros1":
        data = [bytes(STORE.serialize_ros1(one, kind)) for one in contents]
    else:
        data = [
            bytes(STORE.serialize_cdr(one, kind, little_endian=form == "little"))
            for one in contents
        ]
    text = STORE.generate_msgdef(kind, ros_version=2)[0]
    decoder = Decoder(Topic("/t", kind, "ros1" if form == "ros1" else "cdr", text), Path())
    found = []
    for rows, columns in decoder.groups([*data, data[0][:-cut]]):
        for row, at in enumerate(rows):
            assert_holds(columns, row, contents[at])
            found.append(at)
    assert (sorted(found), decoder.damaged) == (list(range(len(data))), 1)


def test_whatever_padding_rclpy_leaves_is_no_damage():
    sent = [JointState(name=["j" * n], position=[1.0] * (n % 3)) for n in range(24)]
    data = [serialize_message(one) for one in sent]
    decoder = Decoder(Topic("/t", "sensor_msgs/msg/JointState"), Path())
    assert sum(len(rows) for rows, _ in decoder.groups([*data, data[0] + bytes(40)])) == 24


def test_a_nested_idl_definition_is_read_with_its_includes():
    kinds = ["sensor_msgs/Imu", "std_msgs/Header", "builtin_interfaces/Time"]
    kinds += ["geometry_msgs/Quaternion", "geometry_msgs/Vector3"]
    names = [kind.replace("/", "/msg/") for kind in kinds]
    files = [Path(sys.prefix, "share", f"{name}.idl") for name in names]
    if not files[0].exists():
        pytest.skip("needs the interfaces of the ros extra")
    text = "".join(
        f"{'=' * 80}\nIDL: {n}\n{f.read_text()}" for n, f in zip(names, files, strict=True)
    )
    assert "#include" in text
    content = imu([1, 2, 3, 4], rates=[5, 6, 7])
    data = bytes(STORE.serialize_cdr(content, names[0]))
    ((_, columns),) = Decoder(Topic("/imu", names[0], "cdr", text), Path()).groups([data])
    assert_holds(columns, 0, content)


@pytest.fixture
def undefined(tmp_path):
    """A bag as Humble records it, without definitions, of a type of the robot's own."""
    (tmp_path / "runs").mkdir()
    events = [
        (time, "/kart", message("kart_msgs/Drive", 0.0, time, 0.0))
        if topic != "/push"
        else (time, topic, content)
        for time, topic, content in drive(9)
    ]
    bag = write_bag(tmp_path / "runs/bag", events, "sqlite3")
    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database:
        database.execute("DROP TABLE message_definitions")
    return bag


@pytest.mark.parametrize(
    "place", ["runs/bag", "runs", "runs/kart_msgs/msg", "ws/share/kart_msgs/msg"]
)
def test_a_msg_file_is_found_near_the_bag_or_in_the_workspace(
    tmp_path, undefined, monkeypatch, place
):
    task = robot_task(observation={"angle": {"topic": "kart", "field": "speed"}})
    for attempt in (
        lambda: load_samples(task, undefined),
        lambda: write_draft("t", undefined, tmp_path / "t.yaml"),
    ):
        with pytest.raises(BagpilotError, match=r"kart_msgs/msg/Drive.*put Drive\.msg"):
            attempt()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "ws"))
    (tmp_path / place).mkdir(parents=True, exist_ok=True)
    text = "\ufeff# A kart\r\nfloat32 steering\r\nfloat32 speed  # m/s\r\nfloat32 jerk\r\n"
    (tmp_path / place / "Drive.msg").write_bytes(text.encode())
    np.testing.assert_allclose(load_samples(task, undefined).rewards, [0.1] * 9, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("float32 speed\nfloat32 jerk", "is .*Drive.msg the definition"),
        ("Drive[] inner", "holds itself"),
    ],
)
def test_a_wrong_msg_file_is_named(undefined, text, cause):
    (undefined / "Drive.msg").write_text(text)
    with pytest.raises(BagpilotError, match=cause):
        load_samples(
            robot_task(observation={"angle": {"topic": "kart", "field": "speed"}}), undefined
        )
