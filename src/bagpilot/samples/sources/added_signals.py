"""Signals that a task has gained since its states were recorded."""

from collections.abc import Sequence

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.samples.sources.joining import spoiled_steps
from bagpilot.samples.states import commands_reaching
from bagpilot.task.actions import NO_ACTION
from bagpilot.task.settings.signals import SignalSpec
from bagpilot.task.signals import Columns, Derivation
from bagpilot.task.task import Task


def add_signals(
    task: Task, states: Columns, listed: Floats | None, names: Sequence[str], source: str
) -> tuple[dict[str, Floats], Bools | None]:
    """A column for each of `names`, and the states reached by a step that a gap has spoiled."""
    if not names:
        return {}, None
    keys = np.column_stack([states[key] for key in ("run", "episode", "step")])
    order = np.lexsort(keys.T[::-1])
    new = np.append(True, (np.diff(keys[order], axis=0) != 0).any(axis=1))  # not sent again
    rows, back = order[new], np.empty(len(order), int)
    back[order] = np.cumsum(new) - 1
    first = np.append(True, (np.diff(keys[rows], axis=0) != (0, 0, 1)).any(axis=1))

    indices, commands = commands_reaching(task, states, rows, listed, source)
    none = states["action"][rows] == NO_ACTION
    indices[none], commands[none] = NO_ACTION, task.rest
    read = task.action_values(indices, commands.T, states["duration"][rows] * ~first)
    signals = {}
    for name in task.inputs_of(names):
        signal = task.signals[name]
        signals[name] = signal if name in names else SignalSpec(wrap=signal.wrap)
        if signal.set_point and name in names:
            read[name] = np.full(len(rows), signal.initial)
        elif name not in names and name in states:
            read[name] = states[name][rows]
    derivation = Derivation(signals, task.command_names, task.expression)
    values = derivation.series(read, first)

    # After a gap, a signal with memory starts afresh where it should not.
    remembering = [name for name, each in derivation.expressions.items() if each.previous_names]
    spoiled = spoiled_steps(task, first & (keys[rows, 2] > 0), remembering, first) & ~first
    return {name: values[name][back] for name in names}, spoiled[back]
