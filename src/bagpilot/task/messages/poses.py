"""Poses and their angles, by REP 103. Each number may be a float or a column of them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bagpilot.task.messages.fields import Number, as_number

Quaternion = Sequence[Number]  # x, y, z, w


def angle_of(quaternion: Quaternion, name: str) -> Number:
    """Roll, pitch or yaw, about the fixed axes x, y and z in that order. NaN for all zeros."""
    x, y, z, w = quaternion
    length = x * x + y * y + z * z + w * w  # squared; it need not be one
    if name == "roll":
        sine, cosine = 2 * (w * x + y * z), w * w - x * x - y * y + z * z
    else:
        sine, cosine = 2 * (w * z + x * y), w * w + x * x - y * y - z * z
    if name == "pitch":
        sine, cosine = 2 * (w * y - z * x), np.hypot(sine, cosine)
    return np.where(length > 0, np.arctan2(sine, cosine), np.nan)[()]


def quaternion_of(roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> Quaternion:
    about_x = math.sin(roll / 2), 0.0, 0.0, math.cos(roll / 2)
    about_y = 0.0, math.sin(pitch / 2), 0.0, math.cos(pitch / 2)
    about_z = 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)
    return _product(about_z, _product(about_y, about_x))


def _product(first: Quaternion, second: Quaternion) -> Quaternion:
    (a, b, c, d), (x, y, z, w) = first, second
    return (
        d * x + a * w + b * z - c * y,
        d * y - a * z + b * w + c * x,
        d * z + a * y - b * x + c * w,
        d * w - a * x - b * y - c * z,
    )


class Pose(NamedTuple):
    """Where a frame lies in another, in metres, and how it is turned."""

    position: Sequence[Number] = (0.0, 0.0, 0.0)
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def of(cls, position: Any, rotation: Any = None) -> "Pose":
        """From a message's point or vector, and its quaternion."""
        place = [as_number(getattr(position, axis)) for axis in "xyz"]
        if rotation is None:
            return cls(place)
        return cls(place, [as_number(getattr(rotation, axis)) for axis in "xyzw"])

    def then(self, other: "Pose") -> "Pose":
        """`other`, which is given in this pose's own frame, as seen from this one's parent."""
        moved = [a + b for a, b in zip(self.position, self._turned(other.position), strict=True)]
        return Pose(moved, _product(self.rotation, other.rotation))

    def inverse(self) -> "Pose":
        back = Pose(rotation=self._conjugate())
        return Pose([-value for value in back._turned(self.position)], back.rotation)

    def part(self, name: str) -> Number:
        """One of x, y, z, roll, pitch and yaw."""
        return self.position["xyz".index(name)] if len(name) == 1 else angle_of(self.rotation, name)

    def _conjugate(self) -> Quaternion:
        x, y, z, w = self.rotation
        return -x, -y, -z, w

    def _turned(self, vector: Sequence[Number]) -> list[Number]:
        length = sum(part * part for part in self.rotation)
        scale = 1 / np.where(length > 0, length, np.nan)[()]
        turned = _product(_product(self.rotation, (*vector, 0.0)), self._conjugate())
        return [part * scale for part in turned[:3]]
