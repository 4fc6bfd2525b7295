"""The learners `dpc-hrl` and `kmeans-hrl`: find the subgoals, then learn both levels."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError, unknown
from bagpilot.learn.hierarchy.events import anomaly_threshold, find_events
from bagpilot.learn.hierarchy.kmeans import kmeans
from bagpilot.learn.hierarchy.lower import learn_lower
from bagpilot.learn.hierarchy.places import (
    Places,
    find_doorways,
    find_places,
    find_rooms,
    neighbours,
)
from bagpilot.learn.hierarchy.upper import learn_upper
from bagpilot.learn.result import Result
from bagpilot.parallel import Progress
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.hierarchy import HierarchicalPolicy, Layout, Tables
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.hierarchy import DpcHrlSettings, KmeansHrlSettings
from bagpilot.task.task import Task

Settings = DpcHrlSettings | KmeansHrlSettings


def learn(
    task: Task, samples: Samples, settings: Settings, seed: int, progress: Progress
) -> Result:
    """Of the task, this reads only which observations hold the position, and counts the actions."""
    position = _position_columns(task, settings)
    progress("finding subgoals", 0, 2)
    places = find_places(samples.observations[:, position], samples.next_observations[:, position])
    unusual = samples.rewards > anomaly_threshold(samples.rewards)
    events, flags = find_events(samples, unusual, position, places.step)
    regions, centres, decision_graph = find_regions(places, settings, seed)
    doorways = find_doorways(places, regions)
    adjacent = neighbours(regions, doorways)

    progress("learning both levels", 1, 2)
    fatal = samples.terminated & ~unusual
    lower = learn_lower(
        places, regions, samples.actions, samples.rewards, fatal, len(task.action_names)
    )
    starts = samples.observations[np.unique(samples.episodes, return_index=True)[1]]
    placements = [places.nearest(event.target(starts))[0] for event in events]
    regional = settings.variant == "regional"
    upper = learn_upper(
        events, placements, regions, adjacent, lower, settings.gamma, regional=regional
    )

    policy = HierarchicalPolicy(
        PolicyInfo.of(task, samples, settings.algorithm),
        Layout(position=position, flags=flags, step=places.step, events=events),
        Tables(
            places.positions,
            regions,
            centres,
            doorways,
            decision_graph,
            lower.moves,
            lower.costs,
            upper.values,
        ),
    )
    stopped = "converged" if lower.converged and upper.converged else "max_iterations"
    result = Result(policy, lower.sweeps + upper.sweeps, stopped)
    result.details = {
        "places": len(regions),
        "regions": len(centres),
        "doorways": int(adjacent.sum()) // 2,
        "events": {policy.describe(event): 0 for event in events},
    }
    for event in events:
        result.details["events"][policy.describe(event)] += event.count
    if (parts := connected_components(adjacent)[0]) > 1:
        result.warnings.append(
            f"the recorded places fall into {parts} parts, and no recorded move leads from one "
            "to another: record more episodes"
        )
    return result


def find_regions(places: Places, settings: Settings, seed: int) -> tuple[Ints, Ints, Floats]:
    """Each place's region, each region's central place, and the decision graph if there is one."""
    if isinstance(settings, KmeansHrlSettings):
        return *kmeans(places.positions, settings.clusters, seed), np.zeros((0, 2))
    peaks = find_rooms(places, settings.clusters, settings.density)
    return peaks.labels, peaks.centres, np.column_stack([peaks.density, peaks.distance])


def _position_columns(task: Task, settings: Settings) -> tuple[int, int]:
    names = task.observation_names
    if len(names) < 2:
        raise BagpilotError(f"{settings.algorithm} needs two observations that hold a position")
    x, y = settings.position or names[:2]
    for name in (x, y):
        if name not in names:
            raise BagpilotError(f"learner.position: {unknown('observation', name, names)}")
    return names.index(x), names.index(y)
