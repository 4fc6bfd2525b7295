"""A draft from a bag of a robot's own topics."""

import re
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from bagpilot.drafts import headings
from bagpilot.drafts.bag_commands import add_commands, choose_commands
from bagpilot.drafts.draft import Draft
from bagpilot.drafts.survey import Heard, survey, varies
from bagpilot.errors import BagpilotError
from bagpilot.samples.bags.reader import Bag
from bagpilot.samples.sources.decisions import Series
from bagpilot.task.messages.fields import FieldPath, numeric_paths
from bagpilot.task.messages.frames import FrameTree, links_of
from bagpilot.task.messages.members import joint_value, member_names
from bagpilot.task.messages.poses import angle_of
from bagpilot.task.messages.ranges import nearest_ranges
from bagpilot.task.task import STEP_FIELDS

_MAX_FIELDS = 12
_TILTS = 0.02  # radians of standard deviation, which no robot on a flat floor has
_SECTORS = {"ahead": (-0.4, 0.4), "left": (0.4, 1.6), "right": (-1.6, -0.4)}
_JOINTS = ("JointState", "DynamicJointState")
_BASES = ("base_link", "base_footprint")


def draft_from_bag(bag: Bag) -> Draft:
    draft = Draft(bag.path.resolve().name)
    topics, problems = survey(bag)
    if not bag.scan.counts.total():
        raise BagpilotError(
            ". ".join([f"{bag.path} is empty: it holds no messages", *bag.scan.notes])
        )
    draft.to_do += [*bag.scan.notes, *problems]
    commands = choose_commands(draft, topics)
    observer = _Observer(draft)
    observer.observe([one for one in topics if all(one is not own for own in commands)])
    if not draft.observed:
        listed = ", ".join(name for name, count in bag.scan.counts.items() if count)
        raise BagpilotError(
            f"{bag.path}: {'. '.join(problems)}"
            if problems
            else f"{bag.path} holds none of a robot's own signals, such as joint states or "
            f"odometry, only {listed}. A bag of `state` is read with the task that recorded it"
        )
    if commands:
        add_commands(draft, commands, observer.slowest)
    else:
        draft.add("command", "topic", "commands", "no topic of the bag looks like a command")
        draft.to_do.append("fill in `command`; without commands this bag cannot be trained on")
        draft.take_commands(np.zeros(0), np.zeros((0, 1)))
    return draft


