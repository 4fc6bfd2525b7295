import numpy as np
import pytest

from bagpilot.task.command_use import CommandUse
from bagpilot.task.loading import make_task


def use_of(*episodes):
    task = make_task(
        {
            "name": "two_motors",
            "period": 0.01,
            "observation": ["x"],
            "command": {"columns": ["left", "right"], "range": [[-5, 5], [0, 1]]},
        }
    )
    use = CommandUse(task)
    for commands in episodes:
        use.new_episode()
        for command in commands:
            use.add(command)
    return use.summary()


def test_a_sine_travels_four_amplitudes_and_turns_twice_a_cycle():
    sine = np.sin(2 * np.pi * 2 * np.arange(10_000) * 0.01)
    use = use_of(np.c_[3 * sine, np.clip(0.5 + sine, 0, 1)].tolist())
    assert use["left"] == pytest.approx({"travel": 24, "reversals": 4, "at_bound": 0}, rel=0.01)
    assert use["right"] == pytest.approx({"travel": 4, "reversals": 4, "at_bound": 2 / 3}, rel=0.05)


def test_rounding_noise_is_no_reversal_and_a_new_episode_is_no_travel():
    use = use_of([[5, 0.5], [5, 0.501]] * 50, [[-5, 0.5]] * 100)
    assert use["left"] == {"travel": 0, "reversals": 0, "at_bound": 1}
    assert use["right"]["reversals"] == 0
    assert use_of() == {}
