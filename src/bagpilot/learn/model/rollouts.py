"""Many policies at once, each through the same episodes in the same plausible models."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bagpilot.learn.model.arrays import Array
from bagpilot.learn.model.fleet import Fleet, Stress
from bagpilot.learn.model.twin import Twin

Act = Callable[[Array, Array], Array]
"""From observations as (observation, episode, policy), and those policies' numbers, to actions."""

TIDY_EVERY = 8
"""Steps between looks for episodes and policies that have finished."""
KEPT_STATES = 50_000


@dataclass(frozen=True)
class Rollouts:
    """Arrays are (episodes, policies) unless they say otherwise."""

    returns: Array
    steps: Array
    succeeded: Array
    outside: Array
    """The share of steps spent well beyond the recorded range."""
    fitness: Array
    """Return and success on one scale, with a hint that tells equal results apart."""
    members: Array
    """The model of each episode."""
    visited: Array
    """Some of the states passed through, one a column."""


def roll_out(
    twin: Twin,
    act: Act,
    shape: tuple[int, int],
    horizon: int,
    stress: Stress,
    rng: np.random.Generator,
    starts: Array | None = None,
) -> Rollouts:
    """Run (episodes, policies) rollouts of at most `horizon` steps, by default from its starts."""
    space, aim = twin.space, twin.aim
    if starts is None:
        starts = twin.draw_starts(shape[0], rng, stress.blur)
    starts = np.repeat(starts, shape[1], axis=1)
    fleet = Fleet(twin, starts, shape[0], stress, rng, same_luck=True)
    results, totals = np.zeros((6, *shape)), np.zeros((6, starts.shape[1]))
    alive, visited = np.ones(starts.shape[1], bool), [starts[:, :: shape[1]]]
    rows, columns = np.arange(shape[0]), np.arange(shape[1])
    keep_every = 1 + horizon * len(alive) // KEPT_STATES
    for step in range(1, horizon + 1):
        returns, steps, succeeded, outside, hint, arrived = totals
        grid = (-1, len(rows), len(columns))
        rewards, ended = fleet.step(act(fleet.seen.reshape(grid), columns).ravel())
        returns += rewards * alive
        steps += alive
        if step % 2 == 0:  # These change slowly, and cost as much as the dynamics.
            outside += 2 * (alive & twin.outside(fleet.states))
            if aim.has_goal:
                np.maximum(hint, aim.hint(space, fleet.states) * alive, out=hint)
            elif aim.sparse:
                hint += aim.hint(space, fleet.states) * alive * (2 / horizon)
        last = alive if step == horizon else alive & ended
        if last.any():
            good = last & fleet.succeeded(rewards, ended, step)
            succeeded += good
            arrived += good & ended
            alive = alive & ~last
        if step % keep_every == 0:
            visited.append(fleet.states[:, alive])
        if step % TIDY_EVERY and step < horizon:
            continue
        live_rows, live_columns = (np.asarray(alive.reshape(grid[1:]).any(axis=k)) for k in (1, 0))
        if live_rows.mean() * live_columns.mean() < 0.85:
            results[:, rows[:, None], columns] = totals.reshape(grid)
            if not alive.any():
                break
            kept = fleet.keep(live_rows, live_columns)
            totals, alive = totals.take(kept, axis=1), alive[kept]
            rows, columns = rows[live_rows], columns[live_columns]

    returns, steps, succeeded, outside, hint, arrived = results
    outside, spared, scale = outside / steps, 1 - steps / horizon, aim.scale(horizon)
    # A failure goes on paying the worst reward, or to fail early would be a way to save costs.
    failure = aim.worst_reward * horizon / scale - (0.1 if aim.has_goal else 1)
    fitness = returns / scale + succeeded + spared * np.where(arrived, 0.5 * aim.sparse, failure)
    fitness += 0.5 * np.where(succeeded * aim.has_goal, 1, hint)
    fitness -= outside * (0.2 if twin.wary else 0.01)
    return Rollouts(
        returns, steps, succeeded > 0, outside, fitness, fleet.members, np.hstack(visited)
    )
