"""The rooms as a plan from above, on which robot, key and lock are large enough to follow."""

import math

import numpy as np
from PIL import Image, ImageDraw

from bagpilot.arrays import Floats
from bagpilot.worlds.base import Picture
from bagpilot.worlds.floor import Floor

_FINER = 3  # it is drawn so many times as large, and then reduced, for smooth edges
_FLOOR, _WALL, _ROBOT, _KEY, _LOCK = "#f4f1ea", "#5b6270", "#2a78d6", "#e8a200", "#cc2a2a"


def draw_floor(floor: Floor, pose: tuple[float, float, float], width: int, height: int) -> Picture:
    """`pose` is the robot's x, y and yaw. The plan keeps to the right, clear of a caption."""
    walls, lock, key = (np.array(marker.points)[:, :2] / floor.cell for marker in floor.markers())
    low, high = walls.min(axis=0) - 0.5, walls.max(axis=0) + 0.5
    scale = _FINER * min((width, height) / (high - low))
    image = Image.new("RGB", (_FINER * width, _FINER * height), "white")
    pen = ImageDraw.Draw(image)

    def box(at: Floats, left: float, below: float, right: float, above: float) -> list[float]:
        """In pixels; the sides are in cells from `at`."""
        corners = (at - high + [[-left, above], [right, -below]]) * (scale, -scale)
        return (corners + np.array([image.width, 0])).ravel().tolist()

    def around(at: Floats, radius: float) -> list[float]:
        return box(at, radius, radius, radius, radius)

    pen.rectangle(box(low, 0, 0, *(high - low)), _FLOOR)
    for wall in walls:
        pen.rectangle(around(wall, 0.5), _WALL)
    thick = max(1, round(0.13 * scale))
    pen.arc(box(lock[0], 0.28, 0.3, 0.28, 0.48), 180, 0, _LOCK, thick)
    pen.rectangle(box(lock[0], 0.4, 0.45, 0.4, 0.12), _LOCK)
    pen.ellipse(around(lock[0] - (0, 0.15), 0.1), _FLOOR)
    robot, ahead = np.array(pose[:2]) / floor.cell, np.array([math.cos(pose[2]), math.sin(pose[2])])
    pen.ellipse(around(robot, 0.44), _ROBOT)
    pen.ellipse(around(robot + 0.27 * ahead, 0.12), "white")
    pen.ellipse(around(key[0] - (0.25, 0), 0.25), None, _KEY, thick)
    for sides in ((0.05, 0.07, 0.5, 0.07), (-0.37, 0.3, 0.5, 0), (-0.15, 0.25, 0.28, 0)):
        pen.rectangle(box(key[0], *sides), _KEY)
    return np.asarray(image.reduce(_FINER))
