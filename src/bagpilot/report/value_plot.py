"""A policy's commands, and its value where it has one, over two observations."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.spatial import KDTree

from bagpilot.arrays import Floats
from bagpilot.policy.base import Policy
from bagpilot.policy.batch import BatchPolicy
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.policy.quadratic import QuadraticPolicy
from bagpilot.report.figures import literal, new_figure
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation

_GRID = 161
_COMMANDS = 5
_DOTS = 1500
_STEPS = 300
_KNOWN = 0.07  # of the picture's width, from a recorded state
_COLOURS = ["#7fb2e0", "#e9e6dc", "#f2a65a", "#8fcf9a", "#c9a0dc", "#e88b8b", "#c2b280", "#80d4d4"]


def action_colours(task: Task) -> list[str]:
    return [_COLOURS[index % len(_COLOURS)] for index in range(len(task.action_names))]


def draw(task: Task, policy: Policy, samples: Samples) -> Figure | None:
    """The first two observations, around the policy's own states; the others at their medians.

    Of a policy with memory it shows the first command of an episode.
    """
    if not isinstance(policy, BatchPolicy):
        return None
    names, space = task.observation_names, task.actions
    seen = samples.observations[:: max(1, len(samples) // _DOTS)]
    own = _own_states(task, policy) if task.spec.world else seen[:0]
    points = np.tile(np.median(own if len(own) else seen, axis=0), (_GRID * _GRID, 1))
    spans = [_span(recorded, used) for recorded, used in zip(seen.T[:2], own.T, strict=False)]
    grids = np.meshgrid(*(np.linspace(*span, _GRID) for span in [*spans, (0, 1)][:2]))
    for column in range(len(spans)):
        points[:, column] = grids[column].ravel()
    memory = policy.initial_memory(len(points))
    actions = policy.step(memory, points, np.tile(task.rest, (len(points), 1)))[0]
    actions = actions.reshape(_GRID, _GRID, -1)[..., :_COMMANDS]
    # Where no state was recorded, values are extrapolation: they are faded, and set no scale.
    corner, size = np.array(spans).T[0], np.ptp(spans, axis=1)
    plane = (points[:, : len(spans)] - corner) / size
    visited = np.vstack([seen, own])[:, : len(spans)]
    apart = KDTree((visited - corner) / size).query(plane)[0].reshape(_GRID, _GRID)

    valued = isinstance(policy, GreedyPolicy | QuadraticPolicy)
    count = actions.shape[2] + valued
    rows = 1 + (count > 3)
    figure = new_figure(6 if count == 1 else 10, 4.2 * rows)
    panels = [figure.add_subplot(rows, -(-count // rows), at + 1) for at in range(count)]
    if valued:
        best = _best_values(policy, points).reshape(_GRID, _GRID)
        known = best[apart <= max(_KNOWN, apart.min())]
        mesh = panels[0].pcolormesh(*grids, best, vmin=known.min(), vmax=known.max())
        figure.colorbar(mesh, ax=panels[0])
        # A search fits no values: its scores only rank the actions of one state.
        searched = str(policy.info.provenance.get("scores")) == "preferences"
        panels[0].set_title(f"{'Score' if searched else 'Value'} of the best action")
    for column, axes in enumerate(panels[-actions.shape[2] :]):
        if space.discrete:
            _listed(axes, task, grids, actions[..., 0])
        else:
            scale = Normalize(space.low[column], space.high[column])
            mesh = axes.pcolormesh(*grids, actions[..., column], cmap="coolwarm", norm=scale)
            figure.colorbar(mesh, ax=axes)
        shown = "Action" if space.discrete else literal(task.command_names[column])
        axes.set_title(shown + ", at an episode's first step" * bool(memory.size))
        if len(names) > 1:
            axes.plot(*seen.T[:2], "k.", markersize=1.5, alpha=0.35)
            axes.plot(*own.T[:2], "o", color="#0b8a3a", markersize=2.5)
    veil = np.ones((_GRID, _GRID, 4))
    veil[..., 3] = 0.75 * np.clip(apart / _KNOWN - 1, 0, 1)
    extent = (*spans[0], *[*spans, (0, 1)][1])
    for axes in panels:
        axes.imshow(veil, extent=extent, origin="lower", aspect="auto", zorder=1.5)
        axes.set(xlim=extent[:2], ylim=extent[2:], xlabel=names[0], ylabel="".join(names[1:2]))
        axes.yaxis.set_visible(len(names) > 1)
    others = f"At the median {', '.join(names[2:8])}. " * (len(names) > 2)
    green = "Green: an episode of the policy. " * (len(own) > 0 and len(names) > 1)
    figure.suptitle(f"{others}Black: recorded. {green}Pale: no data.", fontsize=9, wrap=True)
    return figure


def _own_states(task: Task, policy: Policy) -> Floats:
    """The observations of the first steps of one episode in the task's world."""
    with Simulation(task) as simulation:
        steps = islice(play(simulation, policy.start(), 0), _STEPS)
        return np.array([step.observation for step in steps])


def _span(recorded: Floats, used: Floats) -> tuple[float, float]:
    """The recorded range, cut where it runs off to one side of what the policy uses."""
    low, high = np.percentile(recorded, [0.5, 99.5])
    if len(used):
        least, most = used.min(), used.max()
        margin = max(1.5 * min(least - low, high - most), (most - least) / 2)
        low, high = max(min(low, least), least - margin), min(max(high, most), most + margin)
    return low, max(high, low + 1e-6)


def _best_values(policy: BatchPolicy, points: Floats) -> Floats:
    if isinstance(policy, GreedyPolicy):
        return np.asarray(policy.values(points).max(axis=1))
    assert isinstance(policy, QuadraticPolicy)
    return policy.values(points, policy.step(points[:, :0], points, points[:, :0])[0])


def _listed(axes: Axes, task: Task, grids: Sequence[Floats], actions: Floats) -> None:
    colours = action_colours(task)
    scale = Normalize(-0.5, len(colours) - 0.5)
    axes.pcolormesh(*grids, actions, cmap=ListedColormap(colours), norm=scale)
    patches = [Patch(color=colour) for colour in colours]
    axes.legend(patches, list(map(literal, task.action_names)), loc="upper right")
