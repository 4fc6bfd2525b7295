"""Whole episodes of one policy, or of many at once, in a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model.environment import ModelEnvironment, ModelStep
from bagpilot.task.actions import Actions

_TIDY_EVERY = 8  # steps between looks at what changes slowly
_VISITED = 50_000  # about the most states that are kept


class Controller(Protocol):
    """What a rollout needs of a `BatchPolicy`."""

    def initial_memory(self, count: int) -> Floats: ...

    def step(
        self, memory: Floats, observations: Floats, applied: Floats
    ) -> tuple[Actions, Floats]: ...


@dataclass(frozen=True)
class Rollouts:
    """Arrays begin with the axes (episodes, policies) unless they say otherwise."""

    returns: Floats
    steps: Ints
    terminated: Bools
    succeeded: Bools | None  # None where the model cannot tell
    errors: Floats  # (..., tracked): the root mean square, in each signal's unit
    travel: Floats  # (..., width): the command's summed changes, a second
    outside: Floats  # (..., outputs): the share of steps spent well beyond the recording
    structures: Ints  # (episodes,), into the environment's `structures`
    members: Ints  # (episodes,): a number for each sampled model
    gains: Floats  # (episodes,), as the perturbation drew them
    delays: Floats  # (episodes,), in seconds
    visited: Floats  # (some, observations)


def roll_out(
    environment: ModelEnvironment,
    policies: Controller | Sequence[Controller],
    count: int,
    horizon: int | None = None,
    *,
    copies: int = 1,
    watch: Callable[[ModelStep, Ints, Bools], None] | None = None,
    **reset: Any,
) -> Rollouts:
    """Run each policy through the same `count` episodes. `reset` goes to the environment's.

    One controller may stand for `copies` policies. Rows are dropped as they end, with their
    memory, so it should keep each row's policy (at first, `row % copies`) in that memory.
    `watch` gets each step, the first numbers of its rows, and which of them were still running.
    """
    if isinstance(policies, Sequence):
        policies, copies = (
            (policies[0], 1) if len(policies) == 1 else (_Several(policies), len(policies))
        )
    observations = environment.reset(count, copies, horizon=horizon, **reset)
    task, plants, horizon = environment.task, environment.plants, environment.horizon
    structures, members = plants.structure[::copies], plants.member[::copies]
    gains, delays = plants.gain[::copies, 0], plants.delay[::copies, 0]
    rows = np.arange(count * copies)
    memory, alive = policies.initial_memory(len(rows)), np.ones(len(rows), bool)
    widths = (1, len(task.outcome.errors), task.actions.width, environment.outputs.shape[1])
    edges = np.cumsum((0, *widths))
    paid, erred, moved, strayed = map(slice, edges[:-1], edges[1:])
    # Summed for the rows that are still stepped, and copied out as each episode ends.
    sums, totals = np.zeros((2, edges[-1], len(rows)))
    steps, flags = np.zeros(len(rows), np.int64), np.zeros((2, len(rows)), bool)
    visited, keep_every, told = [observations[::copies]], 1 + horizon * len(rows) // _VISITED, True
    for number in range(1, horizon + 1):
        applied = environment.applied
        actions, memory = policies.step(memory, observations, applied)
        step = environment.step(task.actions.commands(actions))
        observations = step.observations
        if watch:
            watch(step, rows, alive)
        sums[paid] += step.rewards
        sums[moved] += np.abs(step.applied - applied).T
        if step.errors.size:
            sums[erred] += np.square(step.errors).T
        if number % _TIDY_EVERY == 0:
            sums[strayed] += _TIDY_EVERY * environment.outside().T
        last = alive if number == horizon else alive & step.terminated
        if last.any():
            done, succeeded = rows[last], environment.succeeded()
            totals[:, done], steps[done], flags[0, done] = (
                sums[:, last],
                number,
                step.terminated[last],
            )
            if told := succeeded is not None:
                flags[1, done] = np.asarray(succeeded)[last]
            alive = alive & ~last
            if not alive.any():
                break
        if number % keep_every == 0:
            visited.append(observations[alive])
        if number % _TIDY_EVERY == 0 and alive.mean() < 0.85:
            environment.keep(alive)
            rows, memory, observations = rows[alive], memory[alive], observations[alive]
            sums, alive = sums[:, alive], alive[alive]

    means = (totals / steps).T.reshape(count, copies, -1)
    return Rollouts(
        totals[0].reshape(count, copies),
        steps.reshape(count, copies),
        flags[0].reshape(count, copies),
        flags[1].reshape(count, copies) if told else None,
        np.full_like(means[..., erred], np.nan)
        if "track" in environment.model.cannot_tell
        else np.sqrt(means[..., erred]),
        means[..., moved] / task.period,
        means[..., strayed],
        structures,
        members + structures * (members.max() + 1),
        gains,
        delays,
        np.vstack(visited),
    )


class _Several:
    """Policies side by side. A row's memory is its policy's number, then that policy's memory."""

    def __init__(self, policies: Sequence[Controller]) -> None:
        self._policies = policies
        self._sizes = [policy.initial_memory(1).shape[1] for policy in policies]

    def initial_memory(self, count: int) -> Floats:
        memory, copies = np.zeros((count, 1 + max(self._sizes))), len(self._policies)
        for number, (policy, size) in enumerate(zip(self._policies, self._sizes, strict=True)):
            memory[number::copies, 0] = number
            memory[number::copies, 1 : 1 + size] = policy.initial_memory(count // copies)
        return memory

    def step(self, memory: Floats, observations: Floats, applied: Floats) -> tuple[Actions, Floats]:
        places, chosen = [], []
        for number, (policy, size) in enumerate(zip(self._policies, self._sizes, strict=True)):
            if len(rows := np.flatnonzero(memory[:, 0] == number)):
                own = memory[rows, 1 : 1 + size]
                actions, memory[rows, 1 : 1 + size] = policy.step(
                    own, observations[rows], applied[rows]
                )
                places.append(rows)
                chosen.append(actions)
        actions = np.concatenate(chosen)
        ordered = np.empty_like(actions)
        ordered[np.concatenate(places)] = actions
        return ordered, memory
