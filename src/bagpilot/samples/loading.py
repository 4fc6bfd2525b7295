"""From recordings on disk to samples."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from bagpilot.errors import BagpilotError
from bagpilot.files import PathLike
from bagpilot.samples.bags.reader import Bag, is_bag_file
from bagpilot.samples.duplicates import without_duplicates
from bagpilot.samples.sources.csv_log import read_log
from bagpilot.samples.sources.csv_table import Table
from bagpilot.samples.sources.state_bag import is_state, read_state_topics
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task

Recording = Bag | Table
_YEAR_2000_NS = 946_684_800 * 10**9  # an earlier time is a simulator's


def load_samples(task: Task, *paths: PathLike) -> Samples:
    """Read bags and CSV logs, and label their transitions by the task."""
    if not paths:
        raise BagpilotError("no recording is given")
    samples = read_samples(task, _open_all(paths))
    if not len(samples):
        causes = ", ".join(f"{cause} {count}" for cause, count in samples.dropped.items())
        cause = f"all were dropped ({causes})" if causes else "no two steps follow each other"
        raise BagpilotError(
            " ".join([f"{', '.join(samples.sources)}: no transitions: {cause}.", *samples.notes])
        )
    if task.outcome.reward is None and not samples.rewards.any():
        raise BagpilotError(
            f"{', '.join(samples.sources)}: every reward is zero, so there is nothing to learn: "
            "give the task a 'reward' expression"
        )
    return samples


def open_recording(path: PathLike) -> Recording:
    """A folder or a bag's data file is a bag; any other file is taken for a log."""
    found = Path(path)
    try:
        if not found.exists():
            raise BagpilotError(f"{path} does not exist: give a bag's folder, or a CSV log")
        is_bag = found.is_dir() or is_bag_file(found) or found.name == "metadata.yaml"
        return Bag(found) if is_bag else Table(found)
    except OSError as error:
        raise BagpilotError(f"cannot read {path}: {error.strerror}") from None


def read_samples(task: Task, recordings: Iterable[Recording]) -> Samples:
    """The transitions of all recordings, each once. There may be none."""
    parts: list[Samples] = []
    began: dict[int, int] = {}  # by the place of each part that is from a robot's bag
    members: dict[str, list[str]] = {}
    for recording in recordings:
        if not isinstance(recording, Bag):
            parts.append(read_log(task, recording))
            continue
        for part in _read_bag(task, recording, members):
            if part.joined and recording.scan.began_ns > _YEAR_2000_NS:
                began[len(parts)] = recording.scan.began_ns
            parts.append(part)
    # Robots' bags that carry a date come oldest first, so that a learner can tell what is new.
    moved = dict(zip(began, sorted(began, key=began.__getitem__), strict=True))
    parts = [parts[moved.get(place, place)] for place in range(len(parts))]
    return Samples.concatenate(without_duplicates(parts))


def _open_all(paths: Iterable[PathLike]) -> Iterator[Recording]:
    """One at a time, so that logs are not all in memory at once."""
    held = None
    for recording in map(open_recording, paths):
        if held and isinstance(recording, Bag) and held.absorb(recording):
            continue
        if held:
            yield held
        held = recording if isinstance(recording, Bag) else None
        if not held:
            yield recording
    if held:
        yield held


def _read_bag(task: Task, bag: Bag, members: dict[str, list[str]]) -> list[Samples]:
    parts: list[Samples] = []
    left_out: list[str] = []
    # Where metadata.yaml lists no state, that pass is spared.
    names = [topic.name for topic, count in bag.declared.items() if count]
    if not names or any(map(is_state, bag.declared)):
        parts, left_out = read_state_topics(task, bag)
        names = [name for name, count in bag.scan.counts.items() if count]
    if not parts:
        from bagpilot.samples.sources.robot_bag import read_robot_topics  # rosbags is slow to load

        try:
            parts = read_robot_topics(task, bag, names, members)
        except BagpilotError as error:
            if bag.scanned and not bag.scan.counts.total():
                cause = f"{bag.path} is empty: it holds no messages"
            elif left_out:
                cause = f"{bag.path} is not a recording of task {task.name}: {'; '.join(left_out)}"
            else:
                cause = str(error)
            raise BagpilotError(". ".join([cause, *bag.scan.notes])) from None
    unused = [f"{bag.path}: {cause}, and is left out" for cause in left_out]
    parts[0].notes += (*bag.scan.notes, *unused)
    return parts
