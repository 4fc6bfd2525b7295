from collections import Counter

import numpy as np
import pytest
from cart_rig import LISTED, Pid, cart_task, episode, episodes, logged
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import bagpilot
from bagpilot.assess.trials import find_trials, untried_set_points
from bagpilot.policy.base import Policy

REAL = cart_task()
TASKS = {
    "real": REAL,
    "listed": cart_task(**LISTED),
    "slewed": cart_task(command={"range": [-5, 5], "slew": 40}),
    "listed and slewed": cart_task(**LISTED, command={"slew": 30}),
    "derived": cart_task(observation={"x": {}, "rate": {"difference": "x"}}),
}


def outcomes(task, policy, samples):
    return dict(Counter(trial.outcome for trial in find_trials(task, policy, samples).each))


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("digits", ["%.17g", "%.6g", "%.3f"])
@pytest.mark.parametrize("integral", [0, 0.3])
def test_a_rounded_log_shows_the_policy_that_drove_and_no_other(tmp_path, name, digits, integral):
    task = TASKS[name]
    policy = Pid(task, i=integral)
    runs = episodes(task, None, 10, steps=20) + episodes(task, policy, 5, seed=1)
    samples = logged(task, tmp_path, runs, digits=digits)
    assert outcomes(task, policy, samples) == {"succeeded": 5}
    assert not find_trials(task, Pid(task, p=7, i=integral), samples).whole


def test_a_policy_that_only_has_agents_is_replayed_too(tmp_path):
    pid = Pid(REAL, i=0.3)
    policy = type("Opaque", (Policy,), dict.fromkeys(Policy.__abstractmethods__))()
    policy.info, policy.start = pid.info, pid.start
    samples = logged(REAL, tmp_path, episodes(REAL, None, 2), episodes(REAL, pid, 2, seed=1))
    assert outcomes(REAL, policy, samples) == {"succeeded": 2}


@settings(max_examples=12, phases=[Phase.generate])
@given(st.integers(0, 1000), st.integers(4, 12), st.sampled_from([0.4, 0.7, 1.0]))
def test_exploring_episodes_that_match_by_chance_are_no_trials(
    tmp_path_factory, seed, steps, epsilon
):
    task, rng = cart_task(**LISTED, max_steps=steps), np.random.default_rng(seed)
    policy = Pid(task)

    def sometimes(_):
        return int(rng.integers(3)) if rng.random() < epsilon else None

    runs = episodes(task, policy, 100, seed, instead=sometimes)
    assert outcomes(task, policy, logged(task, tmp_path_factory.mktemp("log"), runs)) == {}


def test_quick_failures_count_though_they_follow_exploring_episodes(tmp_path):
    task = cart_task(**LISTED, terminated="abs(x) > 1.1")
    policy, rng = Pid(task), np.random.default_rng(0)
    runs = episodes(task, policy, 10, instead=lambda _: 0 if rng.random() < 0.1 else None)
    runs += episodes(task, policy, 3, seed=1, gain=lambda _: -5) + episodes(task, policy, 5, seed=2)
    assert outcomes(task, policy, logged(task, tmp_path, runs)) == {"failed": 3, "succeeded": 5}


def test_gaps_held_stops_and_idle_ends_do_not_hide_a_trial(tmp_path):
    policy = Pid(REAL, i=0.3)
    runs = episodes(REAL, policy, 5, instead=lambda step: [0] if step == 7 else None)
    runs = [np.vstack([run[:1] * [1, 1, 0]] * 9 + [run] + [run[-1:]] * 4) for run in runs]
    samples = logged(REAL, tmp_path, runs)
    assert outcomes(REAL, policy, samples) == {"succeeded": 5}
    assert outcomes(REAL, policy, samples[~np.isin(samples.steps, [20, 21, 22, 60])]) == {
        "succeeded": 5
    }
    assert "succeeded" not in outcomes(REAL, policy, samples[samples.steps % 40 < 25])


def test_a_failure_that_a_limit_or_a_person_cut_short_does_not_vanish(tmp_path):
    task = cart_task(limits={"x": [-1.5, 1.5]})
    policy = Pid(task)
    good, astray = episodes(task, policy, 5), episodes(task, policy, 3, 1, gain=lambda _: -1)
    at_limit = [run[: np.argmax(np.abs(run[:, 0]) > 1.5)] for run in astray]
    samples = logged(task, tmp_path, good, *([run] for run in at_limit))
    assert outcomes(task, policy, samples) == {"succeeded": 5, "failed": 3}

    # Without the limit, the cause is unknown; but the last state is like no successful trial's.
    samples = logged(REAL, tmp_path, good + at_limit[:1])
    assert outcomes(REAL, policy, samples) == {"succeeded": 5, "stopped": 1}

    rescued = episodes(REAL, policy, 2, 2, instead=lambda step: [1] if 40 < step < 45 else None)
    samples = logged(REAL, tmp_path, good[:2] + rescued + good[2:])
    assert outcomes(REAL, policy, samples) == {"succeeded": 5, "stopped": 2}


