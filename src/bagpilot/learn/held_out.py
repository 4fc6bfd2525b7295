"""Checks on held-out episodes: a policy's value by LSTDQ, and the model's error over many steps."""

from dataclasses import dataclass

import numpy as np

from bagpilot.assess.verdict import Interval
from bagpilot.learn.auto import scaled_bases
from bagpilot.learn.linear.fitted_q import value_range
from bagpilot.learn.linear.lstdq import MAX_WEIGHTS, Lstdq
from bagpilot.model.arrays import Array
from bagpilot.model.fitted import FittedModel, draw
from bagpilot.policy.bases.features import Joined
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.samples.transitions import Samples

RESAMPLES = 30
MAX_SAMPLES = 6000
MAX_FEATURES = 300
MIN_EPISODES = 3
FORECAST_STEPS = 10


@dataclass(frozen=True)
class HeldOutValue:
    """LSTDQ's estimates at the recorded starts, with intervals from resampled episodes."""

    gamma: float
    transitions: int
    returns: Interval
    """Discounted."""
    ending: Interval
    """The discounted chance that the episode ends."""
    condition: float


def held_out_value(
    model: FittedModel, policy: GreedyPolicy, gamma: float, seed: int = 0
) -> HeldOutValue | None:
    """Evaluate the policy without the model; None if the episodes are too few, or it too large."""
    rng, recording = np.random.default_rng([seed, 5]), model.recording
    rows = np.flatnonzero(recording.held_out)[:MAX_SAMPLES]
    episodes = [
        rows[recording.pieces[rows] == piece] for piece in np.unique(recording.pieces[rows])
    ]
    if len(episodes) < MIN_EPISODES or policy.basis.size > min(
        MAX_FEATURES, MAX_WEIGHTS // model.actions - 40
    ):
        return None
    # Features that rank actions well need not fit values, so radial ones are added.
    count = int(np.clip(len(rows) / model.actions / 10, 3, 30))
    added = scaled_bases.radial(recording.states[:, rows], count, 1.5, rng)
    basis = Joined([policy.basis, added])
    weights = np.pad(policy.weights, ((0, 0), (0, added.size)))
    starts = draw(recording.starts, 200, rng).T
    features, actions = basis(starts), policy.actions(starts)

    def evaluate(chosen: Array) -> tuple[float, float, float]:
        samples = recording.samples[chosen]
        lstdq = Lstdq(samples, basis, model.actions)
        lstdq.follow(weights)
        system = lstdq.system(gamma, 1e-3 * len(chosen) ** 0.5, scale=True)
        # The same matrix, with a reward of 1 for an ending.
        ended: Samples = samples[samples.terminated]
        endings = np.zeros(lstdq.shape)
        np.add.at(endings, ended.actions, basis(ended.observations))
        solutions = (system.solve(), system._replace(vector=endings.ravel()).solve())
        value, ending = (
            (features * w.reshape(lstdq.shape)[actions]).sum(axis=1).mean() for w in solutions
        )
        return value, ending, system.condition() if chosen is rows else 0.0

    value, ending, condition = evaluate(rows)
    picks = rng.integers(len(episodes), size=(RESAMPLES, len(episodes)))
    again = np.array([evaluate(np.concatenate([episodes[i] for i in pick])) for pick in picks])
    low, high = np.quantile(again, [0.05, 0.95], axis=0)
    returns, chance = (
        Interval(*np.clip([x, min(low[i], x), max(high[i], x)], *possible))
        for i, (x, possible) in enumerate(
            [(value, value_range(recording.samples, gamma)), (ending, (0, 1))]
        )
    )
    return HeldOutValue(gamma, len(rows), returns, chance, condition)


def forecast_error(model: FittedModel) -> Array:
    """(steps ahead, observations): the error of replaying held-out actions in the model.

    Errors are root mean squares in standard deviations of the data. The model's weights are those
    fitted without these episodes.
    """
    recording, space, dynamics = model.recording, model.space, model.dynamics
    rows = np.flatnonzero(recording.held_out)[:MAX_SAMPLES]
    history, states = dynamics.controls.history(recording), recording.states[:, rows]
    errors: list[Array] = []
    while len(rows) > 2 and len(errors) < FORECAST_STEPS:
        inputs = dynamics.controls.inputs(states, recording.actions[rows], history[:, rows])
        states = space.constrain(states + dynamics.checked_weights @ dynamics.features(inputs))
        miss = space.difference(states, recording.reached[:, rows]) / space.scale
        errors.append(np.sqrt(np.square(miss).mean(axis=1)))
        goes_on = np.r_[recording.steps[1:], 0][rows] > 0
        rows, states = rows[goes_on] + 1, states[:, goes_on]
    return np.array(errors).reshape(-1, len(states))
