"""For a real-valued command: where the robot can drive, from a recording of any driving."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from bagpilot.arrays import Bools, Ints
from bagpilot.errors import BagpilotError
from bagpilot.learn.hierarchy.events import anomaly_threshold
from bagpilot.policy.hierarchy.driver import cell_costs
from bagpilot.policy.hierarchy.floor import FreeSpace, as_pairs, as_points
from bagpilot.policy.hierarchy.mapping import (
    CELL,
    OccupancyGrid,
    clearance_of,
    coarse,
    corner_of,
    near_frontier,
)
from bagpilot.policy.hierarchy.robot import Robot
from bagpilot.samples.transitions import Samples

STEP = 0.5  # metres of driving that count as one move
_SPACING = 0.06  # metres between the scans that are used
_LONGEST_SKIP = 5  # periods; a robot that stands still may yet see a door open
_LONGEST_STRIDE = 1.0  # metres in a period; more is a jump of the pose
_HAZARD_RADIUS = 0.3  # metres
_FATAL_COST = 1e3


class Mapped(NamedTuple):
    corner: complex
    free: Bools  # fine cells
    space: FreeSpace


def check_motion(robot: Robot, samples: Samples) -> None:
    """Refuse a recording in which the commands do not move the pose as a `cmd_vel` does."""
    left, reached = samples.observations, samples.next_observations
    shifts = as_points(reached[:, robot.position] - left[:, robot.position])
    turns = np.angle(np.exp(1j * (reached[:, robot.heading] - left[:, robot.heading])))
    shifts *= np.exp(-1j * (left[:, robot.heading] + turns / 2))
    shifts[np.abs(shifts) > _LONGEST_STRIDE] = 0
    speeds, turn_rates = samples.commands.T * robot.period
    if np.abs(shifts).sum() < STEP or not speeds.any():
        raise BagpilotError(
            "the robot hardly moves in this recording. Check that `learner.position` names the two "
            "observations that hold its position"
        )
    forward = (shifts @ speeds) / (speeds @ speeds)
    if abs(cmath.phase(forward)) > 0.5 or turns @ turn_rates < 0:
        raise BagpilotError(
            "the robot does not move as its commands say: "
            + (
                f"it drives at {math.degrees(cmath.phase(forward)):.0f} degrees to its heading"
                if abs(cmath.phase(forward)) > 0.5
                else "it turns against the commanded rate"
            )
            + ". The pose must be the base's in a fixed frame, as in `tf: [map, base_link]`, and "
            "the command's fields [linear.x, angular.z]"
        )


def map_free_space(robot: Robot, samples: Samples, fatal: Bools) -> Mapped:
    """The rows are taken in order, so that a later recording outweighs an earlier one."""
    grid = _occupancy(robot, samples)
    assert grid.box is not None
    evidence = grid.evidence(grid.box)
    rows, columns = ndimage.find_objects(coarse(evidence != 0).astype(np.int8))[0]
    bottom, _, left, _ = grid.box
    box = (
        bottom + rows.start - 1,
        bottom + rows.stop + 1,
        left + columns.start - 1,
        left + columns.stop + 1,
    )
    evidence, corner = grid.evidence(box), corner_of(box)

    positions = as_points(samples.next_observations[:, robot.position])
    cells = (positions - corner) / CELL
    driven = cells.imag.astype(int), cells.real.astype(int)
    clearance = clearance_of(evidence < 0)
    visited = np.zeros(clearance.shape, bool)
    visited[driven] = True
    costs = cell_costs(clearance, robot.radius, visited)
    passable = _joined_to(costs < np.inf, driven)
    if not passable.any():
        raise BagpilotError(
            f"the recording shows no room for a robot of radius {robot.radius:g} m: check "
            "learner.radius, and that the lidar does not see the robot itself"
        )
    # An unusual penalty marks a hazard, and costs as many moves.
    penalties = -samples.rewards * (-samples.rewards > anomaly_threshold(-samples.rewards))
    penalties[fatal] = _FATAL_COST
    worst = np.zeros(costs.shape, np.float32)
    np.maximum.at(worst, driven, penalties)
    costs += STEP * ndimage.maximum_filter(worst, 2 * round(_HAZARD_RADIUS / CELL) + 1)
    hazards = corner + CELL * (np.argwhere(worst > 0) + 0.5) @ np.array([1j, 1])

    # An opening that the robot would only just fit through is not worth another drive.
    frontier = passable & near_frontier(evidence, robot.radius + CELL) & bool(robot.sectors)
    frontier &= ~ndimage.maximum_filter(visited, 7)  # from there it has been looked at
    space = FreeSpace(
        np.where(passable, costs, 0).astype(np.float32),
        coarse(evidence > 0),
        frontier,
        as_pairs(hazards),
    )
    return Mapped(corner, evidence < 0, space)


def _occupancy(robot: Robot, samples: Samples) -> OccupancyGrid:
    grid, left, reached = OccupancyGrid(robot), samples.observations, samples.next_observations
    turns = np.angle(np.exp(1j * (reached[:, robot.heading] - left[:, robot.heading])))
    starts, ends = (as_points(side[:, robot.position]).tolist() for side in (left, reached))
    newer = set((np.flatnonzero(np.diff(samples.origins)) + 1).tolist())
    last, skipped = complex(math.inf), 0
    for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if row in newer:
            grid.age()
        if abs(end - start) < _LONGEST_STRIDE and not robot.sectors:
            grid.add_track(start, end)
        skipped += 1
        if robot.sectors and (abs(end - last) > _SPACING or skipped > _LONGEST_SKIP):
            grid.add(robot.view(reached[row]), turns[row])
            last, skipped = end, 0
    return grid


def _joined_to(cells: Bools, seeds: tuple[Ints, Ints]) -> Bools:
    labels, count = ndimage.label(cells, np.ones((3, 3)))
    kept = np.zeros(count + 1, bool)
    kept[labels[seeds]] = True
    return cells & kept[labels]
