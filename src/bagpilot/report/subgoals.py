"""Pictures of a hierarchical policy: how its regions were found, its subgoals, and a route."""

from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.figure import Figure

from bagpilot.arrays import Floats, Ints
from bagpilot.policy.base import Policy
from bagpilot.policy.hierarchy.coverage import unseen_places
from bagpilot.policy.hierarchy.floor import FreeSpace
from bagpilot.policy.hierarchy.policy import HierarchicalPolicy
from bagpilot.report.figures import new_figure
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation

_REGION_COLOURS = ["C0", "C2", "C4", "C9", "C5", "C6", "C8", "navy", "teal", "tan", "orchid"]
_EVENT_COLOURS = ["C1", "C3", "black"]
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_ROUTES_TRIED, _LONGEST_ROUTE = 3, 3000  # episodes; steps
_MOST_LABELS = 12


class _Visit(NamedTuple):
    position: list[float]
    subgoal: str  # that led there
    colour: str


def decision_graph(task: Task, policy: Policy, samples: Samples) -> Figure | None:
    """Each candidate's density against how far it stands apart; the centres stand out."""
    if not isinstance(policy, HierarchicalPolicy) or not len(policy.rooms.decision_graph):
        return None
    density, apart, regions = policy.rooms.decision_graph.T
    chosen = regions >= 0
    figure = new_figure(9, 3.8)
    graph, ranking = figure.subplots(1, 2)
    sizes = np.where(chosen, 90, 12)
    colours = np.where(chosen[:, None], _colours(regions.astype(int)), to_rgba("grey"))
    graph.scatter(density, apart, s=sizes, c=colours)
    names = ("density", "distance to a denser place")
    if policy.layout.by_clearance:
        names = ("clearance of a peak", "height above its saddle")
    graph.set(title="Decision graph", xlabel=names[0], ylabel=names[1])
    top = np.argsort(-density * apart, kind="stable")[: chosen.sum() + 16]
    ranking.scatter(np.arange(len(top)) + 1, (density * apart)[top], s=sizes[top], c=colours[top])
    ranking.locator_params(axis="x", integer=True)
    ranking.set(title=f"Centres: {chosen.sum()}", xlabel="rank", ylabel="product of the two")
    for axes in (graph, ranking):
        axes.update_datalim([(0, 0)])
        axes.autoscale_view()
    return figure


