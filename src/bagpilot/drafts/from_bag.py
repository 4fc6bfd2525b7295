"""A draft from a bag of a robot's own topics."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from bagpilot.drafts.draft import Draft
from bagpilot.errors import BagpilotError
from bagpilot.samples.bags.decoding import decoder
from bagpilot.samples.bags.reader import Bag
from bagpilot.samples.bags.storage.base import Topic
from bagpilot.task.messages.fields import TWIST_FIELDS, FieldPath, field_names
from bagpilot.task.task import STEP_FIELDS

_COMMAND_TYPES = ("Twist", "TwistStamped", "Float64MultiArray", "Float64")
_COMMAND_NAME = re.compile(r"cmd|command|action|effort|torque|force")
_HALTS_AT_ZERO = re.compile(r"effort|torque|force|velocity")
# Large, or about the system and not the robot.
_NO_SIGNALS = re.compile(
    r"Image|PointCloud|Costmap|Grid|Marker|Clock|TFMessage|String|CameraInfo|LaserScan|Path|"
    r"/srv/|/action/|rcl_interfaces|rosgraph_msgs|diagnostic_msgs|statistics_msgs|rosbag2"
)
_FIRST_MESSAGES = 200  # of a topic, to hear its rate and each of its publishers
_MAX_COMMANDS = 100_000
_MAX_FIELDS = 12
_MAX_BYTES = 10_000  # of longer messages, one is kept


def draft_from_bag(bag: Bag) -> Draft:
    draft = Draft(bag.path.resolve().name)
    heard = _listen(bag)
    if not bag.scan.counts.total():
        raise BagpilotError(
            ". ".join([f"{bag.path} is empty: it holds no messages", *bag.scan.notes])
        )
    draft.to_do += bag.scan.notes
    candidates = [topic for topic in heard if _kind(topic) in _COMMAND_TYPES]
    # Where commands pass through a smoother or a multiplexer, the plainest name is the robot's.
    candidates.sort(key=lambda topic: (not _COMMAND_NAME.search(topic.name), len(topic.name)))
    command = candidates[0] if candidates else None
    sensors = {topic: [message for _, message in heard[topic]] for topic in heard}
    if command:
        del sensors[command]
    observed = _observe(draft, sensors)
    if not draft.observed:
        listed = ", ".join(name for name, count in bag.scan.counts.items() if count)
        raise BagpilotError(
            f"{bag.path} holds none of a robot's own signals, such as joint states or odometry, "
            f"only {listed}. A bag of `state` is read with the task that recorded it"
        )
    if command:
        spans = [np.diff([time for time, _ in heard[topic]]) / 1e9 for topic in observed]
        slowest = max((float(np.median(span)) for span in spans if len(span)), default=0.0)
        _command(draft, command, heard[command], slowest)
        if others := [t.name for t in candidates[1:] if _COMMAND_NAME.search(t.name)]:
            draft.to_do.append(f"check command.topic; {', '.join(others)} could be it too")
    else:
        draft.add("command", "topic", "commands", "the bag holds no command")
        draft.to_do.append("fill in `command`; without commands this bag cannot be trained on")
        draft.take_commands(np.zeros(0), np.zeros((0, 1)))
    return draft


def _kind(topic: Topic) -> str:
    return topic.type.rpartition("/")[2]


def _listen(bag: Bag) -> dict[Topic, list[tuple[int, Any]]]:
    """Each topic's first messages, decoded, with their times."""
    heard: dict[Topic, list[tuple[int, Any]]] = {}
    for topic, times, messages in bag.batches(lambda topic: not _NO_SIGNALS.search(topic.type)):
        kept = heard.setdefault(topic, [])
        most = _FIRST_MESSAGES if len(messages[0]) < _MAX_BYTES else 1
        room = (_MAX_COMMANDS if _kind(topic) in _COMMAND_TYPES else most) - len(kept)
        with suppress(BagpilotError):  # a type that the bag does not define
            decoded = zip(times, map(decoder(topic), messages[: max(room, 0)]), strict=False)
            kept += [pair for pair in decoded if pair[1] is not None]
    return {topic: heard[topic] for topic in sorted(heard) if heard[topic]}


