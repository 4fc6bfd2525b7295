"""Plants written as equations, which the default learner knows nothing about.

Each is a task file's content and a differential equation, integrated for many episodes at once.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy import cos, sin, tanh

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.task.expressions import wrap
from bagpilot.task.loading import make_task
from bagpilot.task.task import Task


@dataclass(frozen=True)
class Equations:
    """A plant. `rates(*state, *command)` gives the state's derivative."""

    period: float
    start: dict[str, tuple[float, float]]
    commands: list[Any]
    rates: Callable[..., Any]
    rules: dict[str, Any]
    episodes: int
    episode_steps: int | None = None  # of a recorded episode, where shorter than the task's
    command_noise: float = 0.0
    sensor_noise: float | tuple[float, ...] = 0.0
    delay: int = 0
    angles: tuple[str, ...] = ()
    recorded_start: dict[str, tuple[float, float]] = field(default_factory=dict)

    def task(self, *, stated: bool = True) -> Task:
        """Without `stated`, reward and termination are left to be learned from the samples."""
        hidden = () if stated else ("reward", "terminated")
        return make_task(
            {
                "name": "plant",
                "period": self.period,
                "observation": {name: {"wrap": name in self.angles} for name in self.start},
                "actions": {f"a{index}": command for index, command in enumerate(self.commands)},
                **{key: value for key, value in self.rules.items() if key not in hidden},
            }
        )

    def run(
        self, act: Callable[[Floats], Ints] | None, episodes: int, seed: int
    ) -> tuple[list[Any], Bools, Floats]:
        """Columns of samples, and each episode's success and return. No `act` means at random."""
        task, rng = self.task(), np.random.default_rng(seed)
        ranges = np.array([*({**self.start, **({} if act else self.recorded_start)}).values()])
        state = rng.uniform(ranges[:, :1], ranges[:, 1:], (len(ranges), episodes))
        seen, number = self._sense(state, rng), np.arange(episodes)
        queue = [np.zeros((task.actions.table.shape[1], episodes))] * self.delay
        succeeded, returns, steps = np.zeros(episodes, bool), np.zeros(episodes), []
        limit = task.max_steps if act else self.episode_steps or task.max_steps
        for step in range(1, limit + 1):
            actions = act(seen.T) if act else rng.integers(len(self.commands), size=len(number))
            command, *queue = [*queue, task.actions.table[actions].T]
            state = self._advance(
                state, command + self.command_noise * rng.uniform(-1, 1, command.shape)
            )
            before, seen = seen, self._sense(state, rng)
            left, reached = (dict(zip(self.start, x, strict=True)) for x in (before, seen))
            reached |= task.action_values(actions, task.actions.commands(actions).T, self.period)
            rewards, terminated = task.outcome.of_steps(left, reached, len(actions))
            assert rewards is not None
            ended = np.zeros(len(number), bool) if terminated is None else terminated > 0
            cut = ~ended & (step == limit)
            last = {**reached, "terminated": ended * 1.0, "truncated": cut * 1.0, "step": step}
            succeeded[number] = (
                task.outcome.success.array(last, left, len(number)) if task.outcome.success else cut
            )
            returns[number] += rewards
            steps.append((before.T, actions, rewards, seen.T, ended, cut, number))
            state, seen, number, *queue = (x[..., ~ended] for x in (state, seen, number, *queue))
            if not len(number):
                break
        columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
        order = np.argsort(columns[-1], kind="stable")
        return [column[order] for column in columns], succeeded, returns

    def _sense(self, state: Floats, rng: np.random.Generator) -> Floats:
        seen = state + np.reshape(self.sensor_noise, (-1, 1)) * rng.normal(size=state.shape)
        return np.array(
            [wrap(x) if n in self.angles else x for n, x in zip(self.start, seen, strict=True)]
        )

    def _advance(self, state: Floats, command: Floats) -> Floats:
        """The midpoint rule, in steps of 25 ms or less."""
        parts = int(np.ceil(self.period / 0.025))
        dt = self.period / parts
        for _ in range(parts):
            middle = state + dt / 2 * np.array(self.rates(*state, *command))
            state = state + dt * np.array(self.rates(*middle, *command))
        return state


def _about_zero(**half_widths: float) -> dict[str, tuple[float, float]]:
    return {name: (-width, width) for name, width in half_widths.items()}


def _survive(failure: str, max_steps: int) -> dict[str, Any]:
    return {"terminated": failure, "reward": "-1 if terminated else 0", "max_steps": max_steps}


