"""What a recording holds, for `inspect`."""

from typing import Any

from bagpilot.errors import BagpilotError
from bagpilot.files import PathLike
from bagpilot.samples.bags.reader import Bag
from bagpilot.samples.loading import Recording, open_recording, read_samples
from bagpilot.task.task import Task


def summarise(path: PathLike, task: Task | None = None) -> dict[str, Any]:
    """The messages really read; with a task, also the transitions that they give."""
    recording = open_recording(path)
    labelled = _transitions(recording, task) if task else {}
    if isinstance(recording, Bag):
        recording.count()
        scan = recording.scan
        if scan.notes and not scan.topics:
            raise BagpilotError(". ".join(scan.notes))
        content = {
            "messages": {name: count for name, count in sorted(scan.counts.items()) if count},
            "types": {name: topic.type for name, topic in sorted(scan.topics.items())},
            "warnings": scan.notes
            if scan.counts.total()
            else [f"{path} holds no messages", *scan.notes],
        }
    else:
        filled = {
            name: int((~recording.labels(index)[1]).sum())
            for index, name in enumerate(recording.names)
        }
        content = {"rows": len(recording), "messages": filled, "warnings": []}
    return {**content, **labelled}


def _transitions(recording: Recording, task: Task) -> dict[str, Any]:
    if task.outcome.reward is None:  # a draft can be checked before it has one
        task = Task(task.spec.model_copy(update={"reward": "0"}))
    samples = read_samples(task, [recording])
    ranges = zip(task.observation_names, *samples.bounds(), strict=True) if len(samples) else ()
    return {
        "transitions": len(samples),
        "episodes": samples.episode_count,
        "terminated": int(samples.terminated.sum()),
        "action_counts": samples.action_counts(task),
        "ranges": {name: [float(low), float(high)] for name, low, high in ranges},
        "dropped": samples.dropped,
        "warnings": list(samples.notes),
    }
