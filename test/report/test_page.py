import re

import numpy as np

import bagpilot
from bagpilot.report.page import write_report

SHORT = ("--set", "max_steps=300")


def test_train_and_report_give_the_same_verdict_on_one_self_contained_page(cli):
    task = bagpilot.load_task("pendulum_textbook")
    bagpilot.collect(task, 300, bag=cli.folder / "bag")
    trained = cli.json("train", task.name, "bag", "-o", "policy.npz", *SHORT)
    reported = cli.json("report", task.name, "policy.npz", "bag", "-o", "page.html", *SHORT)
    assert trained["algorithm"] == "lspi"
    assert trained["verdict"] == reported["verdict"] == "good"
    assert trained["estimated_success"] == reported["estimated_success"]

    page = (cli.folder / "page.html").read_text()
    assert re.findall(r"<h2>([^<]*)", page) == [
        "Coverage",
        "What was dropped",
        "Convergence and conditioning",
        "Value and policy",
        "The model's error",
        "Estimated return and success",
        "Verdict: ",
    ]
    assert "From LSTDQ on" in page
    links = re.findall(r'(?:src|href)="(.{5})', page)
    assert len(links) == 7
    assert set(links) == {"data:", "#verd"}

    before = (cli.folder / "policy.npz").read_bytes()
    assert "not a report" in cli.refusal(
        "report", task.name, "policy.npz", "bag", "-o", "policy.npz"
    )
    assert (cli.folder / "policy.npz").read_bytes() == before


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