def _observe(draft: Draft, sensors: dict[Topic, list[Any]]) -> list[Topic]:
    """Observe a base's odometry, or else joints, or else what there is; offer the rest."""
    order = {"Odometry": 0, "JointState": 1}
    observed = []
    for topic in sorted(sensors, key=lambda topic: order.get(_kind(topic), 2)):
        messages, before = sensors[topic], len(draft.observed)
        used = not before
        where = {"topic": "/" + topic.name.lstrip("/")}
        if _kind(topic) == "Odometry":
            draft.observe_odometry(where["topic"], used)
        elif _kind(topic) == "JointState":
            _observe_joints(draft, where, messages, used)
        else:
            for _, (path, is_quaternion) in zip(
                range(_MAX_FIELDS), _numbers(messages[0], ""), strict=False
            ):
                source = {**where, "field": path, **({"yaw": True} if is_quaternion else {})}
                ending = "yaw" if is_quaternion else path.removeprefix("data")
                chosen = not any(_kind(other) in order for other in sensors)
                draft.observe(f"{topic.name} {ending}", source, "", chosen)
        observed += [topic] * (len(draft.observed) > before)
    return observed


def _observe_joints(draft: Draft, where: dict[str, str], messages: list[Any], used: bool) -> None:
    given: dict[str, set[str]] = {}
    for message in messages:
        if set(STEP_FIELDS) <= set(message.name):
            continue
        for field in ("position", "velocity"):
            if len(values := getattr(message, field)) == len(message.name):
                for joint, value in zip(message.name, values, strict=True):
                    given.setdefault(joint, set()).update([field] * bool(np.isfinite(value)))
    for joint, fields in given.items():
        names = {
            field: draft.observe(
                f"{joint} {field}", {**where, "joint": joint, "field": field}, "", used
            )
            for field in sorted(fields)
        }
        if fields == {"position"}:
            source = {"difference": names["position"]}
            shown = names["position"] in draft.observed
            draft.observe(f"{joint} velocity", source, "none is published", shown)
    if given and used:
        draft.to_do.append("give each angle that turns freely `wrap: true`")


def _numbers(value: Any, path: str) -> Iterator[tuple[str, bool]]:
    """The paths of a message's numbers, and of its quaternions."""
    names = field_names(value)
    if names == ["x", "y", "z", "w"] and path:
        yield path, True
    elif isinstance(value, float | int):
        yield path, False
    elif isinstance(value, np.ndarray) and len(value) <= _MAX_FIELDS and "covariance" not in path:
        yield from ((f"{path}[{index}]", False) for index in range(len(value)))
    else:
        for name in names:
            if name not in ("header", "layout", "stamp"):
                yield from _numbers(getattr(value, name), f"{path}.{name}".lstrip("."))


def _command(draft: Draft, topic: Topic, heard: list[tuple[int, Any]], slowest: float) -> None:
    kind, bodies = _kind(topic), [getattr(message, "twist", message) for _, message in heard]
    if kind == "Float64MultiArray":
        width = min(len(body.data) for body in bodies)
        if not 0 < width <= 64:
            raise BagpilotError(f"each command on {topic.name} needs 1 to 64 values")
        fields = [f"data[{index}]" for index in range(width)]
    else:
        fields = ["data"] if kind == "Float64" else list(TWIST_FIELDS)
    paths = [FieldPath(name) for name in fields]
    values = np.array([[path.number(body) for path in paths] for body in bodies])
    if kind.startswith("Twist"):
        driven = values.any(axis=0) if values.any() else np.isin(fields, ["linear.x", "angular.z"])
        fields, values = np.array(fields)[driven].tolist(), values[:, driven]
    draft.add("command", "topic", "/" + topic.name.lstrip("/"))
    draft.add("command", "type", topic.type)
    draft.add("command", "fields", fields)
    draft.add_stop(len(fields), kind.startswith("Twist") or bool(_HALTS_AT_ZERO.search(topic.name)))
    draft.add("command", "hold", 1, "seconds, if commands were sent only when they changed", False)
    draft.take_commands(np.array([time - heard[0][0] for time, _ in heard]) / 1e9, values, slowest)
