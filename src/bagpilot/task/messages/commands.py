"""Where a command's values lie in the messages that carry it."""

from collections.abc import Sequence
from typing import Any

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.messages.fields import TWIST_FIELDS, FieldPath, Number, numeric_paths
from bagpilot.task.messages.members import joint_value, member_names, names_field
from bagpilot.task.settings.base import MAX_COMMAND_VALUES
from bagpilot.task.task import Task

_TWISTS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")


class Commands:
    """A task's command, as one `Output` for each topic."""

    def __init__(self, task: Task) -> None:
        spec, width = task.spec.command, len(task.stop)
        topics, kinds = _each("topic", spec.topic or "", width), _each("type", spec.type, width)
        joints = _each("joints", spec.joints, width) if spec.joints else []
        self.outputs: list[Output] = []
        for topic in dict.fromkeys(topics):
            places = [place for place in range(width) if topics[place] == topic]
            if len({kinds[place] for place in places}) > 1:
                raise BagpilotError(f"command.type: {topic} can have only one type")
            fields, own = ([given[at] for at in places if given] for given in (spec.fields, joints))
            self.outputs.append(Output(topic, kinds[places[0]], places, fields, own))


def _each(key: str, given: str | list[str], width: int) -> list[str]:
    if isinstance(given, list) and len(given) != width:
        raise BagpilotError(
            f"command.{key}: lists {len(given)}, but the command has {width} values"
        )
    return given if isinstance(given, list) else [given] * width


class Output:
    """One topic's share of the command. A Twist's paths serve a TwistStamped too."""

    def __init__(
        self, topic: str, kind: str, places: list[int], fields: list[str], joints: list[str]
    ) -> None:
        self.topic, self.type, self.places, self.joints = topic, kind, places, joints
        self._twist = kind in _TWISTS
        # Whether each of the message's numbers drives something, and none is a setting.
        self.drives_only = self._twist or kind.endswith("MultiArray")
        given = [name.removeprefix("twist.") if self._twist else name for name in fields]
        self._fields = given or _usual_fields(kind)[: len(places)]
        self._named = list(dict.fromkeys(joints))
        self.names = self._fields
        if joints and given:
            indices = map(self._named.index, joints)
            self.names = [f"{field}[{at}]" for field, at in zip(given, indices, strict=True)]
        if len(set(self.names)) != len(places):
            raise BagpilotError(
                f"command.fields: name {len(places)} different field(s) of a {kind}"
            )
        for name in self.names if self._twist else ():
            if name not in TWIST_FIELDS:
                raise BagpilotError(f"command.fields: {unknown('field', name, TWIST_FIELDS)}")
        self._paths = [FieldPath(name) for name in self.names]
        # Each array needs a value for every joint, and a made-up one could move it.
        if joints and len(set(self._fields)) * len(self._named) != len(places):
            raise BagpilotError("command.fields: give every joint on a topic the same fields")

    def write(self, message: Any, command: Sequence[float]) -> Any:
        """Fill a message with its share of the whole command. Its header is the caller's."""
        body = self._body(message)
        if self.joints:
            if (key := names_field(body)) is None:
                raise BagpilotError(f"command.joints: a {self.type} names no joints")
            setattr(body, key, self._named)
        for path, place in zip(self._paths, self.places, strict=True):
            try:
                path.put(body, command[place])
            except BagpilotError as error:
                raise BagpilotError(f"command.fields, of a {self.type}: {error}") from None
        return message

    def read(self, message: Any) -> list[Number]:
        """The values at `places`."""
        body = self._body(message)
        if not self.joints:
            return [path.number(body) for path in self._paths]
        names = member_names(body)
        if lacking := [joint for joint in self.joints if joint not in names]:
            raise BagpilotError(unknown("joint", lacking[0], names))
        pairs = zip(self.joints, self._fields, strict=True)
        return [joint_value(body, names, joint, field) for joint, field in pairs]

    def others(self, message: Any) -> dict[str, Number]:
        """The message's other numbers, which `write` would leave at zero."""
        body, own = self._body(message), self.names
        if self.joints:
            names, pairs = member_names(body), zip(self.joints, self._fields, strict=True)
            own = [f"{field}[{names.index(joint)}]" for joint, field in pairs]
        paths = numeric_paths(body, 4 * MAX_COMMAND_VALUES)
        return {path: FieldPath.cached(path).number(body) for path in paths if path not in own}

    def _body(self, message: Any) -> Any:
        return getattr(message, "twist", message) if self._twist else message


def _usual_fields(kind: str) -> list[str]:
    if kind in _TWISTS:
        return ["linear.x", "angular.z"]
    if kind.endswith("MultiArray"):
        return [f"data[{index}]" for index in range(MAX_COMMAND_VALUES)]
    return ["data"] if kind.startswith("std_msgs/") else []
