"""The learners `dpc-hrl` and `kmeans-hrl`: find the subgoals, then learn both levels."""

import math
from collections import Counter

from bagpilot.arrays import Bools
from bagpilot.errors import BagpilotError
from bagpilot.learn.hierarchy.events import anomaly_threshold, find_events
from bagpilot.learn.hierarchy.exits import find_crossings, find_sections
from bagpilot.learn.hierarchy.free_space import STEP, check_motion, map_free_space
from bagpilot.learn.hierarchy.places import find_places, learn_moves, picture_of
from bagpilot.learn.hierarchy.regions import find_regions
from bagpilot.learn.result import Result
from bagpilot.parallel import Progress
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.hierarchy.coverage import cut_off_places
from bagpilot.policy.hierarchy.events import Event
from bagpilot.policy.hierarchy.floor import FreeSpace, Lattice, Rooms
from bagpilot.policy.hierarchy.mapping import CELL
from bagpilot.policy.hierarchy.options import Options
from bagpilot.policy.hierarchy.policy import HierarchicalPolicy, Settings
from bagpilot.policy.hierarchy.robot import Robot, column_of, position_columns
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.hierarchy import HierarchySettings
from bagpilot.task.task import Task

# In moves:
_SECTION_SIDE = 14
_EXIT_SPACING = 4


def learn(
    task: Task, samples: Samples, settings: HierarchySettings, seed: int, progress: Progress
) -> Result:
    """Listed actions move the robot from place to place; a real-valued command drives it freely."""
    position = position_columns(task, settings)
    samples = samples.with_actions()
    unusual = samples.rewards > anomaly_threshold(samples.rewards)
    # With a goal, an episode may end there without a prize.
    fatal = (
        samples.terminated
        & ~unusual
        & (settings.goal is None or samples.rewards < samples.rewards.mean())
    )
    progress("finding free space", 0, 3)
    floor: FreeSpace | Lattice
    if task.actions.discrete:
        places = find_places(
            samples.observations[:, position], samples.next_observations[:, position]
        )
        robot, step = None, places.step
        floor = learn_moves(places, samples, fatal, len(task.action_names))
        corner, free = picture_of(floor, step)
    else:
        robot, step = Robot.of(task, settings), STEP
        check_motion(robot, samples)
        corner, free, floor = map_free_space(robot, samples, fatal)
    events, flags = _events(task, samples, settings, unusual, robot, step)

    progress("finding rooms", 1, 3)
    rooms = find_regions(free, corner, step, floor, settings, seed)

    progress("learning the options", 2, 3)
    graph = floor.graph(rooms)
    sections = find_sections(graph.positions, rooms.at(graph.positions), _SECTION_SIDE * step)
    if settings.variant == "global":
        sections[:] = 0
    crossings = find_crossings(graph, sections, CELL if robot else None, _EXIT_SPACING * step)
    options = Options(graph, sections, crossings)

    layout = Settings(
        position=position,
        flags=flags,
        step=step,
        events=events,
        gamma=settings.gamma,
        robot=robot,
        by_clearance=settings.by_clearance,
    )
    info = PolicyInfo.of(task, samples, settings.algorithm)
    if robot:
        info = info.model_copy(update={"data_range": _range_served(task, info, robot, rooms)})
    return _result(HierarchicalPolicy(info, layout, rooms, floor, options))


def _events(
    task: Task,
    samples: Samples,
    settings: HierarchySettings,
    unusual: Bools,
    robot: Robot | None,
    step: float,
) -> tuple[list[Event], tuple[int, ...]]:
    arrivals = int((unusual & samples.terminated).sum())
    if settings.goal:
        x, y = (column_of(task, "goal", name) for name in settings.goal)
        goal = Event(
            reward=1, count=arrivals, before=(), after=(), final=True, columns=(x, y), spot=(0, 0)
        )
        return [goal], ()
    if not arrivals:
        explorer = "frontier" if robot else "least_visited"
        hint = f", best with --set explore.kind={explorer}" * (task.spec.explore.kind != explorer)
        raise BagpilotError(
            f"the recording never shows the final reward: {int(unusual.sum())} of its "
            f"{len(unusual)} transitions are unusually rewarding, and none of those ends an "
            f"episode. Record more episodes{hint}, and train on all the recordings together. "
            "If two observations hold a goal, name them in learner.goal"
        )
    position = position_columns(task, settings)
    taken = {*position, *((robot.heading, *robot.sectors) if robot else ())}
    free = [column for column in range(len(task.observation_names)) if column not in taken]
    return find_events(samples, unusual, position, free, 2 * step if robot else step / 2)


def _range_served(
    task: Task, info: PolicyInfo, robot: Robot, rooms: Rooms
) -> dict[str, tuple[float, float]]:
    """One drive serves every pose on the floor that it saw, and every goal."""
    names, (left, bottom, cell) = task.observation_names, rooms.frame.tolist()
    height, width = rooms.regions.shape
    farthest = max((info.data_range[names[column]][1] for column in robot.sectors), default=0)
    return {
        **info.data_range,
        **{names[column]: (0, farthest) for column in robot.sectors},
        **{name: bounds for name in names if (bounds := task.signals[name].set_point)},
        names[robot.position[0]]: (left, left + cell * width),
        names[robot.position[1]]: (bottom, bottom + cell * height),
        names[robot.heading]: (-math.tau, math.tau),
    }


def _result(policy: HierarchicalPolicy) -> Result:
    counts: Counter[str] = Counter()
    for event in policy.layout.events:
        counts[policy.describe(event)] += event.count
    result = Result(policy, 1, "converged")
    result.details = {
        "places": len(policy.places),
        "regions": len(policy.rooms.centres),
        "doorways": len(policy.doorways),
        "events": dict(counts),
    }
    if parts := len(cut_off_places(policy)):
        result.warnings.append(
            f"the recorded places fall into {parts + 1} parts, and no recorded move leads from one "
            "to another: record more episodes"
        )
    return result
