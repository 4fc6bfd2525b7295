"""A greedy policy's value and choice of action, over two observations."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bagpilot.policy.base import Policy
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.report.figures import literal, new_figure
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task

_GRID = 161
_DOTS = 1500
_COLOURS = ["#7fb2e0", "#e9e6dc", "#f2a65a", "#8fcf9a", "#c9a0dc", "#e88b8b", "#c2b280", "#80d4d4"]


def draw(task: Task, policy: Policy, samples: Samples) -> Figure | None:
    """The first two observations, over the range of the data; the others at their medians."""
    if not isinstance(policy, GreedyPolicy):
        return None
    names = task.observation_names
    seen = samples.observations[:: max(1, len(samples) // _DOTS)]
    points = np.tile(np.median(seen, axis=0), (_GRID * _GRID, 1))
    spans = [
        (low, max(high, low + 1e-6)) for low, high in np.percentile(seen, [0.5, 99.5], axis=0).T[:2]
    ]
    grids = np.meshgrid(*(np.linspace(*span, _GRID) for span in [*spans, (0, 1)][:2]))
    for column in range(len(spans)):
        points[:, column] = grids[column].ravel()
    values = policy.values(points).reshape(_GRID, _GRID, -1)
    colours = [_COLOURS[index % len(_COLOURS)] for index in range(len(task.action_names))]

    figure = new_figure(10, 4.2)
    value_axes, policy_axes = figure.subplots(1, 2, sharey=True)
    figure.colorbar(
        value_axes.pcolormesh(*grids, values.max(axis=2), shading="auto"), ax=value_axes
    )
    policy_axes.pcolormesh(
        *grids,
        values.argmax(axis=2),
        cmap=ListedColormap(colours),
        vmin=-0.5,
        vmax=len(colours) - 0.5,
        shading="auto",
    )
    if len(names) > 1:
        policy_axes.plot(
            *seen.T[:2], ".", color="black", markersize=1.5, alpha=0.35, scalex=False, scaley=False
        )
    patches = [Patch(color=colour) for colour in colours]
    policy_axes.legend(patches, list(map(literal, task.action_names)), loc="upper right")
    value_axes.set(title="Value of the best action", xlabel=names[0], ylabel="".join(names[1:2]))
    policy_axes.set(title="Greedy action (dots: recorded states)", xlabel=names[0])
    if len(names) > 2:
        figure.suptitle(f"At the median {', '.join(names[2:8])}", fontsize=9)
    return figure
