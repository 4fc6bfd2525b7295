"""The learners that need no settings, and the verdict on what they learn."""

import numpy as np
import pytest

import bagpilot
from bagpilot.learn.held_out import forecast_error, held_out_value
from bagpilot.model.fitted import FittedModel
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.bases.features import Polynomial
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.task.loading import make_task

SHORT = {"max_steps": 400}


@pytest.fixture(scope="module")
def pendulum():
    return bagpilot.load_task("pendulum_textbook", {**SHORT, "mirror": None, "learner": None})


@pytest.fixture(scope="module")
def recorded(pendulum):
    return bagpilot.collect(pendulum, 25, seed=1)


def line(**keys):
    content = {"observation": ["x"], "actions": {"down": -1, "up": 1}, "max_steps": 30, **keys}
    return make_task({"name": "line", "period": 0.1, **content})


def constant_policy(task, samples, action):
    weights = np.eye(len(task.action_names))[:, [action]]
    return GreedyPolicy(PolicyInfo.of(task, samples, "constant"), Polynomial([0], 0), weights)


def test_is_the_default_balances_and_says_why(pendulum, recorded):
    result = bagpilot.train(pendulum, recorded)
    summary = result.summary()
    assert (summary["algorithm"], summary["verdict"]) == ("auto", "good")
    assert {c["name"].split()[0] for c in summary["candidates"]} >= {"LSPI", "fitted", "search,"}
    assert any(summary["winner"].startswith(c["name"]) for c in summary["candidates"])
    assert bagpilot.evaluate(pendulum, result.policy).success_rate == 1
    again = bagpilot.assess(pendulum, result.policy, recorded).summary()
    assert again == {key: summary[key] for key in again}


def test_the_same_seed_gives_the_same_policy(pendulum, recorded):
    first, same, other = (bagpilot.train(pendulum, recorded, seed=s).policy for s in (3, 3, 4))
    assert np.array_equal(first.weights, same.weights)
    assert not np.array_equal(first.weights, other.weights)


@pytest.mark.parametrize(
    ("algorithm", "name"), [("lspi", "LSPI"), ("fqi", "fitted Q"), ("search", "search")]
)
def test_each_learner_balances_alone_without_a_basis(pendulum, recorded, algorithm, name):
    result = bagpilot.train(pendulum, recorded, algorithm)
    assert all(candidate["name"].startswith(name) for candidate in result.details["candidates"])
    assert bagpilot.evaluate(pendulum, result.policy).success_rate == 1


def test_selection_rescues_lspi_where_its_last_iterate_falls():
    plain, selecting = (
        bagpilot.load_task("pendulum_textbook", {**SHORT, "learner.select": s})
        for s in (False, True)
    )
    rescued = 0
    for seed in range(4):
        samples = bagpilot.collect(plain, 15, seed)
        before, after = (bagpilot.train(task, samples).policy for task in (plain, selecting))
        assert after.basis.size == 10
        assert bagpilot.evaluate(plain, after, 3).success_rate == 1
        rescued += bagpilot.evaluate(plain, before, 3).success_rate < 1
    assert rescued


def test_keeps_the_cart_on_its_rail_despite_delay_and_noise():
    hardware = {"max_steps": 1000, "world.delay": 0.05, "world.noise.sensor": 0.005}
    task = bagpilot.load_task("cartpole_rail", hardware)
    result = bagpilot.train(task, bagpilot.collect(task, 50, seed=1))
    assert result.details["verdict"] == "good"
    assert bagpilot.evaluate(task, result.policy, 3).success_rate == 1


def test_steers_to_a_goal_that_no_linear_controller_reaches(tmp_path):
    task = make_task(
        {
            "name": "unicycle",
            "period": 0.25,
            "observation": {"x": {}, "y": {}, "yaw": {"wrap": True}},
            "actions": {"ahead": [0.5, 0], "left": [0, 1], "right": [0, -1]},
            "terminated": "hypot(x - 1, y - 1) < 0.3",
            "reward": "1 if terminated else 0",
            "success": "terminated",
            "max_steps": 80,
        }
    )

    def step(states, actions):
        (x, y, yaw), (speed, turn) = states.T, 0.25 * task.actions.table[actions].T
        x, y = x + speed * np.cos(yaw), y + speed * np.sin(yaw)
        turned = np.angle(np.exp(1j * (yaw + turn)))
        return np.column_stack([x, y, turned]), np.hypot(x - 1, y - 1) < 0.3

    rng = np.random.default_rng(0)
    states, actions = rng.uniform(-1, 1, (500, 3)) * [2, 2, np.pi], rng.integers(3, size=500)
    reached, ended = step(states, actions)
    result = bagpilot.train(task, bagpilot.Samples(states, actions, ended * 1.0, reached, ended))
    policy = bagpilot.load_policy(result.policy.save(tmp_path / "policy.npz"), task)
    assert result.details["winner"].startswith("policy gradient")
    states, arrived = rng.uniform(-1, 1, (200, 3)) * [2, 2, np.pi], False
    for _ in range(80):
        states, ended = step(states, policy.actions(states))
        arrived |= ended
    assert arrived.mean() > 0.95


