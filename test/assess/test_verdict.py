import pickle

import numpy as np
import pytest
from cart_rig import LISTED, PERIOD, Pid, cart_task, episodes, logged, write_log

import bagpilot
from bagpilot.assess.performance import Performance, Trace
from bagpilot.model import fit_model
from bagpilot.policy.bases.features import Polynomial
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.task.expressions import wrap

TASK = cart_task()
RANDOM = episodes(TASK, None, 12, steps=40)


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """Judges by the random episodes and further logs, in one model that is fitted once."""
    folder = tmp_path_factory.mktemp("logs")
    model = fit_model(TASK, logged(TASK, folder, RANDOM))
    return lambda policy, *logs: bagpilot.assess(
        TASK, policy, logged(TASK, folder, RANDOM, *filter(None, logs)), model=model
    )


def overheats(step):
    return 1 if step < 45 else -0.5


def test_a_model_gives_at_most_promising_and_five_trials_give_good(judged):
    policy = Pid(TASK)
    trials = episodes(TASK, policy, 5, seed=1)
    verdicts = [judged(policy, trials[:count]) for count in (0, 4, 5)]
    assert [each.verdict for each in verdicts] == ["promising", "promising", "good"]
    assert "1 more whole episode" in verdicts[1].advice[-1]
    assert f"over {int(100 * 0.05 ** (1 / 5))}% of" in verdicts[2].reasons[1]
    assert judged(Pid(TASK, p=-1)).verdict == "poor"


@pytest.mark.parametrize(("failures", "verdict"), [(1, "good"), (2, "unknown"), (3, "poor")])
def test_trials_outweigh_the_model(judged, failures, verdict):
    policy = Pid(TASK)
    trials = episodes(TASK, policy, 10 - failures, 1)
    trials += episodes(TASK, policy, failures, 2, gain=overheats)
    found = judged(policy, trials)
    assert found.verdict == verdict
    assert f"succeeded in {10 - failures} of 10" in found.reasons[0]


def test_lasting_is_no_success_where_nothing_can_fail(tmp_path):
    task = cart_task(track={}, terminated=None, reward="-abs(x)")
    policy = Pid(task, p=-1)
    found = bagpilot.assess(task, policy, logged(task, tmp_path, episodes(task, policy, 5)))
    assert found.verdict == "unknown"
    assert "`track`" in found.advice[0]


def test_a_missing_rate_is_noticed(tmp_path, judged):
    task = cart_task(observation=["x"])
    found = bagpilot.assess(task, Pid(task), logged(task, tmp_path, RANDOM))
    assert found.verdict == "poor"
    assert any("{difference: x}" in advice for advice in found.advice)
    seeing = judged(Pid(TASK, d=0))
    assert seeing.verdict == "poor"
    assert not any("difference" in advice for advice in seeing.advice)


def test_a_limit_on_a_signal_that_is_not_observed_or_not_recorded_is_named(tmp_path):
    task = cart_task(observation=["speed"], signals=["x"], track={"speed": {"within": 0.1}})
    policy, samples = Pid(task, p=2), logged(task, tmp_path, RANDOM)
    found = bagpilot.assess(task, policy, samples)
    assert found.verdict == "unknown"
    assert found.advice[0].startswith("Observe x")
    samples.signals, samples.next_signals = {}, {}
    summary = bagpilot.assess(task, policy, samples).summary()
    assert "cannot tell `terminated`" in " ".join(summary["because"])
    assert not [key for key in summary if key.startswith("estimated")]


def test_a_handful_of_transitions_gives_no_estimate(tmp_path):
    summary = bagpilot.assess(TASK, Pid(TASK), logged(TASK, tmp_path, [RANDOM[0][:12]])).summary()
    assert summary["verdict"] == "unknown"
    assert "estimated_success" not in summary


@pytest.mark.parametrize("gain", [1, 0.4, -1])
def test_recordings_of_different_robots_are_named(tmp_path, gain):
    other = episodes(TASK, None, 12, seed=1, steps=40, gain=lambda _: gain)
    found = bagpilot.assess(TASK, Pid(TASK), logged(TASK, tmp_path, RANDOM, other))
    named = [reason for reason in found.reasons if "log0.csv and " in reason]
    assert (found.verdict, len(named)) == (("promising", 0) if gain == 1 else ("unknown", 1))


