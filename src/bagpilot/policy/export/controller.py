"""Traces one step of a task and its policy: derived signals, memory, range and slew."""

from typing import Any

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.policy.base import Policy
from bagpilot.policy.batch import BatchPolicy
from bagpilot.policy.export.bases import features
from bagpilot.policy.export.graph import Controller, Graph, Node
from bagpilot.policy.export.tracing import Traced, traced
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.policy.quadratic import QuadraticPolicy
from bagpilot.task.actions import NO_ACTION
from bagpilot.task.signals import MAX_MAGNITUDE
from bagpilot.task.task import Task


def trace_controller(task: Task, policy: Policy) -> Controller:
    """An input that is not finite gives `stop`, and clears the memory."""
    policy.check(task)
    if not isinstance(policy, BatchPolicy):
        raise BagpilotError(
            f"a policy of {policy.info.algorithm} cannot be exported: it plans a route for each "
            "goal as it runs, which is no fixed sequence of operations. Run it with deploy"
        )
    if task.spec.behaviour:
        raise BagpilotError(
            f"the behaviour '{task.spec.behaviour.kind}' is code, which cannot be exported"
        )
    used = task.inputs_of(task.observation_names)
    names = [name for name in task.inputs if name in used]
    if not names:
        raise BagpilotError(f"task {task.name} observes nothing that is sensed")
    read_later = {
        name for n in used if n in task.derived for name in task.derived[n].previous_names
    }
    remembered, initial = sorted(read_later), policy.initial_memory(1)
    # Whether a step has been taken; the last action, command and signals; the policy's own.
    sizes = [1, 1, task.actions.width, len(remembered), initial.size]
    graph = Graph()
    inputs: Any = Traced(graph, Node("inputs", (), len(names)))
    memory = Traced(graph, Node("memory", (), sum(sizes)))
    started, action, sent, signals, own = (
        memory[end - size : end] for size, end in zip(sizes, np.cumsum(sizes), strict=True)
    )

    read = {name: inputs[[index]] for index, name in enumerate(names)}
    previous: dict[str, Any] = {name: signals[[index]] for index, name in enumerate(remembered)}
    rest = np.array(task.rest)
    first = task.derivation.batch(read | task.action_values(NO_ACTION, rest, 0.0), None, 1)
    later = task.derivation.batch(read | task.action_values(action, sent, task.period), previous, 1)
    values = {name: np.where(started, later[name], first[name]) for name in {*used, *remembered}}
    observations = np.concatenate([values[name] for name in task.observation_names])
    applied = np.where(started, sent, rest)[None]
    chosen, own = _step(policy, np.where(started, own, initial), observations, applied)
    if task.actions.discrete:
        wanted = ((np.arange(len(task.action_names)) == chosen) @ task.actions.table)[None]
    else:
        chosen, wanted = [0], chosen
    command = task.command_limits.apply_rows(wanted, applied)[0]

    kept = np.concatenate([[1], chosen, command, *(values[name] for name in remembered), own[0]])
    sound = np.sum(np.abs(np.concatenate([inputs, observations, command]))) < MAX_MAGNITUDE
    results = [
        traced(graph, np.where(sound, value, otherwise)).place
        for value, otherwise in ((command, task.stop), (kept, 0))
    ]
    outputs = list(task.command_names)
    return Controller(graph.needed(results), results[0], results[1], names, outputs, task.period)


def _step(policy: BatchPolicy, memory: Any, observation: Any, applied: Any) -> tuple[Any, Any]:
    if isinstance(policy, GreedyPolicy):
        # Single precision would lose small differences between large values.
        advantages = policy.weights - policy.weights[0]
        return (advantages @ features(policy.basis, observation)).argmax(axis=0), memory
    if isinstance(policy, QuadraticPolicy):
        slopes = features(policy.form.slopes, observation)[None]
        return policy.form.greedy(policy.gains, slopes), memory
    return policy.step(memory, observation[None], applied)
