"""What a recording covers of a building, what it does not, and where to drive next."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from bagpilot.arrays import Bools, Ints
from bagpilot.policy.hierarchy.floor import FreeSpace
from bagpilot.policy.hierarchy.graph import Points, components, means

if TYPE_CHECKING:
    from bagpilot.policy.hierarchy.policy import HierarchicalPolicy

_NAMED = 3  # places in one piece of advice


def review(policy: "HierarchicalPolicy") -> list[tuple[str, str]]:
    """Findings, each with its advice or with none."""
    rooms, robot = policy.rooms, policy.layout.robot
    area = np.count_nonzero(rooms.regions >= 0) * rooms.frame[2] ** 2
    covered = (
        f"The recording covers {area:.0f} m², with {_counted(len(rooms.centres), 'region')} and "
        f"{_counted(len(policy.doorways), 'doorway')}."
    )
    findings = [(covered, "")]
    if len(cut_off := cut_off_places(policy)):
        findings.append(
            (
                f"It falls into {len(cut_off) + 1} parts, and shows no way from one to another.",
                f"Record a drive from the rest of the building to {_listed(cut_off)}, with the "
                "doors open, and train on all the recordings together.",
            )
        )
    if robot is None:
        return findings
    if not robot.sectors:
        blind = (
            "The task observes no scan, so only the tracks that were driven are known to be free. "
            "The robot keeps to them, and cannot see what is in its way."
        )
        return [*findings, (blind, "Drive to every place that it should reach, or record a scan.")]
    if not len(openings := unseen_places(policy)):
        return [*findings, ("The lidar has seen all that the robot can get to.", "")]
    unseen = (
        f"In {_counted(len(openings), 'place')} the free space ends without a wall. The robot "
        "stands still for a goal that lies over a metre beyond."
    )
    advice = f"Record a drive to {_listed(openings)}, and train on all the recordings together."
    return [*findings, (unseen, advice)]


def unseen_places(policy: "HierarchicalPolicy") -> Points:
    """A place on each stretch of the frontier, the longest first."""
    if not isinstance(policy.floor, FreeSpace):
        return np.zeros(0, complex)
    frontier = policy.floor.frontier
    return _middles(policy.rooms.centres_of(frontier), _patches(frontier))


def cut_off_places(policy: "HierarchicalPolicy") -> Points:
    """A place in each part that no move joins to the largest."""
    if isinstance(policy.floor, FreeSpace):
        parts = _patches(policy.floor.cell_costs > 0)
    else:
        places, moves = np.nonzero(policy.neighbours >= 0)
        parts = components(len(policy.places), places, policy.neighbours[places, moves])
    return _middles(policy.places, parts)[1:]


def _patches(cells: Bools) -> Ints:
    """For each marked cell, row by row, a number that it shares with its neighbours."""
    return ndimage.label(cells, np.ones((3, 3)))[0][cells] - 1


def _middles(points: Points, groups: Ints) -> Points:
    """Of each group the point nearest its mean, the largest group first."""
    sizes = np.bincount(groups)
    order = np.lexsort((np.abs(points - means(points, groups)[groups]), groups))
    return points[order[np.cumsum(sizes) - sizes]][np.argsort(-sizes, kind="stable")]


def _listed(points: Points) -> str:
    return ", ".join(f"({point.real:.1f}, {point.imag:.1f})" for point in points[:_NAMED])


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
