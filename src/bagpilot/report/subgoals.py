"""Pictures of a hierarchical policy: its decision graph, its subgoals, and a route."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from bagpilot.arrays import Floats, Ints
from bagpilot.markers import Marker
from bagpilot.policy.base import Policy
from bagpilot.policy.hierarchy import HierarchicalPolicy
from bagpilot.report.figures import new_figure
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation

_REGION_COLOURS = ["C0", "C2", "C4", "C9", "C5", "C6", "C8", "C7"]
_EVENT_COLOURS = ["C1", "C3", "black"]
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_ROUTES_TRIED = 3


def decision_graph(task: Task, policy: Policy, samples: Samples) -> Figure | None:
    """Each place's density against its distance to a denser one; the centres stand apart."""
    if not isinstance(policy, HierarchicalPolicy) or not len(policy.tables.decision_graph):
        return None
    tables = policy.tables
    figure = new_figure(9, 3.8)
    graph, ranking = figure.subplots(1, 2)
    scores = tables.decision_graph.prod(axis=1)
    sizes = np.where(np.isin(np.arange(len(scores)), tables.centres), 90, 12)
    colours = _colours(tables.regions)
    graph.scatter(*tables.decision_graph.T, s=sizes, c=colours)
    graph.set(title="Decision graph", xlabel="density", ylabel="distance to a denser place")
    top = np.argsort(-scores)[: len(tables.centres) + 16]
    ranking.scatter(np.arange(len(top)) + 1, scores[top], s=sizes[top], c=colours[top])
    ranking.axvline(len(tables.centres) + 0.5, color="grey", linestyle=":")
    ranking.locator_params(axis="x", integer=True)
    ranking.set(title=f"Centres: {len(tables.centres)}", xlabel="rank", ylabel="density x distance")
    return figure


def subgoals(task: Task, policy: Policy, samples: Samples) -> Figure | None:
    """The regions, their centres and doorways, and where the events were recorded."""
    if not isinstance(policy, HierarchicalPolicy):
        return None
    scenery = []
    if task.spec.world:
        with Simulation(task) as simulation:
            scenery = simulation.world.markers()
    figure, axes = _plan(policy, scenery, "Subgoals found in the recording")
    tables, layout = policy.tables, policy.layout
    centres = tables.places[tables.centres]
    colours = _colours(np.arange(len(centres)))
    x, y = centres.T
    axes.scatter(x, y, s=200, c=colours, marker="*", edgecolors="black", label="centre")
    crossings = list(tables.places[tables.doorways])
    axes.add_collection(LineCollection(crossings, colors="black", linewidths=3, label="doorway"))
    reached = samples.next_observations[:, layout.position]
    flags = samples.observations[:, list(layout.flags)]
    for index, event in enumerate(layout.events):
        there = np.hypot(*(reached - event.target(samples.observations)).T) < layout.step / 2
        spots = reached[there & event.is_due(flags)]
        colour = _EVENT_COLOURS[index % len(_EVENT_COLOURS)]
        axes.plot(*spots.T, "ox+"[index % 3], color=colour, label=policy.describe(event))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def route(task: Task, policy: Policy, samples: Samples) -> Figure | None:
    """The longest of a few episodes in the task's world, each move in its subgoal's colour."""
    if not isinstance(policy, HierarchicalPolicy) or task.spec.world is None:
        return None
    with Simulation(task) as simulation:
        lengths = [
            len(list(play(simulation, policy.start(), 0, episode)))
            for episode in range(_ROUTES_TRIED)
        ]
        agent, scenery = policy.start(), simulation.world.markers()
        # Once a step is yielded, the agent still holds the subgoal that led to it.
        visits = [
            (
                [step.observation[column] for column in policy.layout.position],
                agent.event,
                agent.region,
            )
            for step in play(simulation, agent, 0, int(np.argmax(lengths)))
        ]
        outcome = "Success" if simulation.episode.succeeded() else "Failure"
    figure, axes = _plan(policy, scenery, f"{outcome} in {len(visits) - 1} moves, by subgoal")
    axes.plot(*visits[0][0], "ko", label="start", zorder=3)
    named = set()
    for (left, _, _), (reached, event, region) in pairwise(visits):
        if region is None:
            label = policy.describe(event)
            colour = _EVENT_COLOURS[policy.layout.events.index(event) % len(_EVENT_COLOURS)]
        else:
            label = f"enter region {region + 1}"
            colour = _REGION_COLOURS[region % len(_REGION_COLOURS)]
        if label not in named:
            named.add(label)
            axes.plot([], [], color=colour, linewidth=2.5, label=label)
        arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 2, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", (reached[0], reached[1]), (left[0], left[1]), arrowprops=arrow)
    for region, (x, y) in enumerate(policy.tables.places[policy.tables.centres]):
        axes.text(x, y, str(region + 1), ha="center", va="center", fontsize=16, alpha=0.4)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _plan(policy: HierarchicalPolicy, scenery: list[Marker], title: str) -> tuple[Figure, Axes]:
    """The recorded places by region, among the walls if the world shows any."""
    figure = new_figure(7.4, 5)
    axes = figure.add_subplot()
    tables = policy.tables
    _add_squares(axes, tables.places, policy.layout.step, _colours(tables.regions, 0.25))
    for marker in scenery:
        if marker.name == "walls":
            _add_squares(axes, np.array(marker.points), marker.size[0], np.array([marker.colour]))
    x, y = (policy.info.contract.observations[column] for column in policy.layout.position)
    axes.set(title=title, xlabel=x, ylabel=y, aspect="equal", xmargin=0, ymargin=0)
    axes.autoscale_view()
    return figure, axes


def _add_squares(axes: Axes, centres: Floats, side: float, colours: Floats) -> None:
    corners = list(centres[:, None, :2] + side * _SQUARE)
    axes.add_collection(PolyCollection(corners, facecolors=colours, antialiased=False))


def _colours(regions: Ints, opacity: float = 1.0) -> Floats:
    return np.asarray(to_rgba_array(_REGION_COLOURS, opacity)[regions % len(_REGION_COLOURS)])
