"""The report's pictures: coverage, convergence, the model's error and imagined episodes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bagpilot.arrays import Floats
from bagpilot.assess.verdict import Evidence
from bagpilot.model.environment import LIKELY
from bagpilot.model.fitted import FittedModel
from bagpilot.model.rollouts import greedy, roll_out
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.report.figures import literal, new_figure
from bagpilot.report.value_plot import action_colours
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task

_PANELS = 12
_DOTS = 100_000
_GRID = 41


def _panels(figure: Figure, count: int) -> list[Axes]:
    columns = count if count <= 4 else 3 if count in (5, 6, 9) else 4
    rows = -(-count // columns)
    figure.set_figheight(2.3 * rows + 0.5)
    return [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def coverage(task: Task, samples: Samples, visited: Floats | None) -> Figure:
    """For each observation, the recorded values by action, and those that the policy would meet."""
    figure, names = new_figure(10, 3), task.observation_names[:_PANELS]
    samples = samples[:: 1 + len(samples) // _DOTS]
    for row, axes in enumerate(_panels(figure, len(names))):
        recorded = samples.observations[:, row]
        met = recorded[:0] if visited is None else visited[row]
        ends = [recorded.min(), recorded.max(), *(np.percentile(met, [1, 99]) if len(met) else ())]
        edges = np.histogram_bin_edges(ends, 30)
        below = np.zeros(len(edges) - 1)
        for action, (name, colour) in enumerate(
            zip(task.action_names, action_colours(task), strict=True)
        ):
            above = below + np.histogram(recorded[samples.actions == action], edges)[0] / len(
                samples
            )
            axes.stairs(above, edges, baseline=below, fill=True, color=colour, label=literal(name))
            below = above
        if len(met):
            shares = np.histogram(met, edges)[0] / len(met)
            axes.stairs(
                shares * below.max() / max(shares.max(), 1e-12),
                edges,
                color="black",
                label="the policy, imagined",
            )
        axes.set(xlabel=names[row], ylabel="share of transitions" * (row == 0))
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.axes[-1].legend(
        handles[-10:], labels[-10:], loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    return figure


def convergence(changes: Sequence[float]) -> Figure:
    figure = new_figure(10, 2.4)
    axes = figure.subplots()
    axes.semilogy(range(1, len(changes) + 1), np.maximum(changes, 1e-12), marker="o", markersize=3)
    axes.set(xlabel="iteration", ylabel="relative change\nof the weights")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def forecast(task: Task, errors: Floats) -> Figure:
    figure = new_figure(10, 2.8)
    axes = figure.subplots()
    names = task.observation_names[:_PANELS]
    lines = axes.plot(np.arange(1, len(errors) + 1), errors[:, :_PANELS], marker="o", markersize=3)
    axes.set(
        xlabel="steps ahead", ylabel="error, in standard\ndeviations of the data", ylim=(0, None)
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def outcomes_by_start(model: FittedModel, policy: GreedyPolicy) -> Figure:
    """One imagined episode from each point of a grid over the first two observations."""
    space, names, horizon = model.space, model.task.observation_names, min(model.horizon, 500)
    shown = min(len(names), 2)
    spans = [
        (space.low[row, 0], max(space.high[row, 0], space.low[row, 0] + 1e-3))
        for row in range(shown)
    ]
    grids = np.meshgrid(*(np.linspace(*span, _GRID) for span in [*spans, (0, 1)][:2]))
    starts = np.repeat(space.middle(model.recording.starts), _GRID**2, axis=1)
    starts[:shown] = np.reshape(grids, (2, -1))[:shown]
    act, rng = greedy(policy.basis, policy.weights[None]), np.random.default_rng(0)
    rollouts = roll_out(model, act, (_GRID**2, 1), horizon, LIKELY, rng, space.constrain(starts))
    figure = new_figure(10, 4)
    earning, succeeding = figure.subplots(1, 2, sharey=True)
    returns, succeeded = (
        a.reshape(_GRID, _GRID) * 1.0 for a in (rollouts.returns, rollouts.succeeded)
    )
    figure.colorbar(earning.pcolormesh(*grids, returns, shading="auto"), ax=earning)
    colours = ListedColormap(["#f3d9d6", "#6dbb86"])
    succeeding.pcolormesh(*grids, succeeded, cmap=colours, vmin=0, vmax=1, shading="auto")
    if shown == 2:
        succeeding.plot(
            *model.recording.starts[:2, :500], "k.", markersize=2, scalex=False, scaley=False
        )
    earning.set(title=f"Return over {horizon} steps", xlabel=names[0], ylabel="".join(names[1:2]))
    succeeding.set(title="Success in green (dots: recorded starts)", xlabel=names[0])
    return figure


def episodes(evidence: Evidence) -> Figure:
    """How long imagined episodes last, and what they earn."""
    figure = new_figure(10, 2.8)
    lasting, earning = figure.subplots(1, 2)
    steps = np.unique(np.geomspace(1, evidence.model.horizon, 300).round())
    trials = {
        "likely models": evidence.likely,
        "harsh models": evidence.harsh,
        "random actions": evidence.random,
    }
    for (label, rollouts), style in zip(trials.items(), ("-", "--", ":"), strict=True):
        running = (rollouts.steps >= steps).mean(axis=0)
        lasting.semilogx(steps, running, style, label=label, drawstyle="steps-pre")
        returns = np.sort(rollouts.returns.ravel())
        earning.plot(np.linspace(0, 1, len(returns)), returns, style, label=label)
    lasting.set(xlabel="step", ylabel="share still running", ylim=(-0.03, 1.03))
    earning.set(xlabel="episodes, from worst to best", ylabel="return")
    earning.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure
