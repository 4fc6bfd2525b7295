"""Transitions from a bag's `state` topics, whoever recorded them."""

from collections import Counter

import numpy as np
from pydantic import ValidationError

from bagpilot.arrays import Bools, Floats
from bagpilot.errors import BagpilotError
from bagpilot.samples.bags.reader import Bag
from bagpilot.samples.bags.storage.base import Topic
from bagpilot.samples.bags.writer import BAG_FORMATS, METADATA_NAME, stored_outcome
from bagpilot.samples.sources.added_signals import add_signals
from bagpilot.samples.states import (
    OFF_PERIOD,
    STEP_SLACK,
    StateLog,
    form_transitions,
    missing_fields,
)
from bagpilot.samples.transitions import Samples
from bagpilot.samples.vectors import MESSAGE_TYPE, command_fields, state_names
from bagpilot.task.contract import Contract
from bagpilot.task.signals import Columns
from bagpilot.task.task import STEP_FIELDS, Task

_PERIOD_SLACK = 0.25  # a bridge measures each step's duration


def is_state(topic: Topic) -> bool:
    return topic.type == MESSAGE_TYPE and topic.name.rpartition("/")[2] == "state"


def read_state_topics(task: Task, bag: Bag) -> tuple[list[Samples], list[str]]:
    """The transitions of each `state` topic of this task, and why each other one is left out."""
    logs: dict[str, StateLog] = {}
    damaged: Counter[str] = Counter()
    for topic, _, messages, _ in bag.batches(is_state):
        damaged[topic.name] += logs.setdefault(topic.name, StateLog()).extend(messages)
    stored = bag.scan.metadata.get(METADATA_NAME)
    contract = _stored_contract(task, stored, bag) if stored else None
    same_labels = not stored or stored_outcome(task).items() <= stored.items()
    fitting, left_out = [], []
    for name, log in logs.items():
        # A robot may have a JointState of this name that is nothing of ours.
        for table in (table for table in log.tables() if set(STEP_FIELDS) <= set(table)):
            if misfit := _misfit(task, table, contract):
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
    parts = []
    for name, table in fitting:
        listed = _listed(task, table, contract)
        added, spoiled = add_signals(
            task, table, listed, _to_derive(task, table, contract), str(bag.path)
        )
        rejected = {} if task.long_actions else {OFF_PERIOD: _off_period(task, table)}
        parts.append(
            form_transitions(
                task,
                {**table, **added},
                source=str(bag.path),
                listed=listed,
                dropped={"damaged message": damaged.pop(name, 0)},
                trust_labels=same_labels,
                rejected=rejected if spoiled is None else {"gap": spoiled, **rejected},
            )
        )
    return parts, left_out


def _listed(task: Task, table: Columns, contract: Contract | None) -> Floats | None:
    """The commands that the recording's `action` indexes, if it indexes any."""
    space = contract.action_space() if contract else task.actions
    real_valued = not contract and command_fields(1)[0] in table and table["action"].max() <= 0
    return space.table if space.discrete and not real_valued else None


def _to_derive(task: Task, table: Columns, contract: Contract | None) -> list[str]:
    """The signals that the task needs, and that follow from recorded ones. In their order."""
    observed = task.inputs_of(task.observation_names)
    needed = task.inputs_of([*observed, *task.outcome.reads, *task.spec.limits])
    found = [name for name in task.set_points if name in needed and name not in table]
    for name, expression in task.derived.items():
        # The contract vouches for what the recording's own policy saw, and for nothing else.
        doubtful = contract and name in observed and name not in contract.definitions
        wanted = name not in table or (doubtful and task.signals[name].value is None)
        reads = (expression.names | expression.previous_names) & task.signals.keys() - {name}
        if name in needed and wanted and all(read in table or read in found for read in reads):
            found.append(name)
    return found


def _misfit(task: Task, table: Columns, contract: Contract | None) -> str | None:
    by_index = bool(contract.actions) if contract else task.actions.discrete
    derivable = _to_derive(task, table, contract)
    if lacking := missing_fields(task, [*table, *derivable], commands=not by_index):
        return f"lacks {', '.join(lacking)}"
    durations = table["duration"][:10_000]
    if not task.long_actions and (durations > 0).any():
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


def _stored_contract(task: Task, stored: dict[str, str], bag: Bag) -> Contract:
    """What the bag was recorded for. A bag of another task is refused."""
    if stored.get("format") not in [*map(str, BAG_FORMATS)]:
        raise BagpilotError(f"{bag.path} was written by a later bagpilot: upgrade to read it")
    try:
        contract = Contract.model_validate_json(stored.get("contract", ""))
    except ValidationError:
        raise BagpilotError(f"{bag.path}: the task stored in it is damaged") from None
    if differences := contract.differences(task, of_recording=True):
        raise BagpilotError(
            f"{bag.path} was recorded for task {contract.task}: {'; '.join(differences)}. "
            "Give that task, or record again"
        )
    return contract
