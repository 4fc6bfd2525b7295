"""Reasons not to believe a fitted model, each with what to record or change."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bagpilot.model.arrays import Array
from bagpilot.model.fitted import FittedModel, draw
from bagpilot.model.rollouts import Rollouts
from bagpilot.model.state_sets import LevelSet

SAMPLES_PER_ACTION = 5
MAX_EXCESS = 4.0
MAX_OUTSIDE = 0.3


class Check(NamedTuple):
    """`voids` is the verdict that cannot stand: good, poor, all, or none for a mere remark.

    "close" voids all but a `good` that the harsh models confirm as well as the likely ones.
    """

    voids: str
    reason: str
    advice: str


def checks_of(model: FittedModel, rollouts: Rollouts) -> list[Check]:
    """Of the data, of the model, of the rules, and of where the policy goes in `rollouts`."""
    return [*_of_data(model), *_of_model(model), *_of_rules(model), *_of_rollouts(model, rollouts)]


def _of_data(model: FittedModel) -> Iterator[Check]:
    recording = model.recording
    needed = model.fewest_transitions
    if recording.recorded < needed:
        too_few = recording.recorded < 0.55 * needed
        yield Check(
            "all" if too_few else "close",
            f"{recording.recorded} transitions are {'too ' * too_few}few to check a model on.",
            f"Record at least {5 * needed} transitions of random actions.",
        )
    elif recording.episodes < 3 and recording.recorded < 500:
        yield Check(
            "close",
            "One or two short episodes hardly show where episodes start.",
            "Record ten episodes or more.",
        )
    counts = recording.samples.action_counts(model.task)
    if rare := [name for name, count in counts.items() if count < SAMPLES_PER_ACTION]:
        yield Check(
            "close" if min(counts.values()) else "all",
            f"Action {', '.join(rare)} was taken fewer than {SAMPLES_PER_ACTION} times.",
            f"Record episodes that take {', '.join(rare)} as often as the other actions.",
        )
    names, still = np.array(model.task.observation_names), np.ptp(recording.states, axis=1) == 0
    if still.any() and recording.episodes < 5:
        yield Check(
            "good",
            f"{', '.join(names[still])} had only one value in the recording.",
            f"Record several episodes with different {', '.join(names[still])}.",
        )
    if (predictability := model.dynamics.action_predictability) > 0.8:
        yield Check(
            "good",
            f"The state explains {predictability:.0%} of the recorded commands, so the data hardly "
            "shows what other commands would have done.",
            "Record with random actions, or with a controller and --epsilon 0.3 or more.",
        )


def _of_model(model: FittedModel) -> Iterator[Check]:
    dynamics, names = model.dynamics, np.array(model.task.observation_names)
    if np.isfinite(dynamics.held_out_excess) and dynamics.held_out_excess > MAX_EXCESS:
        yield Check(
            "good",
            f"The model errs {dynamics.held_out_excess:.1f} times as much on held-out episodes as "
            "on those it was fitted to.",
            "Record twice as many episodes of random actions.",
        )
    if hidden := ", ".join(names[(dynamics.persistence > 0.6) & (dynamics.held_out_error > 0.2)]):
        yield Check(
            "all",
            f"The model's errors in {hidden} persist from step to step, so something that "
            "matters is not observed.",
            f"Observe what drives {hidden} too: a rate (`difference:`), a load or a current.",
        )


def _of_rules(model: FittedModel) -> Iterator[Check]:
    rules, objective, recording = model.rules, model.objective, model.recording
    state_them = "or state `reward` and `terminated` in terms of the observations."
    if objective.blind:
        yield Check(
            "all",
            "No recorded reward or ending tells one state from another."
            + " Every step costs, so the policy heads away from the recorded states."
            * objective.goal_unseen,
            f"Record episodes that reach the goal or fail, {state_them}",
        )
    if rules.learned_reward and rules.learned_reward.error > 0.5:
        yield Check(
            "all",
            "The reward cannot be told from the observations.",
            "Observe the signals that the reward depends on.",
        )
    if ending := rules.learned_ending:
        ended = recording.terminated
        found = ending(recording.reached)
        if (found & ended).sum() < ended.sum() / 2 or found.sum() > 3 * ended.sum() + 20:
            yield Check(
                "all",
                "Where an episode ends cannot be told from the observations.",
                "Observe the signals that end an episode. Mark a time limit as truncated.",
            )
        if (
            objective.goal_ends
            and isinstance(ending, LevelSet)
            and ended.sum() < max(3, len(ending.rows) - len(model.space.circles))
        ):
            yield Check(
                "good",
                f"The goal is known from only {ended.sum()} arrival(s).",
                f"Record more episodes that reach the goal, {state_them}",
            )
    if model.task.outcome.success and not rules.states_success:
        yield Check(
            "good",
            "`success` reads signals that are not observed, so a model cannot tell it.",
            "Observe the signals that `success` reads, or try the policy in a simulator.",
        )
    if objective.goal_ends and not model.task.outcome.success:
        yield Check(
            "none",
            "An ending that pays was counted as a success.",
            "Add `success: terminated` to the task, so that `eval` counts the same way.",
        )


def _of_rollouts(model: FittedModel, rollouts: Rollouts) -> Iterator[Check]:
    beyond = _beyond_the_recording(model, rollouts.visited)
    if (
        outside := max(
            rollouts.outside.mean(), beyond[model.space.circular].mean(axis=1).max(initial=0)
        )
    ) > MAX_OUTSIDE:
        name = model.task.observation_names[beyond.mean(axis=1).argmax()]
        yield Check(
            "good",
            f"The policy spends {outside:.0%} of its time where nothing was recorded.",
            f"Record episodes in which {name} goes further: with this policy, and --epsilon 0.3.",
        )
    if model.horizon < model.task.max_steps:
        yield Check(
            "poor" if model.objective.has_goal or model.rules.states_success else "none",
            f"Only the first {model.horizon} steps of each episode were imagined.",
            "Watch one whole episode before leaving the robot alone.",
        )


def _beyond_the_recording(model: FittedModel, states: Array) -> Array:
    """For each observation of each state. An angle has no ends: it must lie near a recorded one."""
    beyond: Array = (states < model.outside.low) | (states > model.outside.high)
    for row in np.flatnonzero(model.space.circular):
        recorded = draw(model.recording.reached, 3000, np.random.default_rng(0))[row]
        sectors, seen = (np.rint(angles * 6 / np.pi) % 12 for angles in (states[row], recorded))
        beyond[row] = ~np.isin(sectors, seen)
    return beyond
