"""A drafted task, and its text."""

import json
import keyword
import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.task.expressions import RESERVED_NAMES
from bagpilot.task.task import STEP_FIELDS

_MAX_ACTIONS = 9
_FAST = 0.005  # seconds: few robots need a shorter period, though many are logged at one
_MAX_OBSERVED = 24  # further signals are offered in comments


@dataclass
class Draft:
    """Each section is a list of lines. Text from a user's file enters only through `add`."""

    origin: str
    period: float = 0.05
    period_note: str = "seconds between decisions"
    names: list[str] = field(default_factory=list)
    observed: list[str] = field(default_factory=list)
    sections: dict[str, list[str]] = field(default_factory=dict)
    to_do: list[str] = field(default_factory=list)
    watched: str | None = None  # the signal for the example of a termination
    terminated: str | None = None  # an expression, where the source shows one
    checked: dict[str, Any] = field(default_factory=dict)  # what came of running it on its source

    def name_for(self, text: str) -> str:
        """A new name that expressions can use."""
        name = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:60] or "signal"
        name = f"s_{name}" if name[0].isdigit() else name
        while name in (*self.names, *STEP_FIELDS, *RESERVED_NAMES) or keyword.iskeyword(name):
            name += "_"
        self.names.append(name)
        return name

    def add(self, section: str, key: str, value: Any, note: str = "", used: bool = True) -> None:
        text = f"{_flow(key)}: {_flow(value)}" + (f"   # {_plain(note)}" if note else "")
        self.sections.setdefault(section, []).append(text if used else f"# {text}")

    def observe(self, text: str, source: dict[str, Any], note: str = "", used: bool = True) -> str:
        name = self.name_for(text)
        if used := used and len(self.observed) < _MAX_OBSERVED:
            self.observed.append(name)
        self.add("observation", name, source, note, used)
        return name

    def observe_odometry(self, topic: str, used: bool = True) -> None:
        sources: dict[str, dict[str, Any]] = {
            "x": {"field": "pose.pose.position.x"},
            "y": {"field": "pose.pose.position.y"},
            "yaw": {"field": "pose.pose.orientation", "yaw": True, "wrap": True},
            "speed": {"field": "twist.twist.linear.x"},
            "turn_rate": {"field": "twist.twist.angular.z"},
        }
        for name, source in sources.items():
            self.observe(name, {"topic": topic, **source}, used=used)

    def add_stop(self, width: int, zeros_halt: bool) -> None:
        """A guess could move a robot that is told to stop, so only a known one is filled in."""
        if zeros_halt:
            self.add("command", "stop", [0] * width, "what halts the robot")
        else:
            note = "what halts the robot; to a position controller, zero is a move"
            self.add("command", "stop", [0] * width, note, used=False)
            self.to_do.append("give command.stop before running on a robot")

    def take_commands(self, times: Floats, commands: Floats, shortest: float = 0.0) -> None:
        """From recorded commands, set actions or a range, and a period of `shortest` or more."""
        intervals = np.diff(times)
        if (intervals > 0).any():
            interval = float(np.median(intervals[intervals > 0]))
            period = interval * max(1, math.ceil(shortest / interval - 0.1))
            self.period = min(max(_round_figure(period), 1e-4), 3600)
            self.period_note += f"; commands came every {interval:.4g} s, and a multiple will do"
            if self.period < _FAST:
                self.to_do.append(
                    "lengthen `period` to about a fiftieth of the quickest swing that matters: "
                    "models are worse at a far shorter one"
                )
        commands = commands[np.isfinite(commands).all(axis=1)]
        actions, counts = np.unique(commands + 0.0, axis=0, return_counts=True)
        if 2 <= len(actions) <= min(_MAX_ACTIONS, max(len(commands) / 2, 2)):
            for index, (values, count) in enumerate(zip(actions.tolist(), counts, strict=True)):
                self.add("actions", f"a{index}", values, f"seen {count}x")
            return
        self.add("command", "range", [_range_of(values) for values in commands.T], "as recorded")
        self.to_do.append("check command.range: a policy may use all of it")

    def follow(self, name: str, text: str, source: dict[str, Any], values: Floats) -> None:
        """Observe a set point, which took these values, and let the signal `name` track it."""
        low, high = _range_of(values[np.isfinite(values)])
        set_point = self.observe(text, {**source, "set_point": [low, high]})
        self.track(name, set_point, float(f"{(high - low) / 50:.1g}"))

    def track(self, name: str, to: str | float, within: float) -> None:
        if "track" not in self.sections:
            self.to_do.append("set each tolerance under `track`, which is a guess")
        self.add("track", name, {"to": to, "within": within})

    def text(self, name: str) -> str:
        watched = self.watched or self.observed[0]

        goals = [
            f"# track: {{{watched}: {{to: 0, within: 0.05}}}}",
            "# reward: -1 if terminated else 0",
        ]

        def section(key: str, note: str) -> list[str]:
            lines = self.sections.get(key)
            return [f"{key}:   # {note}", *(f"  {line}" for line in lines), ""] if lines else []

        return "\n".join(
            [
                f"# Drafted from {_plain(self.origin)}. Still to do:",
                *(f"#  - {_plain(item)}" for item in self.steps()),
                f"name: {_flow(name)}",
                f"period: {_flow(self.period)}   # {self.period_note}",
                "",
                *section("signals", "sensed, but not seen by the policy"),
                *section("observation", "what the policy sees; the fewer, the less data it needs"),
                *section("log", "where the log keeps its times"),
                *section("command", "where the command's values go"),
                *section("actions", "the commands that the policy chooses from; name them freely"),
                *section("track", "what should follow what, and how closely"),
                "# Expressions read the state reached; prev.<name> reads the state left.",
                f"terminated: {self.terminated}"
                if self.terminated
                else f"# terminated: abs({watched}) > 0.6",
                *([] if "track" in self.sections else goals),
                "max_steps: 1000   # an episode that lasts this long has succeeded",
                f"# limits: {{{watched}: [-1, 1]}}   # past these a real robot is stopped",
                "",
                *section("world", "the simulation"),
            ]
        )

    def steps(self) -> list[str]:
        goal = "write `track` or `reward`, and `terminated` if an episode can fail"
        return self.to_do if "track" in self.sections else [goal, *self.to_do]


def _round_figure(value: float) -> float:
    """Two digits, or four where those would be off, as at 30 Hz."""
    rounded = float(f"{value:.2g}")
    return (
        rounded
        if abs(rounded / value - 1) < 0.009 or rounded == float(f"{value:.1g}")
        else float(f"{value:.4g}")
    )


def _range_of(values: Floats) -> list[float]:
    """Round numbers around the values. Where they take both signs, the same on either side."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (-1.0, 1.0)
    if low < 0 < high or low == high:
        high = max(-low, abs(high)) or 1.0
        low = -high
    digit = 10.0 ** math.floor(math.log10((high - low) / 2) - 1)
    return [math.floor(low / digit + 1e-9) * digit, math.ceil(high / digit - 1e-9) * digit]


def _plain(text: str) -> str:
    """Text for a comment, which a line break would end."""
    return "".join(character if character.isprintable() else " " for character in text)


def _flow(value: Any) -> str:
    """YAML on one line, with quotes wherever text could be taken for anything else."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(v)}" for key, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, float):
        return f"{value:.10g}"
    bare = isinstance(value, str) and re.fullmatch(r"[A-Za-z_/][\w/.]*", value, re.ASCII)
    if bare and value.lower() not in ("true", "false", "null"):
        return str(value)
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
