"""Rooms read from a text map, and where an episode puts the robot, the key and the lock."""

import math

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.markers import Marker
from bagpilot.task.behaviours.compass import compass_of, given_numbers
from bagpilot.task.settings.rooms import FloorSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import world_file

Cell = tuple[int, int]  # east and north of the map's bottom left corner

MAX_MAP_BYTES = 10_000
FLOOR_SIGNALS = ("x", "y", "yaw", "bumper", "key_x", "key_y", "lock_x", "lock_y")
_LETTERS = {"start": "S", "key": "K", "lock": "L"}
_STEPS = ((0, 1), (0, -1), (1, 0), (-1, 0))


class Floor:
    """`#` is a wall and `.` is free; so are `S`, `K` and `L`. All beyond the map is wall."""

    def __init__(self, task: Task, settings: FloorSettings) -> None:
        self.cell = compass_of(task, "this world").cell
        self._name = settings.map
        signs = self._read()
        self.free = dict.fromkeys(sorted(cell for cell, sign in signs.items() if sign != "#"))
        if len(self.free) < len(_LETTERS):
            raise self._refusal("it needs a free cell each for the start, the key and the lock")
        if len(self.distances(next(iter(self.free)))) < len(self.free):
            raise self._refusal("some rooms cannot be reached from the others; add a doorway")
        around = {(x + i, y + j) for x, y in self.free for i in (-1, 0, 1) for j in (-1, 0, 1)}
        self.walls = sorted((around | set(signs)) - set(self.free))

        self.fixed: dict[str, Cell] = {}
        for thing in settings.fixed:
            marked = [cell for cell, sign in signs.items() if sign == _LETTERS[thing]]
            if len(marked) != 1:
                raise self._refusal(f"a fixed {thing} needs exactly one '{_LETTERS[thing]}'")
            self.fixed[thing] = marked[0]
        given = given_numbers(task)
        for thing in ("key", "lock"):
            if f"{thing}_x" in given and f"{thing}_y" in given:
                self.fixed[thing] = self.cell_at(given[f"{thing}_x"], given[f"{thing}_y"])
                if self.fixed[thing] not in self.free:
                    raise self._refusal(f"{thing}_x and {thing}_y are not on a free cell")
        self.open_cells = [cell for cell in self.free if cell not in self.fixed.values()]
        self.place(np.random.default_rng(0))

    def place(self, rng: np.random.Generator) -> None:
        """Begin an episode, with what is not fixed on distinct random cells."""
        loose = [thing for thing in _LETTERS if thing not in self.fixed]
        drawn = rng.choice(len(self.open_cells), len(loose), replace=False)
        self.placed = self.fixed | {
            thing: self.open_cells[index] for thing, index in zip(loose, drawn, strict=True)
        }
        self._key, self._lock = self.centre(self.placed["key"]), self.centre(self.placed["lock"])
        self._objects = dict(zip(FLOOR_SIGNALS[4:], (*self._key, *self._lock), strict=True))
        self._carried = False

    def sense(self, x: float, y: float, yaw: float, bumper: bool) -> dict[str, float]:
        """Each of `FLOOR_SIGNALS`, for a robot in that pose."""
        # Only so that the key is drawn on the robot: the task decides what counts.
        if self._carried or math.dist((x, y), self._key) < self.cell / 4:
            self._carried, self._key = True, (x, y)
        return {"x": x, "y": y, "yaw": yaw, "bumper": float(bumper), **self._objects}

    def centre(self, cell: Cell) -> tuple[float, float]:
        return cell[0] * self.cell, cell[1] * self.cell

    def cell_at(self, x: float, y: float) -> Cell:
        return round(x / self.cell), round(y / self.cell)

    def distances(self, origin: Cell) -> dict[Cell, int]:
        """The fewest moves from `origin` to each cell."""
        found, frontier = {origin: 0}, [origin]
        for x, y in frontier:
            for east, north in _STEPS:
                if (cell := (x + east, y + north)) in self.free and cell not in found:
                    found[cell] = found[x, y] + 1
                    frontier.append(cell)
        return found

    def fewest_moves(self) -> int:
        """The length of the best route of this episode, to judge a policy by."""
        from_key = self.distances(self.placed["key"])
        return from_key[self.placed["start"]] + from_key[self.placed["lock"]]

    def markers(self) -> list[Marker]:
        """The walls, the lock and the key, from the floor upwards."""
        cell, height = self.cell, 0.3
        walls = tuple((*self.centre(wall), height / 2) for wall in self.walls)
        lock, key = (*self._lock, 0.005), (*self._key, 0.2 if self._carried else 0.1)
        return [
            Marker("walls", "cube", walls, (cell, cell, height), (0.4, 0.42, 0.46, 1)),
            Marker("lock", "cube", (lock,), (0.8 * cell, 0.8 * cell, 0.01), (0.8, 0.15, 0.15, 1)),
            Marker("key", "sphere", (key,), (0.4 * cell, 0.4 * cell, 0.4 * cell), (1, 0.75, 0, 1)),
        ]

    def _read(self) -> dict[Cell, str]:
        with world_file(self._name, "config").open(encoding="utf-8", errors="replace") as file:
            text = file.read(MAX_MAP_BYTES + 1)
        if len(text) > MAX_MAP_BYTES:
            raise self._refusal(f"it has over {MAX_MAP_BYTES} characters")
        rows = [row.rstrip() for row in text.rstrip().splitlines()]
        signs = {}
        for line, row in enumerate(rows, 1):
            for column, sign in enumerate(row):
                if sign not in "#.SKL":
                    raise self._refusal(f"line {line} has {sign!r}; use only # . S K L")
                signs[column, len(rows) - line] = sign
        return signs

    def _refusal(self, cause: str) -> BagpilotError:
        return BagpilotError(f"map {self._name}: {cause}")
