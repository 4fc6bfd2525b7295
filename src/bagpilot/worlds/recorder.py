"""Writes simulated episodes to a bag."""

import struct
import time
from array import array
from collections.abc import Iterable
from pathlib import Path

from bagpilot.files import PathLike
from bagpilot.interrupts import uninterrupted
from bagpilot.samples.bags.writer import BagWriter
from bagpilot.samples.vectors import VectorWriter, new_run, state_names, state_values
from bagpilot.task.episode import Step
from bagpilot.task.task import STEP_FIELDS, Task

_BATCH_SECONDS = 0.1


def packed(task: Task, run: int, episode: int, steps: Iterable[Step]) -> bytes:
    """An episode's states, as rows of doubles."""
    numbers: list[float] = []
    for step in steps:
        numbers += state_values(task, run, episode, step)
    return array("d", numbers).tobytes()


class Recorder(BagWriter):
    """Stamps states with simulated time, as the simulator node would. Use it in a `with`."""

    def __init__(self, path: PathLike, task: Task) -> None:
        super().__init__(path, task)
        names = state_names(task)
        self._task, self._run = task, new_run()
        self._pack, self._row = VectorWriter(names).pack, struct.Struct(f"{len(names)}d")
        self._topic, self._now_ns = f"/{task.name}/state", time.time_ns()
        self._waiting, self._write_due = bytearray(), 0.0

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_episode(self, number: int, steps: Iterable[Step]) -> None:
        self.add(packed(self._task, self._run, number, steps))

    def add(self, rows: bytes) -> None:
        """Episodes are written in batches, which keeps the physics in the processor's cache."""
        self._waiting += rows
        if time.monotonic() >= self._write_due:
            self._write_waiting()

    def split(self) -> list[Path]:
        with uninterrupted():
            self._write_waiting()
            return super().split()

    def _write_waiting(self) -> None:
        duration, period = STEP_FIELDS.index("duration"), self._task.period
        with uninterrupted():
            rows, self._waiting = self._waiting, bytearray()
            for values in self._row.iter_unpack(rows):
                self._now_ns += round(1e9 * (values[duration] or period))
                self.write(self._topic, self._now_ns, self._pack(self._now_ns, values))
            self.flush_if_due()
        self._write_due = time.monotonic() + _BATCH_SECONDS
