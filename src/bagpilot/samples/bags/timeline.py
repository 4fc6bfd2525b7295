"""When each message of a bag came, in the robot's own seconds, and never two at once."""

from collections import defaultdict
from typing import Any

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.bags.storage.base import Batch, Topic
from bagpilot.task.messages.fields import nanoseconds, stamp_of

_JUMP_NS = 10**8  # less is taken for messages written out of order
_BREAK_NS = 10**13  # put between two stretches, so that nothing reaches from one to the next
_LONGEST_DRIFT_NS = 5 * 10**8
_PIECES = 10


def is_clock(topic: Topic) -> bool:
    return topic.name.lstrip("/") == "clock" and topic.type.endswith("/Clock")


class Timeline:
    """Numbers the messages that it is given. After `settle`, `seconds` has the time of each."""

    def __init__(self) -> None:
        self._received: list[Ints] = []
        self._places: list[Ints] = []
        self._numbers: dict[str, list[Ints]] = defaultdict(list)  # by topic
        # By topic, or None for /clock: messages, and what another clock said as they were sent.
        self._stamps: dict[str | None, list[tuple[Ints, Ints]]] = defaultdict(list)
        self._count = 0
        self.seconds: Floats = np.zeros(0)
        self.speed: float | None = None  # of a simulator whose clock is used, over real time

    def add(self, batch: Batch) -> Ints:
        """Give the messages' numbers."""
        try:
            received = np.array(batch.times, np.int64)
        except OverflowError:  # damage, which then lies far from all else
            received = np.array([min(time, 2**62) for time in batch.times], np.int64)
        numbers = np.arange(self._count, self._count + len(received))
        self._count += len(received)
        self._received.append(received)
        self._places.append(np.array(batch.places, np.int64))
        self._numbers[batch.topic.name].append(numbers)
        return numbers

    def note_stamps(self, topic: Topic, numbers: Ints, messages: Any) -> None:
        """Take the clock or the stamps of decoded messages, in case they are a simulator's."""
        if is_clock(topic):
            self._stamps[None].append((numbers, nanoseconds(messages.clock)))
        elif np.all(stamps := stamp_of(next(iter(getattr(messages, "transforms", ())), messages))):
            self._stamps[topic.name].append((numbers, stamps))

    def settle(self, commands: str | None) -> None:
        """Where time runs backwards on the topic `commands`, the recorder's clock was set back."""
        if not self._count:
            return
        written = np.argsort(np.concatenate(self._places), kind="stable")
        times = np.concatenate(self._received)
        times -= times[written[0]]
        if commands in self._numbers:
            self._part_stretches(times, written, np.concatenate(self._numbers[str(commands)]))
        order = written[np.argsort(times[written], kind="stable")]
        if self._is_coarse(times):
            times[order] = _spread(times[order])
        times = self._by_simulator(times)[order]
        rank = np.arange(len(order))
        self.seconds = np.empty(len(order))
        self.seconds[order] = (np.maximum.accumulate(times - rank) + rank - times[0]) / 1e9

    def stretch_ends(self, times: Floats) -> Floats:
        """The last of some rising times before each break, and the last of all."""
        return np.asarray(times[np.diff(times, append=np.inf) > _BREAK_NS / 2e9])

    @staticmethod
    def _part_stretches(times: Ints, written: Ints, commands: Ints) -> None:
        if not (wanted := np.count_nonzero(np.diff(times[commands]) < -_JUMP_NS)):
            return  # at most, publishers were written one after the other
        steps = np.diff(times[written], prepend=0)
        if np.count_nonzero(steps < -_JUMP_NS) != wanted:
            raise BagpilotError(
                "receive times run backwards on some topics and not on others, so they cannot be "
                "joined: sort the bag with `ros2 bag convert`, or record again"
            )
        times[written] += np.cumsum(np.where(steps < -_JUMP_NS, _BREAK_NS - steps, 0))

    def _is_coarse(self, times: Ints) -> bool:
        """Whether the recorder's clock ticks more slowly than some topic is published."""
        each = (times[np.concatenate(numbers)] for numbers in self._numbers.values())
        return any(len(own) > 10 and np.mean(np.diff(own) == 0) > 0.1 for own in each)

    def _by_simulator(self, times: Ints) -> Ints:
        """The times by /clock, or else by a sensor's stamps, if that did not run at real time."""
        if not self._stamps:
            return times
        counts = {key: sum(len(n) for n, _ in parts) for key, parts in self._stamps.items()}
        witness = None if counts.get(None, 0) > 1 else max(counts, key=counts.__getitem__)
        numbers, said = map(np.concatenate, zip(*self._stamps[witness], strict=True))
        order = np.argsort(times[numbers], kind="stable")
        real, said = times[numbers][order], said[order]
        if witness is not None:  # a stamp may be repeated; a clock that stands is paused
            new = np.diff(said, prepend=said[0] - 1) != 0
            real, said = real[new], said[new]
        passed, steps = np.diff(real), np.diff(said)
        resets = (steps < -_JUMP_NS) | (passed > _BREAK_NS / 2)
        if len(steps) < _PIECES or resets.mean() > 0.05 or not passed[~resets].any():
            return times
        speed = float(steps[~resets].sum() / passed[~resets].sum())
        drift = np.ptp(np.cumsum((steps - passed)[~resets]))
        if witness is None:
            off = abs(speed - 1) > 0.02 or drift > _LONGEST_DRIFT_NS or resets.any()
        else:
            off = drift > 3 * np.median(passed) and _keeps_another_pace(
                steps[~resets], passed[~resets]
            )
        if not off:
            return times
        self.speed = speed
        elapsed = np.cumsum(np.append(0, np.where(resets, _BREAK_NS, steps)))
        beyond = np.minimum(times - real[0], 0) + np.maximum(times - real[-1], 0)
        return np.asarray((np.interp(times, real, elapsed) + beyond * speed).round(), np.int64)


def _keeps_another_pace(steps: Ints, passed: Ints) -> bool:
    """A driver's stamps are less sure than /clock: they must be off throughout, and be seconds."""
    pieces = np.array_split(np.column_stack([steps, passed]), _PIECES - 1)
    slow, fast = np.percentile(
        [own[:, 0].sum() / max(own[:, 1].sum(), 1) for own in pieces], [25, 75]
    )
    return bool((slow > 0.02 and fast < 0.95) or (slow > 1.05 and fast < 50))


def _spread(times: Ints) -> Ints:
    """Spread the messages of each tick of a slow clock evenly over it."""
    starts = np.flatnonzero(np.diff(times, prepend=times[0] - 1))
    if len(starts) < 2:
        return times
    gaps, counts = np.diff(times[starts]), np.diff(starts, append=len(times))
    tick = int(np.median(gaps))
    spans = np.minimum(np.append(gaps, tick), tick)
    rank = np.arange(len(times)) - np.repeat(starts, counts)
    return np.asarray(times + rank * np.repeat(spans // counts, counts))
