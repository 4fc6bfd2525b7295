"""Many episodes of a batch policy at once."""

from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.policy.batch import BatchPolicy
from bagpilot.task.outcome import share_on_track
from bagpilot.task.task import Task
from bagpilot.worlds.plant import Plant
from bagpilot.worlds.simulation import Simulation
from plants.world import EquationSettings


@dataclass(frozen=True)
class Trials:
    """A row for each episode. Errors are (episodes, tracked), over the steps that were lived."""

    succeeded: Bools
    steps: Ints
    mean_errors: Floats  # absolute, in each signal's unit
    rms_errors: Floats
    errors: Floats  # (episodes,): the mean of `mean_errors`, each in its tolerances
    travels: Floats  # (episodes,): change of the command a second, as a mean over its values
    on_track: Floats  # the share of the second half that was within each tolerance

    @property
    def success_rate(self) -> float:
        return float(self.succeeded.mean())

    @property
    def error(self) -> float:
        return float(self.errors.mean())

    @property
    def travel(self) -> float:
        return float(self.travels.mean())


class _Separately:
    """As a `Plant` with a `count`, for a world that simulates one robot."""

    def __init__(self, task: Task, count: int, stack: ExitStack) -> None:
        self._plants = [stack.enter_context(Simulation(task)).plant for _ in range(count)]

    def reset(self, seed: int, first: int, exploring: bool) -> None:
        for episode, plant in enumerate(self._plants, first):
            plant.reset(seed, episode, exploring)

    def send(self, commands: Floats) -> None:
        for plant, command in zip(self._plants, commands[:, 0].T.tolist(), strict=True):
            plant.send(command)

    def advance(self, seconds: float) -> None:
        for plant in self._plants:
            plant.advance(seconds)

    def sense(self) -> dict[str, list[float]]:
        sensed = [plant.sense() for plant in self._plants]
        return {name: [each[name] for each in sensed] for name in sensed[0]}


def run(task: Task, policy: BatchPolicy, episodes: int, seed: int, copies: int = 1) -> Trials:
    """One seed gives every policy the same starts, set points and noise.

    With `copies`, the policy gets (copies * episodes) rows: all the episodes, again and again.
    Only equations take copies.
    """
    with ExitStack() as stack:
        together = isinstance(task.spec.world, EquationSettings)
        plant = Plant(task, count=episodes) if together else _Separately(task, episodes, stack)
        plant.reset(seed, 0, exploring=False)
        return _run(task, plant, policy, episodes, copies)


def _run(
    task: Task, plant: Plant | _Separately, policy: BatchPolicy, episodes: int, copies: int
) -> Trials:
    outcome, count = task.outcome, copies * episodes

    def derived(
        applied: Floats, seconds: float, before: dict[str, Floats] | None
    ) -> dict[str, Floats]:
        sensed = {name: np.resize(value, count) for name, value in plant.sense().items()}
        sent = task.action_values(np.zeros(count), applied.T, np.full(count, seconds))
        return task.derivation.batch(sensed | sent, before, count)

    applied, memory = np.tile(task.stop, (count, 1)), policy.initial_memory(count)
    now = derived(applied, 0.0, None)
    alive, steps, travel = np.ones(count, bool), np.zeros(count, int), np.zeros(count)
    errors = np.zeros((task.max_steps, count, len(outcome.errors)), np.float32)
    for step in range(task.max_steps):
        observations = np.column_stack([now[name] for name in task.observation_names])
        observations[~alive] = 0  # an episode that has ended may run off to infinity
        with np.errstate(all="ignore"):
            actions, memory = policy.step(memory, observations, applied)
            command = task.command_limits.apply_rows(task.actions.commands(actions), applied)
            travel += np.where(alive, np.abs(command - applied).mean(axis=1), 0) if step else 0
            applied = np.where(alive[:, None], command, task.stop)
            plant.send(applied.T.reshape(-1, copies, episodes))
            plant.advance(task.period)
            left, now = now, derived(applied, task.period, now)
            errors[step, alive] = np.abs(outcome.tracking_errors(left, now, count))[alive]
            steps += alive
            if outcome.terminated:
                alive &= outcome.terminated.array(now, left, count) == 0
        if not alive.any():
            break
    on_track = share_on_track(errors, outcome.tolerances) * alive[:, None]
    last = now | {"terminated": ~alive * 1.0, "truncated": alive * 1.0, "step": steps * 1.0}
    means = errors.sum(axis=0, dtype=float) / steps[:, None]
    return Trials(
        outcome.succeeded(left, last, on_track) & alive,
        steps,
        means,
        np.sqrt(np.square(errors).sum(axis=0, dtype=float) / steps[:, None]),
        (means / outcome.tolerances).mean(axis=1),
        travel / (steps * task.period),
        on_track,
    )
