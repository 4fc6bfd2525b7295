import pytest

import bagpilot
from bagpilot.errors import BagpilotError


def test_it_opens_the_lock_far_more_often_than_chance():
    def openings(explorer):
        task = bagpilot.load_task("four_rooms_grid", {"explore": explorer})
        return bagpilot.collect(task, 100).terminated.sum()

    assert openings("least_visited") > max(20, 3 * openings("random"))


def test_it_bumps_into_no_wall_twice():
    task = bagpilot.load_task("four_rooms_grid")
    samples = bagpilot.collect(task, 10)
    bumps = samples[samples.rewards == -2]
    walls = bumps.observations[:, :2] + 0.5 * task.actions.table[bumps.actions]
    assert len(set(zip(bumps.episodes, *walls.T, strict=True))) == len(bumps) > 100


def test_it_needs_compass_moves():
    task = bagpilot.load_task("pendulum_textbook", {"explore": "least_visited"})
    with pytest.raises(BagpilotError, match="behaviour: compass"):
        bagpilot.collect(task, 1)
