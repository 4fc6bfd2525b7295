"""Transitions from a bag's `state` topics, whoever recorded them."""

from collections import Counter

import numpy as np
from pydantic import ValidationError

from bagpilot.arrays import Bools
from bagpilot.errors import BagpilotError
from bagpilot.samples.bags.reader import Bag
from bagpilot.samples.bags.storage.base import Topic
from bagpilot.samples.bags.writer import BAG_FORMAT, METADATA_NAME
from bagpilot.samples.states import (
    OFF_PERIOD,
    STEP_SLACK,
    Columns,
    StateLog,
    form_transitions,
    missing_fields,
)
from bagpilot.samples.transitions import Samples
from bagpilot.samples.vectors import MESSAGE_TYPE, state_names
from bagpilot.task.contract import Contract
from bagpilot.task.task import STEP_FIELDS, Task

_PERIOD_SLACK = 0.25  # a bridge measures each step's duration


def is_state(topic: Topic) -> bool:
    return topic.type == MESSAGE_TYPE and topic.name.rpartition("/")[2] == "state"


def read_state_topics(task: Task, bag: Bag) -> tuple[list[Samples], list[str]]:
    """The transitions of each `state` topic of this task, and why each other one is left out."""
    logs: dict[str, StateLog] = {}
    damaged: Counter[str] = Counter()
    for topic, _, messages in bag.batches(is_state):
        damaged[topic.name] += logs.setdefault(topic.name, StateLog()).extend(messages)
    stored = bag.scan.metadata.get(METADATA_NAME)
    same_labels = _check_stored_task(task, stored, bag) if stored else True
    fitting, left_out = [], []
    for name, log in logs.items():
        # A robot may have a JointState of this name that is nothing of ours.
        for table in (table for table in log.tables() if set(STEP_FIELDS) <= set(table)):
            if misfit := _misfit(task, table):
                left_out.append(f"{name} {misfit}")
            else:
                fitting.append((name, table))
    if not stored:
        fitting = _likeliest(task, fitting, left_out)
    if len(used := {name for name, _ in fitting}) > 1 and not stored:
        bag.scan.notes.append(
            f"{bag.path}: {', '.join(sorted(used))} are used as robots of one task; to use one, "
            "give its namespace as --set name=..."
        )
    parts = [
        form_transitions(
            task,
            table,
            source=str(bag.path),
            dropped={"damaged message": damaged.pop(name, 0)},
            trust_labels=same_labels,
            rejected={} if task.spec.behaviour else {OFF_PERIOD: _off_period(task, table)},
        )
        for name, table in fitting
    ]
    return parts, left_out


def _misfit(task: Task, table: Columns) -> str | None:
    if lacking := missing_fields(task, table):
        return f"lacks {', '.join(lacking)}"
    durations = table["duration"][:10_000]
    if not task.spec.behaviour and (durations > 0).any():
        period = float(np.median(durations[durations > 0]))
        if abs(period / task.period - 1) > _PERIOD_SLACK:
            return f"has steps of {period:.4g} s, not of {task.period:g} s"
    return None


def _off_period(task: Task, table: Columns) -> Bools:
    """Steps in which a bridge was held up or caught up. One that terminates may be short."""
    durations = table["duration"]
    short = (durations > 0) & (durations < (1 - STEP_SLACK) * task.period)
    long = durations > (1 + STEP_SLACK) * task.period
    return np.asarray(long | (short & (table["terminated"] == 0)))


def _likeliest(
    task: Task, fitting: list[tuple[str, Columns]], left_out: list[str]
) -> list[tuple[str, Columns]]:
    """Another task's states may hold all that this one reads, and mean something else by it."""
    named = [one for one in fitting if task.name in one[0].split("/")[:-1]]
    if named:
        left_out += [
            f"{name} is not in the namespace {task.name}"
            for name, _ in fitting
            if name not in dict(named)
        ]
        return named
    own = set(state_names(task))
    alike = [one for one in fitting if set(one[1]) == own]
    if alike:
        left_out += [f"{name} has other signals" for name, table in fitting if set(table) != own]
    return alike or fitting


def _check_stored_task(task: Task, stored: dict[str, str], bag: Bag) -> bool:
    """Refuse a bag of another task; say whether its rewards and ends are this task's too."""
    if stored.get("format") != str(BAG_FORMAT):
        raise BagpilotError(f"{bag.path} was written by a later bagpilot: upgrade to read it")
    try:
        contract = Contract.model_validate_json(stored.get("contract", ""))
    except ValidationError:
        raise BagpilotError(f"{bag.path}: the task stored in it is damaged") from None
    if differences := contract.differences(task, same_observations=False):
        raise BagpilotError(
            f"{bag.path} was recorded for task {contract.task}: {'; '.join(differences)}. "
            "Give that task, or record again"
        )
    return all(
        stored.get(name) == (expression.canonical if expression else "")
        for name, expression in (("reward", task.reward), ("terminated", task.terminated))
    )