@pytest.mark.parametrize(
    ("success", "rounded", "unwritten"),
    [(None, "failed", "failed"), ("terminated", "succeeded", "stopped")],
)
def test_an_ending_counts_though_the_log_rounds_it_away_or_stops_just_before(
    tmp_path, success, rounded, unwritten
):
    policy = Pid(REAL)
    run = episodes(REAL, policy, 1, 1, gain=lambda _: -1)[0].round(3)
    run = run[: np.argmax(np.abs(run[:, 0]) > 1.5) + 1]
    task = cart_task(terminated=f"abs(x) > {abs(run[-1, 0])}", success=success)
    assert outcomes(task, policy, logged(task, tmp_path, [run], digits="%.3f")) == {rounded: 1}
    assert outcomes(task, policy, logged(task, tmp_path, [run[:-1]])) == {unwritten: 1}


def test_a_time_limit_or_the_end_of_a_recording_counts_neither_way(tmp_path):
    policy = Pid(REAL)
    good, brief = episodes(REAL, policy, 5), episodes(REAL, policy, 6, 1, steps=30)
    assert outcomes(REAL, policy, logged(REAL, tmp_path, brief)) == {"unfinished": 6}
    samples = logged(REAL, tmp_path, good + brief[:1])
    assert outcomes(REAL, policy, samples) == {"succeeded": 5, "unfinished": 1}


@pytest.mark.parametrize(("breaks", "outcome"), [(10**6, "unfinished"), (50, "stopped")])
def test_a_lone_run_that_is_interrupted_counts_against_it_only_if_it_was_going_astray(
    tmp_path, breaks, outcome
):
    task, rng = cart_task(max_steps=1000, terminated="abs(x) > 1e6"), np.random.default_rng(0)
    run = episode(task, Pid(task), rng, steps=150, gain=lambda step: 1 if step < breaks else -1)
    assert outcomes(task, Pid(task), logged(task, tmp_path, [run])) == {outcome: 1}


@pytest.mark.parametrize(("breaks", "outcome"), [(10**6, "succeeded"), (200, "failed")])
def test_a_run_past_max_steps_is_one_trial_and_a_late_failure_counts(tmp_path, breaks, outcome):
    policy, rng = Pid(REAL), np.random.default_rng(0)
    run = episode(REAL, policy, rng, steps=700, gain=lambda step: 1 if step < breaks else -1)
    assert outcomes(REAL, policy, logged(REAL, tmp_path, [run])) == {outcome: 1}


def test_readings_of_other_moments_are_allowed_for_only_where_they_were_joined_by_time(tmp_path):
    policy, rng = Pid(REAL, i=0.3), np.random.default_rng(0)
    runs = episodes(REAL, policy, 5)
    for run in runs:  # the recorder heard a newer reading, now and then
        run[:-1, :2] += 0.2 * np.diff(run[:, :2], axis=0) * (rng.random((len(run) - 1, 1)) < 0.3)
    samples = logged(REAL, tmp_path, runs)
    assert not find_trials(REAL, policy, samples).whole
    samples.joined = samples.sources
    assert outcomes(REAL, policy, samples) == {"succeeded": 5}
    assert not find_trials(REAL, Pid(REAL, p=4, d=6), samples).whole


def test_collect_without_exploring_gives_the_episodes_that_eval_judges():
    task = bagpilot.load_task("pendulum_textbook", {"max_steps": 60, "explore.max_steps": 9})
    policy = bagpilot.train(task, bagpilot.collect(task, 30)).policy
    truth = bagpilot.evaluate(task, policy, 12, seed=3)
    trials = find_trials(task, policy, bagpilot.collect(task, 12, 3, policy=policy, epsilon=0))
    assert [(t.steps, t.outcome == "succeeded") for t in trials.each] == [
        *zip(truth.steps, truth.successes, strict=True)
    ]


def test_a_set_point_that_the_trials_never_moved_is_named(tmp_path):
    task = cart_task(signals={"goal": {"set_point": [-1, 1]}})
    samples = logged(REAL, tmp_path, episodes(REAL, Pid(REAL), 2))
    samples.signals = {"goal": np.zeros(len(samples))}
    trials = find_trials(task, Pid(task), samples)
    assert untried_set_points(task, samples, trials) == ["Its trials tried goal only from 0 to 0."]


@pytest.mark.parametrize("columns", [(0, 1), (0, 2), (1, 2)])
def test_the_rounding_of_a_set_point_may_add_up_in_an_integral(columns):
    class Integral(Pid):
        def step(self, memory, observations, applied):
            memory = memory + observations[:, columns[:1]] - observations[:, columns[1:]]
            return memory, memory

    task = cart_task(observation=["x", "speed", "goal"], max_steps=400)
    seen = np.random.default_rng(0).normal(0.123449, 0.02, (401, 3))
    seen[:, columns[1]] = 0.123449
    sent = np.cumsum(seen[:-1, columns[0]] - seen[:-1, columns[1]])[:, None].round(4)
    seen, zeros = seen.round(4), np.zeros(400)
    samples = bagpilot.Samples(seen[:-1], sent, zeros, seen[1:], zeros)
    assert find_trials(task, Integral(task, i=1), samples).whole == 1
