import numpy as np
import pytest
from buildings import TWO_ROOMS, free_cells
from floor_plans import make_plan
from office import adjusted_rand_index

from bagpilot.learn.hierarchy.rooms import find_rooms


def rooms_at(points, size, boxes=()):
    regions, centres, _ = find_rooms(np.pad(free_cells(size, boxes), 2))
    return [regions[int(10 * y) + 1, int(10 * x) + 1] for x, y in points], len(centres)


def test_a_hall_with_pillars_and_tables_is_one_room():
    pillars = [(x, y, x + 0.4, y + 0.4) for x in range(2, 14, 2) for y in (2, 4)]
    assert rooms_at([], (15, 9), [*pillars, (3, 6, 5, 7), (6, 6, 8, 7), (9, 8.2, 11, 9)])[1] == 1


def test_no_room_reaches_through_a_wall():
    (west, by_the_wall, behind_it, east), count = rooms_at(
        [(1, 2), (3.95, 2), (4.15, 2), (7, 2)], **TWO_ROOMS
    )
    assert (count, by_the_wall, behind_it) == (2, west, east)
    assert west != east


def test_a_corridor_with_a_crossing_and_a_cabinet_is_one_region_and_the_hall_another():
    blocks = [(x, y, x + 5.2, y + 4) for x in (0, 6.8) for y in (0, 5.6)]
    ends = [(0.5, 4.8), (6, 0.5), (6, 9), (10, 4.8), (16, 2)]
    (*corridor, hall), count = rooms_at(ends, (19, 9.6), [*blocks, (2, 4, 3, 4.4)])
    assert (count, len(set(corridor))) == (2, 1)
    assert hall not in corridor


@pytest.mark.parametrize(("furniture", "least"), [(False, 0.9), (True, 0.8)])
def test_generated_plans_fall_into_their_rooms(furniture, least):
    indices = []
    for seed in range(900, 904):
        plan = make_plan(seed, 250, furniture)
        height, width = np.array(plan.free.shape) // 2 * 2
        true = (plan.rooms * plan.free)[:height:2, :width:2]
        found = find_rooms(plan.free[:height, :width])[0]
        indices.append(adjusted_rand_index(true[true > 0], found[true > 0]))
    assert np.mean(indices) > least


def test_the_rand_index_is_the_textbooks():
    assert adjusted_rand_index(np.array([0, 0, 1, 1]), np.array([0, 0, 1, -1])) == pytest.approx(
        4 / 7
    )
