import re
from types import SimpleNamespace

import numpy as np
import pytest
from cart_rig import Pid, cart_task, episodes, logged

import bagpilot
from bagpilot.assess.performance import Trace
from bagpilot.assess.trials import find_trials
from bagpilot.report.evidence_plots import side_by_side
from bagpilot.report.page import write_report
from bagpilot.report.value_plot import draw
from bagpilot.task.expressions import wrap

SHORT = ("--set", "max_steps=200")


def test_train_and_report_give_the_same_verdict_on_one_self_contained_page(cli):
    task = bagpilot.load_task("pendulum_textbook")
    bagpilot.collect(task, 300, bag=cli.folder / "bag")
    trained = cli.json("train", task.name, "bag", "-o", "policy.npz", *SHORT)
    reported = cli.json("report", task.name, "policy.npz", "bag", "-o", "page.html", *SHORT)
    assert trained["algorithm"] == "lspi"
    assert trained["verdict"] == reported["verdict"] == "promising"
    assert trained["estimated_success"] == reported["estimated_success"]
    page = (cli.folder / "page.html").read_text()
    assert "Gain margin" in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}

    before = (cli.folder / "policy.npz").read_bytes()
    refusal = cli.refusal("report", task.name, "policy.npz", "bag", "-o", "policy.npz")
    assert "not a report" in refusal
    assert (cli.folder / "policy.npz").read_bytes() == before

    tried = cli.json("eval", task.name, "policy.npz", "-o", "trials", *SHORT)
    assert tried["robot_seconds"] == 10 * 200 * task.period
    assert set(tried["commands"][task.command_names[0]]) == {"travel", "reversals", "at_bound"}
    short = bagpilot.load_task(task.name, SHORT[1:])
    trials = bagpilot.load_samples(short, cli.folder / "trials")
    assert find_trials(short, bagpilot.load_policy(cli.folder / "policy.npz"), trials).whole == 10


def test_trials_and_a_logged_controller_are_shown_for_a_real_valued_policy_with_memory(tmp_path):
    task = cart_task()
    policy = Pid(task, i=0.3)
    logs = [episodes(task, driver, 5, seed) for seed, driver in enumerate([None, Pid(task, 4, 1)])]
    samples = logged(task, tmp_path, *logs, episodes(task, policy, 5, seed=2))
    assert write_report(task, policy, samples, tmp_path / "page.html").verdict == "good"
    page = (tmp_path / "page.html").read_text()
    headings = ["Trials", "Against the logged controller", "In the models", "The policy"]
    assert re.findall(r"<h2>([^<]*)", page)[:4] == headings
    assert page.count("Overshoot of x") == 2
    assert page.count("Reversals of command") == 3


def test_the_value_plot_shows_each_value_of_a_command():
    task = cart_task(command={"range": [[-5, 5], [0, 1]], "columns": ["push", "brake"]})
    states = np.random.default_rng(0).normal(size=(50, 2))
    samples = bagpilot.Samples(states, states, np.zeros(50), states, np.zeros(50))
    panels = [axes for axes in draw(task, Pid(task), samples).axes if axes.get_title()]
    assert [axes.get_title() for axes in panels] == ["push", "brake"]
    assert [axes.collections[0].get_array().min() for axes in panels] == [-5, 0]


def test_the_value_plot_is_not_squeezed_by_a_recording_that_ran_off():
    task = bagpilot.load_task("pendulum_textbook", {"max_steps": 50})
    samples = bagpilot.collect(task, 300)
    policy = bagpilot.train(task, samples).policy
    assert draw(task, policy, samples).axes[0].get_xlim() == pytest.approx((-1.5, 1.5), abs=0.2)
    states = samples.observations.copy()
    states[::10, 0] = 40
    ran_off = bagpilot.Samples(states, samples.actions, samples.rewards, states, samples.terminated)
    assert 1 < draw(task, policy, ran_off).axes[0].get_xlim()[1] < 3


def test_a_users_text_stays_text_and_dropped_rows_are_shown(tmp_path):
    markup = "<script>$\\x$</script>"
    task = bagpilot.load_task("pendulum_textbook", {"max_steps": 50, "actions": {markup: [5]}})
    few = bagpilot.collect(task, 4)
    samples = bagpilot.Samples(
        *(few.observations, few.actions, few.rewards, few.next_observations, few.terminated),
        dropped={f"a stale {markup}": 17},
        sources=[markup],
    )
    policy = bagpilot.train(task, samples).policy
    policy.weights[:] = np.eye(4)[:, [1]]
    assessment = write_report(task, policy, samples, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert assessment.verdict != "good"
    assert "<script" not in page
    assert re.search(r"a stale &lt;script&gt;.*<td>17</td>", page)


def test_an_angle_that_stands_at_half_a_turn_is_drawn_without_jumps():
    task = bagpilot.load_task("furuta")
    angle = np.r_[np.linspace(0, -3, 30), -np.pi + 0.05 * np.sin(np.arange(70))]
    tracked = np.column_stack([0 * angle, wrap(angle)])
    trace = Trace(tracked, tracked, wrap(tracked - [0, np.pi]), tracked[:, :1])
    comparison = SimpleNamespace(recorded=[trace], predicted=[trace])
    models, trial, target = side_by_side(task, comparison, "trial", "models").axes[1].lines
    np.testing.assert_allclose([models.get_ydata(), trial.get_ydata()], [angle, angle], atol=1e-9)
    np.testing.assert_allclose(target.get_ydata(), -np.pi)
