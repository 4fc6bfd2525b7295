"""Gentle exploration, on plants whose equations are here."""

import numpy as np
import pytest

import bagpilot
from bagpilot.policy.agents import start_agent
from bagpilot.policy.explorers.safety_filter import bounds_of
from bagpilot.task.episode import Episode
from bagpilot.task.loading import make_task


def cart_task(**more):
    content = {"name": "t", "period": 0.02, "observation": ["x"], "command": {"range": [-4, 4]}}
    return make_task({**content, "max_steps": 600, "terminated": "abs(x) > 1", **more})


def drive(task, seed, gain=5.0, start=0.0):
    """A cart without friction, whose commands come two periods late."""
    episode, agent = Episode(task), start_agent(task, None, 0, seed, 0)
    x, speed, queue, steps = start, 0.0, [0.0, 0.0], []
    step = episode.reset({"x": x})
    while not step.last:
        agent.see(step.values)
        episode.begin(agent.act(step.observation))
        queue.append(episode.command[0])
        speed += gain * queue.pop(0) * task.period
        x += speed * task.period
        steps.append(step := episode.tick({"x": round(x, 3)}, task.period))
        agent.applied(step.command)
    return steps, np.array([step.command[0] for step in steps])


@pytest.mark.parametrize(
    ("seed", "gain", "start"), [(0, 5, 0), (1, -5, 0), (2, 1, 0.7), (3, 15, 0)]
)
def test_it_begins_small_grows_and_turns_back_where_random_commands_fail(seed, gain, start):
    assert drive(cart_task(), seed, gain, start)[0][-1].terminated
    steps, commands = drive(cart_task(explore="gentle"), seed, gain, start)
    assert steps[-1].truncated and np.ptp([step.values["x"] for step in steps]) > 0.5
    assert np.abs(commands[:3]).max() < 0.8 and np.abs(commands).max() > 3.5


def test_a_tank_that_drains_at_rest_is_brought_back_to_where_its_set_points_lie():
    observation = {"x": {}, "goal": {"set_point": [0.45, 0.55]}}
    track = {"x": {"to": "goal", "within": 0.01}}
    task = cart_task(
        observation=observation, track=track, command={"range": [0, 1]}, explore="gentle"
    )
    episode, agent, levels = Episode(task), start_agent(task, None, 0, 0, 0), [0.5]
    step = episode.reset({"x": 0.5, "goal": 0.5})
    while not step.last:
        agent.see(step.values)
        episode.begin(agent.act(step.observation))
        levels.append(levels[-1] + 0.1 * (episode.command[0] - levels[-1]))
        step = episode.tick({"x": levels[-1], "goal": 0.5}, task.period)
        agent.applied(step.command)
    assert step.truncated and np.median(levels) == pytest.approx(0.5, abs=0.1)


def test_with_a_baseline_it_dithers_around_that():
    task = cart_task(signals={"v": {"difference": "x"}}, baseline="-3 * x - v")
    steps, commands = drive(task, 0)
    dither = commands[1:] - [-3 * step.values["x"] - step.values["v"] for step in steps[:-1]]
    assert steps[-1].truncated and 0.8 < np.abs(dither).max() <= 1 + 1e-9


def test_bounds_are_limits_and_failures_but_no_goal():
    task = cart_task(terminated="x > 2 or x < -3", success="x > 2", limits={"x": [-9, 5]})
    assert bounds_of(task, {"x": 0.5})["x"] == pytest.approx((-3, 5), rel=0.015)


@pytest.mark.parametrize(
    ("keys", "cause"), [({"home": "-x"}, "'ready' too"), ({"baseline": [1, 2]}, "one expression")]
)
def test_a_wrong_control_law_is_named(keys, cause):
    with pytest.raises(bagpilot.BagpilotError, match=cause):
        cart_task(**keys)