def _reach(goal: str, max_steps: int, reward: str = "1 if terminated else 0") -> dict[str, Any]:
    return {"terminated": goal, "reward": reward, "success": "terminated", "max_steps": max_steps}


def _cart(angle: Floats, rate: Floats, _x: Floats, speed: Floats, force: Floats) -> Any:
    turn = 9.8 * sin(angle) - 0.05 * rate**2 * sin(2 * angle) - 0.1 * cos(angle) * force
    turn /= 2 / 3 - 0.1 * cos(angle) ** 2
    return rate, turn, speed, 0.1 * (force + rate**2 * sin(angle) - turn * cos(angle))


def _two_poles(
    a: Floats, da: Floats, b: Floats, db: Floats, _x: Floats, v: Floats, u: Floats
) -> Any:
    return da, (9.8 * sin(a) - u * cos(a)) / 1.2, db, (9.8 * sin(b) - u * cos(b)) / 0.3, v, u


THREE = [-1, 0, 1]
COMPASS = [[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]]

DEVELOPMENT = {
    "ball_beam": Equations(
        0.05,
        _about_zero(x=0.2, v=0.05, tilt=0.03, rate=0.03),
        [-2, 0, 2],
        lambda x, v, tilt, rate, u: (
            v,
            (x * rate**2 - 9.8 * sin(tilt)) / 1.4,
            rate,
            u - 0.5 * rate,
        ),
        _survive("abs(x) > 0.5 or abs(tilt) > 0.4", 1000),
        40,
        command_noise=0.3,
    ),
    "levitation": Equations(
        0.005,
        {"gap": (0.019, 0.021), "v": (-0.01, 0.01), "current": (0.95, 1.05)},
        [0.4, 1, 1.6],
        lambda gap, v, i, u: (
            v,
            9.8 - 9.8 * (i * 0.02 / np.maximum(gap, 0.004)) ** 2,
            (u - i) * 60,
        ),
        _survive("gap < 0.01 or gap > 0.03", 2000),
        50,
        command_noise=0.05,
        sensor_noise=(2e-5, 2e-3, 0.005),
    ),
    "two_poles": Equations(
        0.02,
        _about_zero(a=0.02, da=0.02, b=0.02, db=0.02, x=0.1, v=0.05),
        [-6, -2, 0, 2, 6],
        _two_poles,
        _survive("abs(a) > 0.5 or abs(b) > 0.6 or abs(x) > 2", 1500),
        60,
        command_noise=0.2,
    ),
    "fast_cart": Equations(
        0.005,
        _about_zero(angle=0.05, rate=0.05, x=0.05, speed=0.05),
        [-50, 0, 50],
        _cart,
        _survive("abs(angle) > 0.6 or abs(x) > 2.4", 4000),
        40,
        command_noise=10,
        sensor_noise=0.005,
        delay=3,
    ),
    "slow_cart": Equations(
        0.1,
        _about_zero(angle=0.1, rate=0.1, x=0.1, speed=0.1),
        [-50, 0, 50],
        _cart,
        _survive("abs(angle) > pi / 2 or abs(x) > 2.4", 1000),
        100,
        command_noise=10,
    ),
    "servo": Equations(
        0.01,
        _about_zero(angle=1, rate=0.1, goal=1),
        [-1, -0.3, 0, 0.3, 1],
        lambda a, w, _goal, u: (w, 40 * u - 2 * w - 2 * tanh(5 * w) - 5 * sin(a), 0 * w),
        {"reward": "-abs(angle - goal)", "success": "abs(angle - goal) < 0.05", "max_steps": 200},
        30,
        sensor_noise=(0.002, 0.03, 0),
    ),
    "tanks": Equations(
        0.25,
        {"upper": (0.1, 0.8), "lower": (0.1, 0.8), "goal": (0.25, 0.6)},
        [0, 0.5, 1],
        lambda a, b, _goal, u: (
            0.2 * u - 0.15 * abs(a) ** 0.5,
            0.15 * (abs(a) ** 0.5 - abs(b) ** 0.5),
            0 * a,
        ),
        {"reward": "-(lower - goal) ** 2", "success": "abs(lower - goal) < 0.02", "max_steps": 200},
        20,
        command_noise=0.05,
    ),
    "lane": Equations(
        0.05,
        _about_zero(offset=0.5, heading=0.1, steer=0.02),
        [-0.6, 0, 0.6],
        lambda _y, heading, steer, u: (8 * sin(heading), 8 * np.tan(steer) / 2.5, u),
        {"terminated": "abs(offset) > 2", "reward": "-offset ** 2", "max_steps": 600},
        30,
        command_noise=0.1,
        delay=1,
    ),
    "swing_up": Equations(
        0.05,
        _about_zero(angle=0.3, rate=0.3),
        [-3, 0, 3],
        lambda a, w, u: (w, u - 9.8 * sin(a) - 0.05 * w),
        {
            "reward": "-cos(angle)",
            "success": "cos(angle) < -0.95 and abs(rate) < 1",
            "max_steps": 300,
        },
        50,
        episode_steps=100,
        angles=("angle",),
        recorded_start=_about_zero(angle=np.pi, rate=3),
    ),
    "hoist": Equations(  # a swing-up of which the recording shows only the bottom
        0.02,
        _about_zero(angle=0.1, rate=0.1),
        [-3, 0, 3],
        lambda a, w, u: (w, u - 9.8 * sin(a) - 0.1 * w),
        _reach("cos(angle) < -0.98 and abs(rate) < 1", 600),
        30,
        angles=("angle",),
        command_noise=0.2,
    ),
    "slide": Equations(
        0.005,
        _about_zero(x=0.05, v=0.01),
        [-4, 0, 4],
        lambda _x, v, u: (v, u - 0.5 * v - 0.3 * tanh(50 * v)),
        {
            "reward": "1 if abs(x - 0.8) < 0.02 else 0",
            "success": "abs(x - 0.8) < 0.02",
            "max_steps": 800,
        },
        25,
        sensor_noise=(2e-4, 5e-3),
        delay=2,
    ),
    "puck": Equations(
        0.1,
        _about_zero(x=1, y=1, vx=0.1, vy=0.1),
        COMPASS,
        lambda _x, _y, vx, vy, ux, uy: (vx, vy, ux - 0.3 * vx, uy - 0.3 * vy),
        _reach("hypot(x - 0.7, y + 0.5) < 0.15 and hypot(vx, vy) < 0.3", 100),
        100,
        command_noise=0.1,
    ),
    "unicycle": Equations(
        0.25,
        _about_zero(x=2, y=2, yaw=np.pi),
        [[0.5, 0], [0.1, 1], [0.1, -1]],
        lambda _x, _y, yaw, v, w: (v * cos(yaw), v * sin(yaw), w),
        _reach("hypot(x - 1, y - 1) < 0.25", 80, "-1"),
        150,
        command_noise=0.03,
        angles=("yaw",),
    ),
    "detour": Equations(
        0.2,
        {"x": (-1, -0.6), "y": (-0.3, 0.3)},
        COMPASS[1:],
        lambda _x, _y, ux, uy: (0.4 * ux, 0.4 * uy),
        {
            "terminated": "hypot(x, y) < 0.4 or hypot(x - 0.8, y) < 0.15",
            "reward": "(1 if x > 0.5 else -1) if terminated else 0",
            "success": "terminated and x > 0.5",
            "max_steps": 80,
        },
        200,
        command_noise=0.2,
        recorded_start=_about_zero(x=1, y=1),
    ),
    "crane": Equations(
        0.05,
        {"x": (-0.2, 0.2), **_about_zero(v=0.05, swing=0.05, rate=0.05)},
        [-1.5, 0, 1.5],
        lambda _x, v, s, w, u: (v, u - 0.2 * v, w, -9.8 * sin(s) - (u - 0.2 * v) * cos(s)),
        _reach(
            "abs(x - 1.5) < 0.1 and abs(v) < 0.15 and abs(swing) < 0.05 and abs(rate) < 0.15", 250
        ),
        40,
    ),
}


