"""Cross-entropy search, inside the model, for greedy weights over a linear basis.

The weights searched are those of a linear controller, and the greedy action is the one whose
command lies nearest to that controller's. Linear-quadratic regulators give the first guesses.
"""

from itertools import islice

import numpy as np
from scipy.linalg import solve_discrete_are

from bagpilot.arrays import Floats
from bagpilot.learn.auto import scaled_bases
from bagpilot.learn.auto.cross_entropy import cross_entropy
from bagpilot.learn.auto.selection import Run, Selection
from bagpilot.model.fitted import FittedModel
from bagpilot.policy.bases.features import Basis

REGULATORS = 48
GUESSES = 96
POPULATION = 48
EPISODES = 12
LOCAL_STATES = 1000


def search(selection: Selection, seconds: float = 2.0) -> None:
    """Enter the best first guess and, unless that settles it, what about `seconds` make of it."""
    model, rng = selection.model, selection.rng
    commands = model.dynamics.controls.commands.astype(float)
    basis = scaled_bases.polynomial(model.arena, model.objective.target, 1)

    def weights(gains: Floats) -> Floats:
        scores: Floats = commands.T @ gains.reshape(len(gains), len(commands), -1)
        scores[:, :, 0] -= np.square(commands).sum(axis=0) / 2
        return scores

    selection.progress("regulators", 0, 1)
    known = regulators(model, basis, rng)
    guesses = np.vstack(
        [*known, rng.normal(0, 2, (GUESSES - len(known), len(commands) * basis.size))]
    )
    scores = selection.screen(basis, weights(guesses), 8, rng).fitness.mean(axis=0)
    order = np.argsort(-scores, kind="stable")[:12]
    names = ["linear-quadratic regulator" if i < len(known) else "random gains" for i in order]
    runs = [
        Run(f"search, first guess: {name}", basis, [first], "converged")
        for name, first in zip(names, weights(guesses[order]), strict=True)
    ]
    selection.enter(runs)
    if selection.settled:
        return

    start = guesses[order[[run is selection.candidates[-1].run for run in runs].index(True)]]
    # A guess that nearly always lasts needs only trimming.
    reach = 0.1 if model.objective.only_to_last and selection.candidates[-1].success > 0.8 else 0.3
    cost = selection.short_horizon * model.step_cost(POPULATION * EPISODES)
    count = int(np.clip(seconds / cost, 5, 10 * seconds))
    noise = 1.0

    def score(gains: Floats) -> Floats:
        """A rare failure never shows in short episodes, so the noise rises until failures do."""
        nonlocal noise
        screen = selection.screen(basis, weights(gains), EPISODES, rng, noise)
        if model.objective.only_to_last:
            unbeaten = screen.succeeded.all(axis=0).mean()
            noise = float(
                np.clip(noise * (1.25 if unbeaten > 0.15 else 1 if unbeaten else 0.85), 1, 2)
            )
        return np.asarray(screen.fitness.mean(axis=0))

    generations = cross_entropy(
        score,
        start,
        reach * (np.abs(start) + 0.6 * np.sqrt(np.square(start).mean())),
        rng,
        population=POPULATION,
        elite=POPULATION // 6,
        smoothing=0.7,
        correlated=True,
    )
    means = [start]
    for generation in islice(generations, count):
        selection.progress("search", len(means) - 1, count)
        means.append(generation.mean)
    changes = np.linalg.norm(np.diff(means, axis=0), axis=1) / (
        np.linalg.norm(means[1:], axis=1) + 1e-12
    )
    iterates = list(weights(np.array(means[1:])))
    selection.enter(
        [Run("search, linear basis", basis, iterates, changes=changes.tolist())], noise=noise
    )


def regulators(model: FittedModel, basis: Basis, rng: np.random.Generator) -> list[Floats]:
    """Gains over `basis` that hold the model, made linear at the target, under assorted costs."""
    space, target, count = model.space, model.objective.target, len(model.space.centre)
    states = space.constrain(
        target + 0.3 * space.scale * rng.standard_normal((count, LOCAL_STATES))
    )
    actions = rng.integers(model.actions, size=LOCAL_STATES)
    commands = model.dynamics.controls.commands[:, actions]
    # A last state that is always 1 carries the drift.
    offsets = np.vstack([space.difference(states, target) / space.scale, np.ones(LOCAL_STATES)])
    slopes = _regress(
        np.vstack([offsets, commands]), model.dynamics.change(states, actions) / space.scale
    )
    slopes = np.vstack([slopes, np.zeros(slopes.shape[1])])
    # Discounted a little, since neither that last state nor a set point can be steered.
    decay = np.sqrt(1 - 0.3 / max(model.horizon, 10))
    a, b = decay * (np.eye(count + 1) + slopes[:, : count + 1]), decay * slopes[:, count + 1 :]
    sparse = model.objective.sparse
    stated = (
        0.0 if sparse else _quadratic_cost(offsets, model.rules.judge(states, actions, states)[0])
    )
    from_features = _regress(basis(states.T).T, offsets)
    found = []
    for _ in range(REGULATORS):
        q = np.diag(np.r_[10 ** rng.uniform(-2, 1, count), 0])
        q = stated + q * (1 if sparse else 10 ** rng.uniform(-4, 0))
        r = np.eye(len(commands)) * 10 ** (rng.uniform(-2.5, 1) - (not sparse))
        try:
            p = solve_discrete_are(a, b, q, r)
            gains = -np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a)
        except ValueError:  # which LinAlgError is: no regulator can hold this model
            continue
        # Rounding to a few commands leaves a dead band, which a higher gain narrows.
        found.append((gains @ from_features).ravel() * 10 ** rng.uniform(0, 0.7))
    return found


def _regress(inputs: Floats, targets: Floats) -> Floats:
    gram = inputs @ inputs.T + 1e-3 * np.eye(len(inputs))
    return np.asarray(np.linalg.solve(gram, inputs @ targets.T).T, float)


def _quadratic_cost(offsets: Floats, rewards: Floats) -> Floats:
    """The bowl, of unit curvature, that is most like minus the reward."""
    rows, columns = np.triu_indices(len(offsets))
    form = np.zeros((len(offsets), len(offsets)))
    form[rows, columns] = -_regress(offsets[rows] * offsets[columns], rewards)
    form = (form + form.T) / 2
    curvatures, axes = np.linalg.eigh(form[:-1, :-1])
    bowl = (axes * np.maximum(curvatures, 0)) @ axes.T
    shifted = np.column_stack([np.eye(len(bowl)), np.linalg.pinv(bowl, 0.02) @ form[:-1, -1]])
    cost = shifted.T @ bowl @ shifted / max(curvatures.max(), 1e-20)
    return np.asarray((cost + cost.T) / 2)
