"""Many policies at once, each through the same episodes in the same plausible models."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.model.arrays import Array
from bagpilot.model.environment import ModelEnvironment, Stress
from bagpilot.model.fitted import FittedModel
from bagpilot.policy.bases.features import Basis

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


def greedy(basis: Basis, weights: Floats) -> Act:
    """The greedy policies of `weights`, which is (policies, actions, features)."""
    by_feature = np.ascontiguousarray(weights.transpose(0, 2, 1))

    def act(observations: Array, policies: Array) -> Array:
        count, episodes, _ = observations.shape
        rows = observations.transpose(0, 2, 1).reshape(count, -1).T.astype(float)
        features = np.ascontiguousarray(basis(rows)).reshape(len(policies), episodes, -1)
        actions: Array = (features @ by_feature[policies]).argmax(axis=2).T
        return actions

    return act


def roll_out(
    model: FittedModel,
    act: Act,
    shape: tuple[int, int],
    horizon: int,
    stress: Stress,
    rng: np.random.Generator,
    starts: Array | None = None,
) -> Rollouts:
    """Run (episodes, policies) rollouts of at most `horizon` steps, by default from its starts."""
    space, objective = model.space, model.objective
    if starts is None:
        starts = model.draw_starts(shape[0], rng, stress.blur)
    starts = np.repeat(starts, shape[1], axis=1)
    environment = ModelEnvironment(model, starts, shape[0], stress, rng, common_noise=True)
    results, totals = np.zeros((6, *shape)), np.zeros((6, starts.shape[1]))
    alive, visited = np.ones(starts.shape[1], bool), [starts[:, :: shape[1]]]
    rows, columns = np.arange(shape[0]), np.arange(shape[1])
    keep_every = 1 + horizon * len(alive) // KEPT_STATES
    for step in range(1, horizon + 1):
        returns, steps, succeeded, outside, hint, arrived = totals
        grid = (-1, len(rows), len(columns))
        rewards, ended = environment.step(act(environment.seen.reshape(grid), columns).ravel())
        returns += rewards * alive
        steps += alive
        if step % 2 == 0:  # These change slowly, and cost as much as the dynamics.
            outside += 2 * (alive & model.outside(environment.states))
            if objective.has_goal:
                np.maximum(hint, objective.hint(space, environment.states) * alive, out=hint)
            elif objective.sparse:
                hint += objective.hint(space, environment.states) * alive * (2 / horizon)
        last = alive if step == horizon else alive & ended
        if last.any():
            good = last & environment.succeeded(rewards, ended, step)
            succeeded += good
            arrived += good & ended
            alive = alive & ~last
        if step % keep_every == 0:
            visited.append(environment.states[:, alive])
        if step % TIDY_EVERY and step < horizon:
            continue
        live_rows, live_columns = (np.asarray(alive.reshape(grid[1:]).any(axis=k)) for k in (1, 0))
        if live_rows.mean() * live_columns.mean() < 0.85:
            results[:, rows[:, None], columns] = totals.reshape(grid)
            if not alive.any():
                break
            kept = environment.keep(live_rows, live_columns)
            totals, alive = totals.take(kept, axis=1), alive[kept]
            rows, columns = rows[live_rows], columns[live_columns]

    returns, steps, succeeded, outside, hint, arrived = results
    outside, spared, scale = outside / steps, 1 - steps / horizon, objective.scale(horizon)
    # A failure goes on paying the worst reward, or to fail early would be a way to save costs.
    failure = objective.worst_reward * horizon / scale - (0.1 if objective.has_goal else 1)
    fitness = (
        returns / scale + succeeded + spared * np.where(arrived, 0.5 * objective.sparse, failure)
    )
    fitness += 0.5 * np.where(succeeded * objective.has_goal, 1, hint)
    fitness -= outside * (0.2 if model.wary else 0.01)
    return Rollouts(
        returns, steps, succeeded > 0, outside, fitness, environment.members, np.hstack(visited)
    )