class _Observer:
    """Observes a tilt, a base's pose or else joints, and a lidar; or else all. Offers the rest."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.slowest = 0.0  # the longest interval of an observed topic
        self._series: dict[str, Series] = {}  # of what a set point could be for

    def observe(self, topics: list[Heard]) -> None:
        draft = self._draft
        kinds = ("Imu", "Odometry", "TFMessage", *_JOINTS, "LaserScan")
        imus, odometry, tf, plain, dynamic, scans = (
            [t for t in topics if t.kind == k] for k in kinds
        )
        balances = any(self._tilt(one, not draft.observed) for one in imus)
        for one in odometry:
            self._odometry(one, balances)
        self._frames(tf, not draft.observed)
        for one in (*plain, *dynamic):
            self._joints(one, not draft.observed or (balances and not self._series), balances)
        rest = [one for one in topics if one.kind not in kinds]
        asked = headings.REFERENCE | headings.COMMAND
        references, nothing = [one for one in rest if one.words & asked], not draft.observed
        for one in (*(() if balances else imus), *(t for t in rest if not t.words & asked)):
            self._numbers(one, nothing and "battery" not in one.words)
        for index, one in enumerate(scans):
            self._sectors(one, index == 0)
        for one in references:
            self._set_points(one)

    def _add(self, one: Heard, text: str, keys: dict[str, Any], used: bool, note: str = "") -> str:
        name = self._draft.observe(text, {"topic": one.name, **keys}, note, used)
        if used and "max_age" not in keys:
            self.slowest = max(self.slowest, one.interval)
        return name

    def _tilt(self, imu: Heard, used: bool) -> bool:
        """Whether the robot tilts, as one that balances does."""
        spreads = {}
        for angle in ("pitch", "roll"):
            values = imu.series(partial(_angle, "orientation", angle)).values
            spreads[angle] = float(np.nanstd(np.sin(values))) if varies(values) else 0.0
        angle = max(spreads, key=spreads.__getitem__)
        if spreads[angle] < _TILTS:
            return False
        tilt = self._add(imu, angle, {"field": "orientation", angle: True}, used, "radians")
        rate = f"angular_velocity.{'y' if angle == 'pitch' else 'x'}"
        self._add(imu, f"{angle} rate", {"field": rate}, used)
        self._add(imu, "yaw rate", {"field": "angular_velocity.z"}, False)
        self._draft.watched = tilt
        return True

    def _odometry(self, one: Heard, balances: bool) -> None:
        before = len(self._draft.observed)
        speeds = {"speed": "twist.twist.linear.x", "turn_rate": "twist.twist.angular.z"}
        if balances:
            for text, field in speeds.items():
                self._add(one, text, {"field": field}, not self._series)
        else:
            self._draft.observe_odometry(one.name, not before)
        if len(self._draft.observed) > before:
            self.slowest = max(self.slowest, one.interval)
            for name, field in zip(self._draft.observed[-2:], speeds.values(), strict=True):
                self._series[name] = one.series(field)

    def _frames(self, topics: list[Heard], used: bool) -> None:
        """The base, or else the frame that moves most, in the root of its tree."""
        tree, moves, givers = FrameTree(), dict[str, float](), dict[str, Heard]()
        for one in topics:
            for link in (link for _, messages in one.groups for link in links_of(messages)):
                tree.links[link.child] = link
                if not one.name.endswith("_static"):
                    travel = sum(float(np.ptp(part)) for part in link.pose.position)
                    moves[link.child], givers[link.child] = moves.get(link.child, 0) + travel, one
        if not any(moves.values()):
            return
        mover = max(moves, key=moves.__getitem__)
        frame = next((base for base in _BASES if base in tree.links), mover)
        with suppress(BagpilotError):  # a circle
            root, one = tree.to_root(frame)[-1].parent, givers[mover]
            topic = {} if one.name == "/tf" else {"topic": one.name}
            for field in ("x", "y", "yaw"):
                source = {**topic, "tf": [root, frame], "field": field}
                self._draft.observe(
                    field, source | ({"wrap": True} if field == "yaw" else {}), "", used
                )
            if used:
                own = partial(_stamp_of_link, mover)
                self.slowest = float(np.median(np.diff(one.series(own).times)))

    def _joints(self, one: Heard, used: bool, balances: bool) -> None:
        draft, joints = self._draft, dict[str, None]()
        for _, messages in one.groups:
            if not set(STEP_FIELDS) <= set(names := member_names(messages)):
                joints.update(dict.fromkeys(names))
        typed = {"type": one.topic.type} if one.kind != "JointState" else {}
        for joint in joints:
            names_of = {}
            for field in ("position", "velocity"):
                series = one.series(partial(_joint, joint, field))
                if np.isfinite(series.values).any():
                    keys = {**typed, "joint": joint, "field": field}
                    # How far a balancer's wheels have rolled does not matter to it.
                    if field == "position" and balances and used:
                        names_of[field] = draft.name_for(f"{joint} position")
                        draft.add("signals", names_of[field], {"topic": one.name, **keys})
                        continue
                    names_of[field] = self._add(one, f"{joint} {field}", keys, used)
                    if used:
                        self._series[names_of[field]] = series
            if names_of.keys() == {"position"}:
                shown = used and (balances or names_of["position"] in draft.observed)
                source = {"difference": names_of["position"]}
                draft.observe(f"{joint} velocity", source, "none is published", shown)
        if joints and used and not balances:
            draft.to_do.append("give each angle that turns freely `wrap: true`")

    def _sectors(self, scan: Heard, used: bool) -> None:
        age = {"max_age": float(f"{2.5 * scan.interval:.2g}")} if scan.interval else {}
        for text, sector in _SECTORS.items():
            with suppress(BagpilotError):  # the lidar does not look that way
                nearest_ranges(scan.usual, (sector,))
                self._add(scan, text, {"sector": list(sector), **age}, used, "the nearest range")

    def _numbers(self, one: Heard, used: bool) -> None:
        paths = list(numeric_paths(one.usual, _MAX_FIELDS))
        turns = [path[:-2] for path in paths if path.endswith(".w") and f"{path[:-1]}x" in paths]
        found: list[tuple[str, dict[str, Any], Series]] = [
            (angle, {"field": path, angle: True}, one.series(partial(_angle, path, angle)))
            for path in turns
            for angle in ("roll", "pitch", "yaw")
        ]
        found += [
            (re.sub("^data", "", path), {"field": path}, one.series(path))
            for path in paths
            if path[:-2] not in turns
        ]
        signals = [each for each in found if not headings.is_bookkeeping(each[0], each[2].values)]
        moving = [each for each in signals if varies(each[2].values, 1e-9)]
        for text, keys, series in (moving or signals[:1])[:_MAX_FIELDS]:
            name = self._add(one, f"{one.name} {text}", {"type": one.topic.type, **keys}, used)
            if name in self._draft.observed:
                self._series[name] = series

    def _set_points(self, one: Heard) -> None:
        """Each is tracked by the observation that stays near it; or else it is only offered."""
        draft = self._draft
        for path in list(numeric_paths(one.usual, _MAX_FIELDS))[:_MAX_FIELDS]:
            wanted = one.series(path)
            if "orientation" in path or not np.nan_to_num(wanted.values).any():
                continue
            text = f"{one.name} {re.sub('^data', '', path)}"
            source = {"topic": one.name, "type": one.topic.type, "field": path}
            misses = {}
            for name, (times, values, *_) in self._series.items():
                held = wanted.values[np.maximum(np.searchsorted(wanted.times, times) - 1, 0)]
                misses[name] = np.nanmedian(np.abs(values - held)) / (np.nanstd(held) + 1e-300)
            follower = min(misses, key=misses.__getitem__, default=None)
            # Another command topic is more likely a step on the way to the robot.
            is_reference = one.words & headings.REFERENCE or draft.watched
            if follower and is_reference and (misses[follower] < 0.4 or len(misses) == 1):
                draft.follow(follower, text, source, wanted.values)
                del self._series[follower]
            else:
                ends = [float(np.nanmin(wanted.values)), float(np.nanmax(wanted.values))]
                draft.observe(
                    text, {**source, "set_point": ends}, "if it is one, `track` it", False
                )


def _angle(path: str, name: str, messages: Any) -> Any:
    return angle_of(FieldPath.cached(path).quaternion(messages), name)


def _joint(joint: str, field: str, messages: Any) -> Any:
    if joint not in (names := member_names(messages)):
        raise BagpilotError("another publisher's")
    return joint_value(messages, names, joint, field)


def _stamp_of_link(child: str, messages: Any) -> Any:
    for link in links_of(messages):
        if link.child == child:
            return link.stamp
    raise BagpilotError("another publisher's")
