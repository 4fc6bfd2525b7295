"""What the readers of all formats give."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

# A longer record is taken for damage, so that a wrong length cannot exhaust the memory.
MAX_RECORD_BYTES = 1 << 30
BATCH_BYTES = 1 << 21  # read between two flushes


class Topic(NamedTuple):
    name: str
    type: str
    encoding: str = "cdr"  # or "ros1", or what else an MCAP file names
    definition: str = ""  # of the type, where the file has it


class Batch(NamedTuple):
    """Messages of one topic, in the file's order, with their receive times in nanoseconds."""

    topic: Topic
    times: list[int]
    messages: list[bytes]
    places: list[int]  # they rise in the order of the bag's files, over all topics


class Damage(Exception):
    """The rest of a file cannot be read."""


class Scan:
    """One pass over a bag: which topics' messages to keep, and what was seen of all."""

    def __init__(self, wanted: Callable[[Topic], bool]) -> None:
        self._wanted = wanted
        self.topics: dict[str, Topic] = {}
        self.counts: Counter[str] = Counter()
        self.declared: Counter[str] = Counter()  # by the files' own summaries
        self.metadata: dict[str, dict[str, str]] = {}
        self.notes: list[str] = []
        self.began_ns = 0  # when the first message that was kept came
        self.place = 0  # how far the bag has been read
        self._channels: dict[int, Topic] = {}
        # By channel, until the next `flush`: the wanted messages, and the number of others.
        self.kept: dict[int, Batch] = {}
        self.skipped: Counter[int] = Counter()

    def begin_file(self) -> None:
        self._channels.clear()
        self.kept.clear()

    def add_channel(self, channel: int, topic: Topic) -> None:
        if channel not in self._channels:
            self._channels[channel] = self.topics[topic.name] = topic
            self.counts[topic.name] += 0
            if self._wanted(topic):
                # A topic's publishers may have a channel each; one batch keeps them in order.
                shared = (batch for batch in self.kept.values() if batch.topic == topic)
                self.kept[channel] = next(shared, Batch(topic, [], [], []))

    def declare(self, channel: int, count: int) -> None:
        if channel in self._channels:
            self.declared[self._channels[channel].name] += count

    def flush(self) -> Iterator[Batch]:
        """Count what was gathered, and hand it over."""
        for channel, count in self.skipped.items():
            if channel in self._channels:  # else it was declared in a damaged part
                self.counts[self._channels[channel].name] += count
        self.skipped.clear()
        for topic, times, messages, places in self.kept.values():
            if times:
                self.counts[topic.name] += len(times)
                self.began_ns = self.began_ns or times[0]
                batch = Batch(topic, times.copy(), messages.copy(), places.copy())
                for gathered in (times, messages, places):
                    gathered.clear()
                yield batch


def read_record(stream: IO[bytes], length: int) -> bytes:
    """That many bytes, or fewer at the end of the file."""
    if length > MAX_RECORD_BYTES:
        raise Damage(f"a record claims {length} bytes, and the limit is {MAX_RECORD_BYTES}")
    return stream.read(length)
