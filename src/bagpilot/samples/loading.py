"""From recordings on disk to samples."""

from pathlib import Path

from bagpilot.errors import BagpilotError
from bagpilot.files import PathLike
from bagpilot.samples.bag_reader import Bag, Topic
from bagpilot.samples.bag_writer import BAG_FORMAT
from bagpilot.samples.states import StateLog, form_transitions, missing_fields
from bagpilot.samples.transitions import Samples
from bagpilot.samples.vectors import MESSAGE_TYPE
from bagpilot.task.contract import Contract
from bagpilot.task.task import Task


def load_samples(task: Task, *paths: PathLike) -> Samples:
    """Read bags, and label their transitions by the task."""
    if not paths:
        raise BagpilotError("no recording is given")
    return Samples.concatenate([read_states(task, open_bag(path)) for path in paths])


def open_bag(path: PathLike) -> Bag:
    if not Path(path).exists():
        raise BagpilotError(f"{path} does not exist: give a bag's folder")
    return Bag(Path(path))


def is_state(topic: Topic) -> bool:
    return topic.type == MESSAGE_TYPE and topic.name.rpartition("/")[2] == "state"


def read_states(task: Task, bag: Bag) -> Samples:
    """The transitions in a bag's `state` topics."""
    log = StateLog()
    for _, _, message in bag.messages(is_state):
        log.add(message)
    if not bag.counts:
        raise BagpilotError(" ".join([f"{bag.path} is empty: it holds no messages.", *bag.notes]))
    tables = log.tables()
    if not tables:
        raise BagpilotError(f"{bag.path} has no state topic, only {', '.join(bag.counts)}")
    usable = [table for table in tables if not missing_fields(task, table)]
    if not usable:
        raise BagpilotError(
            f"the states in {bag.path} lack {', '.join(missing_fields(task, tables[0]))}: "
            f"it is not a recording of task {task.name}"
        )
    same_labels = _check_stored_task(task, bag)
    return Samples.concatenate(
        [
            form_transitions(
                task, table, source=str(bag.path), notes=bag.notes, trust_labels=same_labels
            )
            for table in usable
        ]
    )


def _check_stored_task(task: Task, bag: Bag) -> bool:
    """Refuse a bag of another task; say whether its rewards and ends are this task's too."""
    if not bag.stored:
        return True
    if bag.stored.get("format") != str(BAG_FORMAT):
        raise BagpilotError(f"{bag.path} was written by a later bagpilot: upgrade to read it")
    contract = Contract.model_validate_json(bag.stored["contract"])
    if differences := contract.differences(task, same_observations=False):
        raise BagpilotError(
            f"{bag.path} was recorded for task {contract.task}: {'; '.join(differences)}. "
            "Give that task, or record again"
        )
    return all(
        bag.stored[name] == (expression.canonical if expression else "")
        for name, expression in (("reward", task.reward), ("terminated", task.terminated))
    )
