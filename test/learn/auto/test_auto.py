"""The learners that need no settings."""

import numpy as np
import pytest

import bagpilot
from bagpilot import train
from bagpilot.learn.auto import constants
from bagpilot.learn.auto.goal import Goal, Space, _unseen
from bagpilot.learn.auto.selection import Selection
from bagpilot.learn.auto.swing_up.proposer import SWING_UP_STEPS, swing_up
from bagpilot.model import fit_model
from bagpilot.policy.base import PolicyInfo
from bagpilot.task.loading import make_task

SHORT = {"max_steps": 200}


@pytest.fixture(autouse=True)
def _little_tuning(monkeypatch):
    monkeypatch.setattr(constants, "FIRST_DESIGN_STEPS", 40_000)
    monkeypatch.setattr(constants, "TUNING_STEPS", 130_000)


def pendulum_task(learner=None):
    task = bagpilot.load_task("pendulum_textbook", {**SHORT, "mirror": None})
    return make_task({**task.spec.model_dump(exclude_unset=True), "learner": learner})


@pytest.fixture(scope="module")
def pendulum():
    return pendulum_task()


@pytest.fixture(scope="module")
def recorded(pendulum):
    return bagpilot.collect(pendulum, 25, seed=1)


def line(**keys):
    content = {"observation": ["x"], "actions": {"down": -1, "up": 1}, "max_steps": 30, **keys}
    return make_task({"name": "line", "period": 0.1, **content})


def test_is_the_default_balances_and_says_why(pendulum, recorded):
    result = train(pendulum, recorded)
    summary = result.summary()
    assert (summary["algorithm"], summary["verdict"]) == ("auto", "promising")
    best = max(summary["candidates"], key=lambda candidate: candidate["score"])
    assert f"{best['score']:.1f}"[:-1] in summary["why"]
    assert summary["winner"] in [candidate["name"] for candidate in summary["candidates"]]
    assert bagpilot.evaluate(pendulum, result.policy).success_rate == 1


def test_the_same_seed_gives_the_same_policy(pendulum, recorded):
    first, same, other = (train(pendulum, recorded, seed=s).policy for s in (3, 3, 4))
    assert np.array_equal(first.weights, same.weights)
    assert not np.array_equal(first.weights, other.weights)


@pytest.mark.parametrize(
    ("algorithm", "name"),
    [("lspi", "LSPI"), ("fqi", "fitted Q"), ("search", "search"), ("gradient", "policy gradient")],
)
def test_each_learner_balances_alone_without_a_basis(
    pendulum, recorded, algorithm, name, monkeypatch
):
    monkeypatch.setattr(constants, "UPDATES", (8, 8))
    result = train(pendulum, recorded, algorithm)
    assert all(candidate["name"].startswith(name) for candidate in result.details["candidates"])
    assert bagpilot.evaluate(pendulum, result.policy, 3).success_rate == 1


@pytest.mark.parametrize("real", [False, True])
def test_lspi_keeps_the_cart_on_its_rail_with_no_other_setting(real):
    force = {"actions": None, "command.range": [-50, 50]} if real else {}
    task = bagpilot.load_task("cartpole_rail", {"max_steps": 400, **force})
    policy = train(task, bagpilot.collect(task, 50, seed=1), "lspi").policy
    assert policy.kind == ("quadratic" if real else "greedy")
    assert bagpilot.evaluate(task, policy, 2).success_rate == 1


@pytest.mark.parametrize(
    ("algorithm", "passed", "given"),
    [
        ("lspi", "lspi", {"ridge": 0.37, "tolerance": 0.02, "iterations": 13, "scale": True}),
        ("fqi", "fitted_q", {"ridge": 0.37, "tolerance": 0.02, "sweeps": 7}),
    ],
)
def test_settings_hold_in_every_run_without_a_basis(
    recorded, algorithm, passed, given, monkeypatch
):
    from bagpilot.learn.auto import values

    calls, method = [], getattr(values, passed)

    def noting(*arguments, **options):
        calls.append((np.ravel(arguments[-1])[-1], options))
        return method(*arguments, **options)

    monkeypatch.setattr(values, passed, noting)
    monkeypatch.setattr(constants, "RELIABLE", 2)  # so that every stage runs
    monkeypatch.setattr(constants, "SIMULATED_SAMPLES", 600)
    monkeypatch.setattr(constants, "MAX_WEIGHTS", 60)
    result = train(pendulum_task({"algorithm": algorithm, "gamma": 0.83, **given}), recorded)
    assert len(calls) >= len(result.details["candidates"]) >= 4
    assert calls == [(pytest.approx(0.83), given)] * len(calls)


def test_selection_rescues_lspi_where_its_last_iterate_falls():
    plain, selecting = (
        bagpilot.load_task("pendulum_textbook", {**SHORT, "learner.select": s})
        for s in (False, True)
    )
    rescued = 0
    for seed in range(3):
        samples = bagpilot.collect(plain, 15, seed)
        before, after = (train(task, samples).policy for task in (plain, selecting))
        assert after.basis.size == 10
        assert bagpilot.evaluate(plain, after, 3).success_rate == 1
        rescued += bagpilot.evaluate(plain, before, 3).success_rate < 1
    assert rescued


def test_keeps_the_cart_on_its_rail_despite_delay_and_noise():
    hardware = {"max_steps": 400, "world.delay": 0.05, "world.noise.sensor": 0.005}
    task = bagpilot.load_task("cartpole_rail", hardware)
    result = train(task, bagpilot.collect(task, 50, seed=1), "search")
    assert bagpilot.evaluate(task, result.policy, 3).success_rate == 1