def test_a_logged_controller_is_compared_in_its_own_units(tmp_path, judged):
    old, new = Pid(TASK, p=4, d=1.2), Pid(TASK)
    samples = logged(TASK, tmp_path, RANDOM, episodes(TASK, old, 6, seed=1))
    comparison = bagpilot.assess(TASK, new, samples).comparison
    assert comparison.source.endswith("log1.csv")
    for told, policy in ((comparison.measured, old), (comparison.expected, new)):
        runs = np.array(episodes(TASK, policy, 6, seed=1))
        x = runs[:, 1:, 0] * np.sign(runs[:, :1, 0])
        settled = [np.flatnonzero(np.abs(run) > 0.05).max() + 1 for run in x]
        error, settling, overshoot = told.tracking["x"]
        assert error == pytest.approx(np.sqrt(np.square(x).mean()), rel=0.05)
        assert settling == pytest.approx(PERIOD * np.median(settled), rel=0.1)
        assert overshoot == pytest.approx(np.median(-x.min(axis=1)), abs=0.01)
        travel = np.abs(np.diff(runs[:, :-1, 2])).mean() / PERIOD
        assert told.commands["command"]["travel"] == pytest.approx(travel, rel=0.25)
    assert judged(new).comparison is None


def test_a_swing_past_the_far_side_of_the_circle_is_no_overshoot():
    task = cart_task(observation={"x": {"wrap": True}, "v": {}}, track={"x": {"within": 0.1}})
    path = wrap(np.r_[np.linspace(3, 4, 30), np.linspace(4, -0.3, 60), [-0.3] * 9, [0] * 60])
    column = path[:, None]
    found = Performance.of(task, [Trace(column, column, column, 0 * column)])
    assert found.tracking["x"].overshoot == pytest.approx(0.3)


def test_margins_are_those_of_the_true_plant(judged):
    policy = Pid(TASK)
    margins = judged(policy).forecast.margins

    def works(gain):
        runs = episodes(TASK, policy, 9, gain=lambda _: gain)
        return np.mean([np.median(np.abs(run[60:, 0])) < 0.05 for run in runs]) > 0.5

    assert works(1.3 * margins.least_gain)
    assert not works(0.7 * margins.least_gain)
    assert 0.15 < margins.delay < 0.35  # linearised: a phase margin of 1.16 rad at 5.2 rad/s


def test_train_stores_the_verdict_and_assess_brings_it_up_to_date(cli):
    learner = {"algorithm": "lspi", "basis": {"kind": "polynomial", "degree": 2}}
    task = cart_task(**LISTED, learner=learner)
    (cli.folder / "cart.yaml").write_text(task.spec.model_dump_json(exclude_unset=True))
    explored = write_log(cli.folder / "explored.csv", episodes(task, None, 40, steps=40))
    samples = bagpilot.load_samples(task, explored)
    result = bagpilot.train(task, samples)
    assert "assessment" not in vars(result)  # LSPI does not wait for a model
    trained = pickle.loads(pickle.dumps(result.policy))
    saved = bagpilot.load_policy(result.policy.save(cli.folder / "policy.npz"))
    told = [each.info.provenance["verdict"] for each in (trained, saved, result.policy)]
    assert told == [result.summary()["verdict"]] * 3
    policy = GreedyPolicy(trained.info, Polynomial([0, 1], 1), [[0, 9, 5], [1, 0, 0], [0, -9, -5]])
    assert bagpilot.assess(task, policy, samples).verdict == "promising"
    path = policy.save(cli.folder / "policy.npz")

    write_log(cli.folder / "trials.csv", episodes(task, policy, 3, gain=lambda _: -1), "%.4f")
    shown = cli.run("assess", "cart.yaml", path, explored, "trials.csv").stdout
    assert shown.startswith("Verdict: poor\n  - It succeeded in 0 of 3")
    # To leave the trials out does not make a policy better.
    assert "keeps its verdict" in cli.json("assess", "cart.yaml", path, explored)["warnings"][0]
    updated = bagpilot.load_policy(path)
    assert updated.info.provenance["verdict"] == "poor"
    assert np.array_equal(updated.weights, policy.weights)
