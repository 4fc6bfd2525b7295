"""Each plant's reference controller: its structure, with a first guess of its gains.

`python benchmarks/tune_references.py` finds the gains that are used, and stores them in gains.json.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from bagpilot.task.task import Task
from plants.pid import Controller, Gains, Loop, Pid
from plants.swing_up import SwingUp

GAINS_FILE = Path(__file__).with_name("gains.json")


def _loop(
    signal: str,
    to: str | None = None,
    drives: Sequence[float] = (1,),
    name: str = "",
    **gains: float,
) -> Loop:
    return Loop(signal, to, gains, drives, name)


FIRST, SECOND, BOTH = (1, 0), (0, 1), (1, 1)
LOOPS = {
    "converter": [_loop("volts", "goal", p=0.02, i=0.8, d=6e-4, filter=0.005, weight=0.7)],
    "belt_drive": [_loop("speed", "goal", p=0.03, i=0.1, d=1e-4, filter=0.02, weight=0.8)],
    "geared_joint": [_loop("angle", "goal", p=30, i=150, d=0.8, filter=0.01, lead=1)],
    "servo_play": [_loop("angle", "goal", p=5, i=5, d=0.3, filter=0.02, weight=0.9)],
    "two_wheeler": [
        _loop("pitch", p=-35),
        _loop("gyro", p=-4),
        _loop("speed", "goal", p=-14, i=-8, weight=0.5, ease=0.1),
    ],
    "ball_beam": [_loop("position", "goal", p=0.6, i=0.2, d=0.4, filter=0.04, weight=0.7)],
    "crane": [
        _loop("hook", "goal", p=10, i=2, d=7, filter=0.05, weight=0.9, ease=0.2),
        _loop("swing", p=-15, d=-5.6, filter=0.05),
    ],
    "lane": [_loop("offset", "goal", p=0.4, i=0.2, d=0.25, filter=0.05, weight=0.6)],
    "tanks": [_loop("level", "goal", p=40, i=0.3, d=600, filter=8, weight=0.9)],
    "heaters": [
        _loop("left", "left_goal", FIRST, p=6, i=0.04, d=40, filter=15, weight=0.9),
        _loop("right", "right_goal", SECOND, p=8, i=0.05, d=40, filter=15, weight=0.9),
    ],
    "reaction_wheel": [
        _loop("tilt", p=-130),
        _loop("gyro", p=-20),
        _loop("wheel", p=-0.12, i=-0.05),
    ],
    "generator": [_loop("volts", "goal", p=0.8, i=2, d=0.04, filter=0.03, weight=0.9)],
    "twin_rotor": [
        _loop("pitch", "pitch_goal", FIRST, p=12, i=8, d=7, filter=0.05, weight=0.8),
        _loop("yaw", "yaw_goal", SECOND, p=10, i=3, d=6, filter=0.05, weight=0.8),
    ],
    "air_heater": [_loop("air", "goal", p=0.35, i=0.14, d=0.15, filter=0.3, weight=0.9)],
    "four_tanks": [
        _loop("left", "left_goal", FIRST, p=40, i=0.6, d=50, filter=10, weight=0.9),
        _loop("right", "right_goal", SECOND, p=40, i=0.5, d=50, filter=10, weight=0.9),
    ],
    "balancer": [
        _loop("pitch", None, BOTH, p=-40),
        _loop("gyro", None, BOTH, p=-4),
        _loop("speed", "speed_ref", BOTH, p=-14, i=-8, weight=0.4),
        _loop("turn", "turn_ref", (-1, 1), p=0.6, i=5, weight=1),
    ],
}
# The pendulum's frequency; and gains to pump with, and to balance with.
SWING_UPS = {
    "cartpole_swing": (
        5.4,
        {"energy": 1.05, "pump": 8, "sharpness": 1, "lead": 0.02, "most": 8, "kick": 0.12}
        | {"centre": 4, "brake": 2, "catch": 0.6}
        | {"place": 8, "speed": 7, "tilt": 40, "rate": 7, "last": 0.02},
    ),
    "furuta": (
        10.7,
        {"energy": 1.5, "pump": 16, "sharpness": 0.5, "lead": 0.017, "most": 4, "kick": 0.07}
        | {"centre": 4.7, "brake": 0.05, "catch": 0.5, "filter": 0.003}
        | {"place": 1.6, "speed": 1, "tilt": 31, "rate": 1.8, "last": 0.2}
        | {"boost": 0.15, "boost_width": 0.2},
    ),
}


def first_guess(name: str) -> dict[str, float]:
    if name in SWING_UPS:
        return SWING_UPS[name][1]
    return {loop.key(gain): value for loop in LOOPS[name] for gain, value in loop.gains.items()}


def reference(name: str, task: Task, gains: Gains | None = None) -> Controller:
    """The controller of that plant; by default with its tuned gains."""
    gains = gains or json.loads(GAINS_FILE.read_text())[name]
    if name in SWING_UPS:
        return SwingUp(task, gains, SWING_UPS[name][0])
    return Pid(task, gains, LOOPS[name])