def subgoals(task: Task, policy: Policy, samples: Samples) -> Figure | None:
    """The regions and doorways, where the events were recorded, and what is still unseen."""
    if not isinstance(policy, HierarchicalPolicy):
        return None
    figure, axes = _plan(task, policy, "Rooms and doorways found in the recording")
    layout, centres = policy.layout, policy.rooms.centres
    reached = samples.next_observations[:, layout.position]
    if layout.robot:
        track = np.where(samples.follows[:, None], reached, np.nan)
        axes.plot(*track.T, color="grey", linewidth=0.6, label="recorded")
    size = np.clip(1500 / len(centres), 20, 200)
    colours = _colours(np.arange(len(centres)))
    axes.scatter(
        centres[:, 0],
        centres[:, 1],
        s=size,
        c=colours,
        marker="*",
        edgecolors="black",
        label="centre",
    )
    doorways = policy.doorways
    axes.scatter(
        doorways.real, doorways.imag, s=size / 5, c="black", marker="D", label="doorway", zorder=3
    )
    if len(unseen := unseen_places(policy)):
        axes.scatter(
            unseen.real,
            unseen.imag,
            s=size / 2,
            c="red",
            marker="X",
            label="drive here next",
            zorder=3,
        )
    before, after = (
        side[:, list(layout.flags)] for side in (samples.observations, samples.next_observations)
    )
    for index, event in enumerate(layout.events):
        happened = samples.terminated if event.final else (after == event.after).all(axis=1)
        if len(spots := reached[happened & event.is_due(before)]):
            colour = _EVENT_COLOURS[index % len(_EVENT_COLOURS)]
            axes.plot(*spots.T, "ox+"[index % 3], color=colour, label=policy.describe(event))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def route(task: Task, policy: Policy, samples: Samples) -> Figure | None:
    """The longest of a few episodes in the task's world, each stretch in its subgoal's colour."""
    if not isinstance(policy, HierarchicalPolicy) or task.spec.world is None:
        return None
    with Simulation(task) as simulation:
        tried = [_drive(simulation, policy, episode) for episode in range(_ROUTES_TRIED)]
    visits, outcome = max(tried, key=lambda one: len(one[0]))
    moves = len(visits) - 1
    took = f"{moves * task.period:.0f} s" if policy.layout.robot else f"{moves} moves"
    figure, axes = _plan(task, policy, f"{outcome} after {took}, by subgoal")
    last, named = visits[0].position, set[str]()
    axes.plot(*last, "ko", label="start", zorder=3)
    for (subgoal, colour), stretch in groupby(visits[1:], lambda visit: visit[1:]):
        points = np.array([last, *(visit.position for visit in stretch)])
        new = subgoal not in named and len(named) < _MOST_LABELS
        axes.plot(*points.T, color=colour, linewidth=2.5, label=subgoal if new else None)
        axes.plot(*(last := points[-1].tolist()), "o", color=colour, markersize=5)
        named.add(subgoal)
    for region, (x, y) in enumerate(policy.rooms.centres):
        if len(policy.rooms.centres) <= 40 or f"enter region {region}" in named:
            axes.text(x, y, str(region), ha="center", va="center", fontsize=14, alpha=0.5)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _drive(
    simulation: Simulation, policy: HierarchicalPolicy, episode: int
) -> tuple[list[_Visit], str]:
    agent, layout, visits = policy.start(), policy.layout, []
    # Once a step is yielded, the agent still holds the subgoal that led to it.
    for step in islice(play(simulation, agent, 0, episode), _LONGEST_ROUTE):
        if (region := agent.subgoal()[1]) is None:
            subgoal = policy.describe(agent.event)
            colour = _EVENT_COLOURS[layout.events.index(agent.event) % len(_EVENT_COLOURS)]
        else:
            subgoal = f"enter region {region}"
            colour = _REGION_COLOURS[region % len(_REGION_COLOURS)]
        visits.append(_Visit([step.observation[at] for at in layout.position], subgoal, colour))
    if not step.last:
        return visits, "Not yet there"
    return visits, "Success" if simulation.episode.succeeded() else "Failure"


def _plan(task: Task, policy: HierarchicalPolicy, title: str) -> tuple[Figure, Axes]:
    """The regions, among the walls that the lidar saw or else those that the world shows."""
    figure = new_figure(8.5, 5.5)
    axes = figure.add_subplot()
    regions, (left, bottom, cell) = policy.rooms.regions, policy.rooms.frame
    palette = 255 * to_rgba_array([*_REGION_COLOURS, "none"])
    palette[:-1, 3] = 70
    picture = palette.astype(np.uint8)[np.where(regions < 0, -1, regions % len(_REGION_COLOURS))]
    if isinstance(policy.floor, FreeSpace):
        picture[policy.floor.walls] = np.multiply(to_rgba("dimgrey"), 255)
    elif task.spec.world:
        with Simulation(task) as simulation:
            walls = [marker for marker in simulation.world.markers() if marker.name == "walls"]
        for marker in walls:
            squares = list(np.array(marker.points)[:, None, :2] + marker.size[0] * _SQUARE)
            axes.add_collection(PolyCollection(squares, color=marker.colour, antialiased=False))
    height, width = cell * np.array(regions.shape)
    axes.imshow(picture, origin="lower", extent=(left, left + width, bottom, bottom + height))
    x, y = (policy.info.contract.observations[column] for column in policy.layout.position)
    axes.set(title=title, xlabel=x, ylabel=y)
    return figure, axes


def _colours(regions: Ints) -> Floats:
    return np.asarray(to_rgba_array(_REGION_COLOURS)[regions % len(_REGION_COLOURS)])