def _segway(tilt: Floats, rate: Floats, _x: Floats, speed: Floats, volts: Floats) -> Any:
    torque = 0.12 * volts - 0.012 * (speed / 0.05 - rate)
    a, b, c = 1.6, 0.18 * cos(tilt), 0.04
    push, lean = torque / 0.05 + 0.18 * rate**2 * sin(tilt), 1.76 * sin(tilt) - torque
    return (
        rate,
        (a * lean - b * push) / (a * c - b * b),
        speed,
        (c * push - b * lean) / (a * c - b * b),
    )


def _arm(a: Floats, da: Floats, b: Floats, db: Floats, u: Floats, w: Floats) -> Any:
    m11, m12, m22, h = 0.7 + 0.3 * cos(b), 0.15 + 0.15 * cos(b), 0.15, 0.15 * sin(b)
    f, g = u + h * db * (2 * da + db) - 0.4 * da, w - h * da**2 - 0.2 * db
    return (
        da,
        (m22 * f - m12 * g) / (m11 * m22 - m12**2),
        db,
        (m11 * g - m12 * f) / (m11 * m22 - m12**2),
    )


# First run when the learner was finished, and never tuned on.
KEPT_ASIDE = {
    "segway": Equations(
        0.01,
        _about_zero(tilt=0.05, rate=0.05, x=0.05, speed=0.02),
        [-4, 0, 4],
        _segway,
        _survive("abs(tilt) > 0.5 or abs(x) > 1", 3000),
        40,
        command_noise=0.4,
        sensor_noise=(0.003, 0.02, 0.001, 0.01),
        delay=1,
    ),
    "reaction_wheel": Equations(
        0.02,
        _about_zero(tilt=0.03, rate=0.03, wheel=1),
        [-0.3, 0, 0.3],
        lambda tilt, rate, wheel, u: (
            rate,
            30 * sin(tilt) - 25 * u + 0.005 * wheel,
            900 * u - 0.2 * wheel,
        ),
        _survive("abs(tilt) > 0.4 or abs(wheel) > 150", 2000),
        30,
        command_noise=0.03,
    ),
    "quadrotor": Equations(
        0.04,
        _about_zero(x=0.2, vx=0.1, z=0.2, vz=0.1, roll=0.05, rate=0.05),
        [[4, 4], [6, 6], [4.5, 5.3], [5.3, 4.5]],
        lambda _x, vx, _z, vz, roll, rate, a, b: (
            vx,
            -(a + b) * sin(roll) - 0.1 * vx,
            vz,
            (a + b) * cos(roll) - 9.8,
            rate,
            12 * (b - a),
        ),
        _survive("abs(x) > 1.5 or abs(z) > 1 or abs(roll) > 0.8", 1000),
        60,
        command_noise=0.1,
    ),
    "cruise": Equations(
        0.2,
        {"speed": (10, 25), "wanted": (12, 24), "thrust": (0, 0.5)},
        [-2, 0, 0.7, 2],
        lambda v, _wanted, thrust, u: (thrust - 0.002 * v * abs(v), 0 * v, 2 * (u - thrust)),
        {
            "reward": "1 if abs(speed - wanted) < 0.5 else 0",
            "success": "abs(speed - wanted) < 0.5",
            "max_steps": 150,
        },
        30,
        command_noise=0.2,
        sensor_noise=(0.05, 0, 0.02),
    ),
    "follower": Equations(
        0.02,
        _about_zero(x=0.5, v=0.2, mark=1, mark_speed=1),
        [-6, -2, 0, 2, 6],
        lambda x, v, mark, w, u: (v, u - x - 0.5 * x**3 - 0.3 * v, w, -1.5 * mark),
        {"reward": "-(x - mark) ** 2", "success": "abs(x - mark) < 0.05", "max_steps": 400},
        20,
        command_noise=0.3,
    ),
    "arm": Equations(
        0.05,
        _about_zero(a=0.6, da=0.05, b=0.6, db=0.05),
        [[0, 0], [1, 0], [-1, 0], [0, 0.4], [0, -0.4]],
        _arm,
        _reach("hypot(cos(a) + cos(a + b) - 0.6, sin(a) + sin(a + b) - 1.3) < 0.15", 150),
        100,
        command_noise=0.03,
    ),
    "double_well": Equations(
        0.1,
        {"x": (-1.1, -0.9), "v": (-0.05, 0.05)},
        [-0.2, 0, 0.2],
        lambda x, v, u: (v, x - x**3 - 0.05 * v + u),
        _reach("abs(x - 1) < 0.15 and abs(v) < 0.2", 400, "-1"),
        60,
        episode_steps=150,
        recorded_start=_about_zero(x=1.5, v=0.5),
        command_noise=0.02,
    ),
    "boat": Equations(
        0.25,
        {"x": (-4, -2), **_about_zero(y=2, yaw=np.pi, turn=0.05)},
        THREE,
        lambda _x, y, yaw, turn, u: (
            0.6 * cos(yaw) - 0.1 * cos(y),
            0.6 * sin(yaw) + 0.15,
            turn,
            u - turn,
        ),
        _reach("hypot(x, y) < 0.4", 100),
        150,
        angles=("yaw",),
        command_noise=0.1,
    ),
}
