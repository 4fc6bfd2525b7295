import math

import pytest

import bagpilot
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.report import tracks
from bagpilot.report.figures import png, task_figures


@pytest.fixture(scope="module")
def learned():
    samples = bagpilot.collect(task := bagpilot.load_task("bicycle_textbook"), seed=0)
    near = bagpilot.load_task("bicycle_textbook", ["signals.goal_x=100"])
    return near, bagpilot.train(task, samples).policy, samples


def test_each_iteration_has_the_track_of_its_own_policy(learned):
    task, policy, _ = learned
    found = tracks.iteration_tracks(task, policy)
    assert list(found) == list(range(1, len(policy.iterates) + 1))
    last = found[len(found)]
    assert last.outcome == "succeeds"
    assert math.dist(last.points[-1, 1:], (100, 0)) < 11.2  # the rear tyre, as the front arrives
    for number, track in found.items():
        own = GreedyPolicy(policy.info, policy.basis, policy.iterates[number - 1])
        if track.outcome == "goes on":
            assert track.steps == round(1.1 * last.steps)
        else:
            ride = bagpilot.evaluate(task, own, 1)
            assert (ride.steps, ride.successes) == ([track.steps], [track.outcome == "succeeds"])


def test_of_many_iterations_an_even_choice_is_ridden(learned):
    _, policy, _ = learned
    task = bagpilot.load_task("bicycle_textbook", ["max_steps=5"])
    many = GreedyPolicy(policy.info, policy.basis, policy.weights, [policy.weights] * 151)
    assert list(tracks.iteration_tracks(task, many)) == list(range(1, 152, 10))


def test_the_picture_names_each_track_and_the_goal(learned):
    figure = task_figures(*learned)["tracks"]
    whole = figure.axes[1]
    assert len(whole.get_legend().get_texts()) == len(learned[1].iterates)
    assert tuple(whole.patches[0].center) == (100, 0)
    assert png(figure).startswith(b"\x89PNG")


def test_a_world_without_odometry_has_no_tracks():
    task = bagpilot.load_task("pendulum_textbook")
    samples = bagpilot.collect(task, 20)
    assert tracks.draw(task, bagpilot.train(task, samples, "lspi").policy, samples) is None
