"""Ground that can be seen anywhere: PyBullet draws its endless plane only near the origin."""

import math
from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any

from bagpilot.worlds.base import Vector
from bagpilot.worlds.bullet import BulletWorld, bullet
from bagpilot.worlds.goal import GOAL_COLOUR, Goal

_TILES = range(-20, 20)
GRASS = ((0.56, 0.76, 0.45, 1), (0.62, 0.81, 0.5, 1))
LINOLEUM = ((0.86, 0.85, 0.82, 1), (0.91, 0.9, 0.88, 1))
_RIM = 96  # edges of the goal's disc
_UNTURNED = (0, 0, 0, 1)


class Scenery:
    """A chequered field that keeps up with the camera, and flags. Nothing here collides."""

    def __init__(
        self,
        world: BulletWorld,
        plane: int,
        tile: float,
        colours: Sequence[Sequence[float]],
        goals: Sequence[Goal] = (),
    ) -> None:
        self._call, self._tile = world.call, tile
        self._call("changeVisualShape", plane, -1, rgbaColor=(0, 0, 0, 0))
        self._field = [self._add_tiles(parity, colours[parity]) for parity in (0, 1)]
        self._centre = (0.0, 0.0)
        for goal in goals:
            self._add_goal(*goal)

    def follow(self, target: Sequence[float]) -> None:
        """Move by whole pairs of tiles, so that the pattern seems to stand still."""
        x, y = (2 * self._tile * round(along / (2 * self._tile)) for along in target[:2])
        if (x, y) != self._centre:
            self._centre = x, y
            for body in self._field:
                self._call("resetBasePositionAndOrientation", body, (x, y, 0), _UNTURNED)

    def _add_tiles(self, parity: int, colour: Sequence[float]) -> int:
        corners = [
            (self._tile * (column + right), self._tile * (row + up), 0)
            for column, row in product(_TILES, _TILES)
            if (column + row) % 2 == parity
            for right, up in ((0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1))
        ]
        return self._add_flat((0, 0, 0), colour, corners)

    def _add_goal(self, x: float, y: float, radius: float) -> None:
        angles = [math.tau * index / _RIM for index in range(_RIM + 1)]
        rim = [(radius * math.cos(angle), radius * math.sin(angle), 0) for angle in angles]
        slices = [corner for edge in pairwise(rim) for corner in ((0, 0, 0), *edge)]
        self._add_flat((x, y, 0.01), GOAL_COLOUR, slices)
        self._add((x, y, 1.5), (0.3, 0.3, 0.3, 1), bullet.GEOM_BOX, halfExtents=(0.04, 0.04, 1.5))
        self._add(
            (x, y - 0.5, 2.65), (1, 0.1, 0.1, 1), bullet.GEOM_BOX, halfExtents=(0.02, 0.5, 0.35)
        )

    def _add_flat(self, at: Vector, colour: Sequence[float], corners: Sequence[Vector]) -> int:
        """Level triangles, three corners each."""
        indices, normals = list(range(len(corners))), [(0, 0, 1)] * len(corners)
        return self._add(
            at, colour, bullet.GEOM_MESH, vertices=corners, indices=indices, normals=normals
        )

    def _add(self, at: Vector, colour: Sequence[float], kind: int, **shape: Any) -> int:
        visual = self._call("createVisualShape", kind, rgbaColor=colour, **shape)
        return int(self._call("createMultiBody", baseVisualShapeIndex=visual, basePosition=at))
