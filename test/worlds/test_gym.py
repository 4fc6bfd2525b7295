"""Gymnasium both ways, and the export for d3rlpy."""

import warnings

import numpy as np
import pytest

import bagpilot
from bagpilot.task.loading import built_in_tasks, make_task

gymnasium = pytest.importorskip("gymnasium")
from gymnasium.utils.env_checker import check_env  # noqa: E402

import bagpilot.gym  # noqa: E402

WITH_WORLDS = [name for name in built_in_tasks() if bagpilot.load_task(name).spec.world]


@pytest.mark.parametrize("name", WITH_WORLDS)
def test_every_task_with_a_world_passes_gymnasiums_checker(name):
    with gymnasium.make(f"bagpilot/{name}-v0") as environment, warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        warnings.filterwarnings("ignore", ".*symmetric and normalized")  # commands keep their units
        # Gymnasium's own environments are drawn by pygame, which we do not need.
        check_env(environment.unwrapped, skip_render_check=name.startswith("gym_"))


def test_an_environment_tells_a_time_limit_from_a_fall():
    with gymnasium.make(
        "bagpilot.gym:bagpilot/pendulum_textbook-v0", overrides={"max_steps": 2}
    ) as short:
        short.reset(seed=0)
        short.step(1)
        assert short.step(1)[1:] == (0, False, True, {"is_success": True})
    with gymnasium.make("bagpilot/pendulum_textbook-v0") as long:
        long.reset(seed=0)
        while not (last := long.step(2))[2]:
            pass
        assert last[1:] == (-1, True, False, {"is_success": False})


def test_a_task_file_can_be_registered(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("extends: pendulum_textbook\nactions: {hard: 99}")
    with gymnasium.make(bagpilot.gym.register(path)) as environment:
        assert environment.action_space.n == 4


def test_recorded_steps_are_gymnasiums_own():
    samples = bagpilot.collect(bagpilot.load_task("gym_cartpole"), 3)
    own = gymnasium.make("CartPole-v1").unwrapped
    for row in range(len(samples)):
        own.reset()
        own.state = samples.observations[row]
        reached, reward, ended, *_ = own.step(int(samples.actions[row]))
        assert np.allclose(reached, samples.next_observations[row], atol=1e-5)
        assert (reward, ended) == (samples.rewards[row], samples.terminated[row])


def test_start_gives_the_options_of_reset_and_the_task_the_time_limit():
    task = bagpilot.load_task("gym_mountain_car", {"max_steps": 210, "explore.start.high": -1.1})
    samples = bagpilot.collect(task, 1)
    assert -1.2 <= samples.observations[0, 0] <= -1.1
    assert (len(samples), samples.truncated[-1]) == (210, True)


def test_cartpole_is_learned_without_being_told_its_rules():
    task = bagpilot.load_task("gym_cartpole")
    result = bagpilot.train(task, bagpilot.collect(task, 20, seed=1))
    assert bagpilot.evaluate(task, result.policy, 5).mean_return == 500
    assert result.assessment.verdict == "promising"


def test_a_continuous_action_space_takes_the_commands_as_they_are():
    task = make_task(
        {
            "name": "swing",
            "period": 0.05,
            "observation": ["cos_", "sin_", "rate"],
            "actions": {"back": -2, "forth": 2},
            "max_steps": 20,
            "world": {"kind": "gym", "id": "Pendulum-v1"},
        }
    )
    samples = bagpilot.collect(task, 1)
    (_, sine, rate), torque = samples.observations[0], task.actions.table[samples.actions[0], 0]
    assert samples.next_observations[0, 2] == pytest.approx(
        rate + 0.05 * (15 * sine + 3 * torque), abs=1e-5
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"world.id": "CartPol-v1"}, "cannot make CartPol-v1"),
        ({"world.id": "os:CartPole-v1"}, r"world\.id"),
        ({"world.id": "FrozenLake-v1"}, "a vector of 4"),
        ({"observation": ["x"]}, "name each of its values"),
        ({"actions.far": 2}, "'far' is not in Discrete"),
        ({"world.arguments": {"wheels": 3}}, "wheels"),
    ],
)
def test_a_task_that_does_not_fit_its_environment_is_refused(overrides, message):
    with pytest.raises(bagpilot.BagpilotError, match=message):
        bagpilot.collect(bagpilot.load_task("gym_cartpole", overrides), 1)


def test_the_export_gives_d3rlpy_the_same_transitions():
    task = bagpilot.load_task("pendulum_textbook", {"max_steps": 8})
    whole = bagpilot.collect(task, 20)
    samples = whole[np.arange(len(whole)) % 17 != 5]  # with gaps
    arrays = samples.to_d3rlpy()
    rows = np.flatnonzero(arrays["timeouts"] == 0)  # d3rlpy takes a time-out's row as a state only
    ended = arrays["terminals"][rows] == 1
    assert 0 < ended.sum() < 20
    assert np.array_equal(ended, samples.terminated)
    assert np.array_equal(arrays["actions"][rows, 0], samples.actions)
    assert np.array_equal(arrays["rewards"][rows, 0], samples.rewards)
    assert np.allclose(arrays["observations"][rows], samples.observations)
    assert np.allclose(arrays["observations"][rows[~ended] + 1], samples.next_observations[~ended])