def test_a_filtered_wheel_speed_is_a_hidden_state_and_the_balancer_follows_its_set_points():
    task = bagpilot.load_task("balancer")
    result = bagpilot.train(task, bagpilot.collect(task, 65, seed=0))
    assert all(structure.equations.memory.order > 1 for structure in result.model.structures)
    assert result.summary()["verdict"] == "promising"
    assert bagpilot.evaluate(task, result.policy, 2).success_rate == 1


def test_a_reward_for_speed_does_not_make_a_crash_a_success():
    task = bagpilot.load_task("cartpole_rail", {**SHORT, "reward": "1 + 0.02 * speed"})
    result = train(task, bagpilot.collect(task, 50, seed=2), "search")
    assert bagpilot.evaluate(task, result.policy, 3).success_rate == 1


def test_steers_round_a_hazard_that_no_linear_controller_avoids(tmp_path):
    task = make_task(
        {
            "name": "detour",
            "period": 0.25,
            "observation": ["x", "y"],
            "actions": {"east": [1, 0], "west": [-1, 0], "north": [0, 1], "south": [0, -1]},
            "terminated": "hypot(x, y) < 0.4 or hypot(x - 0.8, y) < 0.2",
            "reward": "(1 if x > 0.5 else -1) if terminated else 0",
            "success": "terminated and x > 0.5",
            "max_steps": 60,
        }
    )

    def step(states, actions):
        x, y = (reached := states + 0.1 * task.actions.table[actions]).T
        ended = (np.hypot(x, y) < 0.4) | (np.hypot(x - 0.8, y) < 0.2)
        return reached, ended * np.where(x > 0.5, 1.0, -1.0), ended

    rng = np.random.default_rng(0)
    states, actions = rng.uniform(-1.2, 1.2, (800, 2)), rng.integers(4, size=800)
    states = states[np.hypot(*states.T) > 0.5]
    reached, rewards, ended = step(states, actions := actions[: len(states)])
    result = train(task, bagpilot.Samples(states, actions, rewards, reached, ended))
    policy = bagpilot.load_policy(result.policy.save(tmp_path / "policy.npz"), task)
    states, earned = rng.uniform([-1, -0.3], [-0.6, 0.3], (100, 2)), np.zeros(100)
    for _ in range(60):
        states, rewards, _ = step(states, policy.actions(states))
        earned = np.where(earned, earned, rewards)
    assert (earned == 1).mean() > 0.9


@pytest.mark.parametrize("kind", ["constant", "all ended", "three rows"])
def test_degenerate_samples_give_a_finite_policy(kind, monkeypatch):
    monkeypatch.setattr(constants, "UPDATES", (3, 3))
    monkeypatch.setattr(constants, "MAX_WEIGHTS", 60)
    count = 3 if kind == "three rows" else 60
    x = np.zeros(count) if kind == "constant" else np.linspace(-1, 1, count)
    ended = np.full(count, kind == "all ended")
    samples = bagpilot.Samples(x, np.arange(count) % 2, -1.0 * ended, x, ended)
    assert np.isfinite(train(line(max_steps=5), samples).policy.weights).all()


def test_too_many_observations_are_refused_with_the_remedy():
    task, states = line(observation=[f"x{i}" for i in range(30)]), np.eye(30)
    samples = bagpilot.Samples(states, np.arange(30) % 2, np.ones(30), states, np.zeros(30))
    with pytest.raises(bagpilot.BagpilotError, match=r"at most 24 .*learner\.basis"):
        train(task, samples)


def test_where_every_step_costs_and_none_arrived_it_heads_away_from_the_recording():
    task = bagpilot.load_task("gym_mountain_car")
    samples = bagpilot.collect(task, 5, seed=0)
    assert not samples.terminated.any()
    goal = Goal.of(fit_model(task, samples), np.random.default_rng(0))
    usual, far = goal.distance(np.array([[-0.5, 0.0], [0.3, 0.04]]))
    assert far < usual / 2


@pytest.mark.parametrize("arrival", [0.45, -0.5])
def test_a_lone_arrival_is_the_goal_only_amid_the_recording(arrival):
    states = np.r_[np.random.default_rng(0).normal(-0.5, 0.1, 999), arrival][:, None]
    arrived = np.arange(1000) == 999
    space = Space(np.array([-0.5]), np.array([0.1]), np.array([False]))
    assert _unseen(space, states, arrived - 1.0, arrived) == (arrival > 0)


def test_a_swing_up_that_misses_a_goal_which_ends_the_episode_leaves_it_to_the_others():
    task = bagpilot.load_task("gym_acrobot", {"explore.hold": [0.2, 1.2]})
    samples = bagpilot.collect(task, 80, seed=1)
    info = PolicyInfo.of(task, samples, "auto", False)
    selection = Selection(fit_model(task, samples), info, 0, lambda *_: None)
    swing_up(selection, SWING_UP_STEPS // 10)
    assert selection.best.success < 0.5
    assert not selection.concluded


def test_lspi_balances_where_the_model_keeps_the_angle_in_its_memory():
    """In these samples the last changes of the rates can stand in for gravity."""
    reward = "-(angle**2 + 0.1 * (x**2 + rate**2 + speed**2) + 1e-4 * force**2)"
    real = {"actions": None, "command.range": [-50, 50], "reward": reward, "max_steps": 600}
    task = bagpilot.load_task("cartpole_rail", real)
    policy = bagpilot.train(task, bagpilot.collect(task, 50, seed=7005), "lspi").policy
    assert bagpilot.evaluate(task, policy, 2, seed=0).success_rate == 1


def test_a_second_reading_that_mimics_curvature_does_not_displace_the_first():
    task = bagpilot.load_task("cartpole_rail", {"actions": None, "command.range": [-50, 50]})
    best = fit_model(task, bagpilot.collect(task, 50, seed=8104)).structures[0]
    assert best.equations.memory.order == 1
