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
        """Set the actions from recorded commands, and a period of about `shortest` or more."""
        intervals = np.diff(times)
        if (intervals > 0).any():
            interval = float(np.median(intervals[intervals > 0]))
            period = interval * max(1, math.ceil(shortest / interval - 0.1))
            self.period = min(max(float(f"{period:.2g}"), 1e-4), 3600)
            self.period_note += f"; commands came every {interval:.4g} s, and a multiple will do"
        commands = commands[np.isfinite(commands).all(axis=1)]
        actions, counts = np.unique(commands + 0.0, axis=0, return_counts=True)
        notes = [f"seen {count}x" for count in counts]
        if not 2 <= len(actions) <= _MAX_ACTIONS:
            self.to_do.append("check the actions, which are a guess")
            actions = _grid(commands)
            notes = ["recorded commands count as the nearest action"] + [""] * (len(actions) - 1)
        for index, (values, note) in enumerate(zip(actions.tolist(), notes, strict=True)):
            self.add("actions", f"a{index}", values, note)

    def text(self, name: str) -> str:
        watched = self.watched or self.observed[0]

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
                *section("command", "where an action's values go"),
                *section("actions", "the commands that the policy chooses from; name them freely"),
                "# Expressions read the state reached; prev.<name> reads the state left.",
                f"# terminated: abs({watched}) > 0.6",
                "# reward: -1 if terminated else 0",
                "max_steps: 1000   # an episode that lasts this long has succeeded",
                f"# limits: {{{watched}: [-1, 1]}}   # past these a real robot is stopped",
                "",
                *section("world", "the simulation"),
            ]
        )

    def steps(self) -> list[str]:
        return ["write `reward`, and `terminated` if an episode can fail", *self.to_do]


def _grid(commands: Floats) -> Floats:
    """Evenly spaced actions over nearly all commands; for many values, one value at a time."""
    width = commands.shape[1]
    axes = []
    for values in commands.T if len(commands) else np.zeros((width, 1)):
        low, high = np.percentile(values, [1, 99])
        low, high = (values.min(), values.max()) if low == high else (low, high)
        reach = float(f"{max(-low, high):.2g}")
        low, high = (
            (-reach, reach) if low < 0 < high else (float(f"{low:.3g}"), float(f"{high:.3g}"))
        )
        axes.append(np.unique(np.linspace(low, high, 5 if width == 1 else 3).round(9)))
    if width <= 2:
        actions = np.array(np.meshgrid(*axes, indexing="ij")).reshape(width, -1).T
    else:
        middle = np.array([axis[len(axis) // 2] for axis in axes])
        moves = [(at, axis[end]) for at, axis in enumerate(axes) for end in (0, -1)]
        others = [np.where(np.arange(width) == at, value, middle) for at, value in moves]
        actions = np.unique([middle, *others], axis=0)
    if len(actions) < 2:  # only one command was recorded
        actions = np.array([np.zeros(width), actions[0] if actions.any() else np.ones(width)])
    return np.asarray(actions + 0.0)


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