def test_a_policy_that_falls_is_poor(pendulum, recorded):
    assessment = bagpilot.assess(pendulum, constant_policy(pendulum, recorded, 1), recorded)
    assert assessment.verdict == "poor"
    assert assessment.evidence.success.high < 0.05
    # It falls as often and as soon as in the world.
    truth = bagpilot.evaluate(pendulum, constant_policy(pendulum, recorded, 1), 200).mean_steps
    assert assessment.evidence.likely.steps.mean() == pytest.approx(truth, rel=0.15)


def test_a_handful_of_samples_gives_unknown_and_asks_for_more(pendulum, recorded):
    summary = bagpilot.train(pendulum, recorded[:10]).summary()
    assert summary["verdict"] == "unknown"
    assert "Record at least" in summary["record_next"][0]


def test_a_missing_rate_is_noticed(pendulum):
    task = bagpilot.load_task(
        "pendulum_textbook",
        {**SHORT, "mirror": None, "observation.rate": None, "world.start.rate": 0},
    )
    samples = bagpilot.collect(task, 100)
    assessment = bagpilot.assess(task, constant_policy(task, samples, 1), samples)
    assert assessment.verdict != "good"


def test_lasting_is_not_enough_where_nothing_can_fail():
    task, rng = line(reward="-abs(x)"), np.random.default_rng(0)
    x, actions = rng.uniform(-1, 1, 300), rng.integers(2, size=300)
    reached = x + 0.1 * (2 * actions - 1)
    samples = bagpilot.Samples(x, actions, -np.abs(reached), reached, 0 * x)
    homing = GreedyPolicy(
        PolicyInfo.of(task, samples, "sign"), Polynomial([0], 1), [[0, 1], [0, -1]]
    )
    assert bagpilot.assess(task, homing, samples).verdict == "good"
    assert bagpilot.assess(task, constant_policy(task, samples, 1), samples).verdict != "good"


def test_held_out_checks_agree_with_an_exact_value():
    # Going up ends the episode with chance 0.3 and pays 1, wherever it is taken.
    task, rng = line(), np.random.default_rng(0)
    x, actions = rng.uniform(-1, 1, 20_000), rng.integers(2, size=20_000)
    ended = (actions == 1) & (rng.random(len(x)) < 0.3)
    samples = bagpilot.Samples(x, actions, actions * 1.0, x / 2, ended)
    model = FittedModel(task, samples, mirror=False, seed=0)
    value = held_out_value(model, constant_policy(task, samples, 1), 0.9)
    exact = 1 / (1 - 0.9 * 0.7)
    assert value.returns.estimate == pytest.approx(exact, rel=0.05)
    assert value.ending.estimate == pytest.approx(0.3 * exact, rel=0.05)
    assert value.returns.low < value.returns.estimate < value.returns.high < 1.2 * exact
    assert forecast_error(model).max() < 1e-4


@pytest.mark.parametrize("kind", ["constant", "all ended", "three rows"])
def test_degenerate_samples_train_and_are_not_called_good(kind):
    count = 3 if kind == "three rows" else 60
    x = np.zeros(count) if kind == "constant" else np.linspace(-1, 1, count)
    ended = np.full(count, kind == "all ended")
    samples = bagpilot.Samples(x, np.arange(count) % 2, -1.0 * ended, x, ended)
    result = bagpilot.train(line(max_steps=5), samples, "search")
    assert np.isfinite(result.policy.weights).all()
    assert result.details["verdict"] != "good"


def test_too_many_observations_are_refused_with_the_remedy():
    task, states = line(observation=[f"x{i}" for i in range(30)]), np.eye(30)
    samples = bagpilot.Samples(states, np.arange(30) % 2, np.ones(30), states, np.zeros(30))
    with pytest.raises(bagpilot.BagpilotError, match=r"at most 24 observations.*learner\.basis"):
        bagpilot.train(task, samples)
    assert bagpilot.assess(task, constant_policy(task, samples, 0), samples).verdict == "unknown"


def test_one_long_episode_of_a_real_pendulum_trains(public_data):
    task = make_task(
        {
            "name": "real",
            "period": 0.005,
            "observation": {"position": {"wrap": True}, "velocity": {}},
            "command": {"columns": ["torque"], "tolerance": 5},
            "actions": {"back": -0.6, "none": 0, "forth": 0.6},
            "reward": "-cos(position)",
            "max_steps": 200,
        }
    )
    samples = bagpilot.load_samples(task, public_data / "csv/dfki_pendulum_energy_shaping.csv")
    result = bagpilot.train(task, samples, "search")
    assert len(samples) > 3900
    assert result.details["verdict"] != "good"  # one second is too short to swing up
