"""A greedy policy's value and choice of action, over two observations."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.spatial import KDTree

from bagpilot.policy.base import Policy
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.report.figures import literal, new_figure
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task

_GRID = 161
_DOTS = 1500
_KNOWN = 0.07  # of the picture's width, from a recorded state
_COLOURS = ["#7fb2e0", "#e9e6dc", "#f2a65a", "#8fcf9a", "#c9a0dc", "#e88b8b", "#c2b280", "#80d4d4"]


def action_colours(task: Task) -> list[str]:
    return [_COLOURS[index % len(_COLOURS)] for index in range(len(task.action_names))]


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
    colours = action_colours(task)
    # Where no state was recorded, values are extrapolation: they are faded, and set no scale.
    corner, size = np.array(spans).T[0], np.ptp(spans, axis=1)
    plane = (points[:, : len(spans)] - corner) / size
    apart = KDTree((seen[:, : len(spans)] - corner) / size).query(plane)[0].reshape(_GRID, _GRID)
    best, known = values.max(axis=2), apart <= max(_KNOWN, apart.min())

    figure = new_figure(10, 4.2)
    value_axes, policy_axes = figure.subplots(1, 2, sharey=True)
    figure.colorbar(
        value_axes.pcolormesh(
            *grids, best, shading="auto", vmin=best[known].min(), vmax=best[known].max()
        ),
        ax=value_axes,
    )
    policy_axes.pcolormesh(
        *grids,
        values.argmax(axis=2),
        cmap=ListedColormap(colours),
        vmin=-0.5,
        vmax=len(colours) - 0.5,
        shading="auto",
    )
    veil = np.ones((_GRID, _GRID, 4))
    veil[..., 3] = 0.75 * np.clip(apart / _KNOWN - 1, 0, 1)
    extent = (*spans[0], *[*spans, (0, 1)][1])
    for axes in (value_axes, policy_axes):
        axes.imshow(veil, extent=extent, origin="lower", aspect="auto", zorder=1.5)
        axes.set(xlim=extent[:2], ylim=extent[2:])
    if len(names) > 1:
        policy_axes.plot(
            *seen.T[:2], ".", color="black", markersize=1.5, alpha=0.35, scalex=False, scaley=False
        )
    patches = [Patch(color=colour) for colour in colours]
    policy_axes.legend(patches, list(map(literal, task.action_names)), loc="upper right")
    # A search fits no values: its scores only rank the actions of one state.
    searched = str(policy.info.provenance.get("scores")) == "preferences"
    value_axes.set(
        title=f"{'Score' if searched else 'Value'} of the best action",
        xlabel=names[0],
        ylabel="".join(names[1:2]),
    )
    policy_axes.set(title="Greedy action (dots: recorded; pale: no data)", xlabel=names[0])
    if len(names) > 2:
        figure.suptitle(f"At the median {', '.join(names[2:8])}", fontsize=9)
    return figure
