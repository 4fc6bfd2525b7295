"""The report's pictures: coverage, convergence, the model's error, and simulated episodes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bagpilot.arrays import Floats
from bagpilot.assess.comparison import Comparison
from bagpilot.assess.forecast import Forecast
from bagpilot.model import Model, ModelEnvironment, roll_out
from bagpilot.report.figures import literal, new_figure
from bagpilot.report.value_plot import action_colours
from bagpilot.samples.transitions import Samples
from bagpilot.task.expressions import wrap
from bagpilot.task.task import Task

_PANELS = 12
_DOTS = 100_000
_GRID = 25
_SIGNALS, _COMMANDS = 3, 2  # in a comparison


def _panels(figure: Figure, count: int) -> list[Axes]:
    columns = count if count <= 4 else 3 if count in (5, 6, 9) else 4
    rows = -(-count // columns)
    figure.set_figheight(2.3 * rows + 0.5)
    return [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def covered(task: Task) -> list[tuple[int, str]]:
    """The observations whose coverage is shown, with their columns: not a lidar's many sectors."""
    named = list(enumerate(task.observation_names))
    return ([pair for pair in named if not task.signals[pair[1]].sector] or named)[:_PANELS]


def coverage(task: Task, samples: Samples, visited: Floats | None) -> Figure:
    """For each observation, the recorded values by action, and those that the policy would meet."""
    figure, names = new_figure(10, 3), covered(task)
    samples = samples[:: 1 + len(samples) // _DOTS]
    groups = [
        (name, colour, samples.actions == action)
        for action, (name, colour) in enumerate(
            zip(task.action_names, action_colours(task), strict=True)
        )
    ]
    other = samples.actions < 0 if groups else np.ones(len(samples), bool)
    groups += [("other commands" if groups else "recorded", "#b4c3d1", other)] * bool(other.any())
    for (row, name), axes in zip(names, _panels(figure, len(names)), strict=True):
        recorded = samples.observations[:, row]
        met = recorded[:0] if visited is None else visited[:, row]
        ends = [recorded.min(), recorded.max(), *(np.percentile(met, [1, 99]) if len(met) else ())]
        edges = np.histogram_bin_edges(ends, 30)
        below = np.zeros(len(edges) - 1)
        for label, colour, taken in groups:
            above = below + np.histogram(recorded[taken], edges)[0] / len(samples)
            axes.stairs(above, edges, baseline=below, fill=True, color=colour, label=literal(label))
            below = above
        if len(met):
            shares = np.histogram(met, edges)[0] / len(met)
            axes.stairs(
                shares * below.max() / max(shares.max(), 1e-12),
                edges,
                color="black",
                label="the policy, simulated",
            )
        axes.set(xlabel=name, ylabel="share of transitions" * (row == 0))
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


def prediction_error(model: Model) -> Figure:
    figure, errors = new_figure(10, 2.8), model.diagnostics.held_out
    axes = figure.subplots()
    seconds = errors.steps * model.task.period
    lines = axes.semilogx(seconds, errors.relative[:, :_PANELS], marker="o", markersize=3)
    axes.set(xlabel="seconds ahead", ylabel="error, as a share\nof the motion")
    # An unstable robot's far predictions err without bound, and would flatten all the others.
    axes.set_ylim(0, min(axes.get_ylim()[1], 1.2))
    axes.set_xticks(seconds, [f"{ahead:.3g}" for ahead in seconds])
    axes.minorticks_off()
    names = model.series.names[:_PANELS]
    axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def outcomes_by_start(forecast: Forecast) -> Figure | None:
    """One simulated episode from each point of a grid over two observations that are predicted."""
    model, samples = forecast.model, forecast.model.samples
    names = model.task.observation_names
    shown = [column for column, name in enumerate(names) if name in model.outputs.plain][:2]
    if len(shown) < 2:
        return None
    low, high = samples.bounds()
    grids = np.meshgrid(
        *(np.linspace(low[at], max(high[at], low[at] + 1e-3), _GRID) for at in shown)
    )
    recorded = samples.observations[np.diff(samples.episodes, prepend=-1) != 0]
    starts = np.tile(np.median(recorded, axis=0), (_GRID**2, 1))
    starts[:, shown] = np.reshape(grids, (2, -1)).T
    rng, horizon = np.random.default_rng(0), min(model.horizon, 1000)
    environment = ModelEnvironment(model, rng, structure=model.structures[0])
    with np.errstate(all="ignore"):
        rollouts = roll_out(environment, forecast.policy, _GRID**2, horizon, starts=starts)
    assert rollouts.succeeded is not None
    figure = new_figure(10, 4)
    earning, succeeding = figure.subplots(1, 2, sharey=True)
    figure.colorbar(earning.pcolormesh(*grids, rollouts.returns.reshape(_GRID, -1)), ax=earning)
    succeeded, colours = rollouts.succeeded.reshape(_GRID, -1) * 1.0, ["#f3d9d6", "#6dbb86"]
    succeeding.pcolormesh(*grids, succeeded, cmap=ListedColormap(colours), vmin=0, vmax=1)
    succeeding.plot(*recorded[:500, shown].T, "k.", markersize=2, scalex=False, scaley=False)
    across, up = (names[column] for column in shown)
    earning.set(title=f"Return over {horizon} steps", xlabel=across, ylabel=up)
    succeeding.set(title="Success in green (dots: recorded starts)", xlabel=across)
    return figure


def side_by_side(task: Task, comparison: Comparison, recorded_as: str, predicted_as: str) -> Figure:
    """A column for the worst recorded stretch, by its length and error, and one for the best."""
    recorded, tracked = comparison.recorded, list(task.outcome.errors)[:_SIGNALS]
    merits = [
        (len(trace.errors), -np.square(trace.errors / task.outcome.tolerances).sum())
        for trace in recorded
    ]
    order = sorted(range(len(recorded)), key=merits.__getitem__)
    stretches = list(dict.fromkeys([order[0], order[-1]]))
    others = [n for n in task.observation_names if n not in tracked and n not in task.set_points]
    rows = [("tracked", at, name) for at, name in enumerate(tracked)]
    rows += [("observations", task.observation_names.index(name), name) for name in others]
    rows = (
        rows[:_SIGNALS]
        + [("commands", *pair) for pair in enumerate(task.command_names)][:_COMMANDS]
    )
    figure = new_figure(10, 1.5 * len(rows) + 0.7)
    panels = figure.subplots(len(rows), len(stretches), sharex="col", squeeze=False)
    for column, stretch in zip(panels.T, stretches, strict=True):
        old = recorded[stretch]
        for axes, (part, at, name) in zip(column, rows, strict=True):
            turning = part != "commands" and name in task.wrapped
            measured = getattr(old, part)[:, at]
            measured = np.unwrap(measured) if turning else measured
            lines = [
                (getattr(new, part)[:, at], 0, "#2b6cb0", predicted_as)
                for new in comparison.predicted[stretch :: len(recorded)]
            ]
            lines += [(measured, 0, "#d9822b", recorded_as)]
            if part == "tracked":
                lines += [((old.tracked - old.errors)[:, at], -1, "black", "target")]
            for values, meeting, colour, label in lines:
                if turning and len(values):  # without jumps, and on the measured line's turn
                    values = np.unwrap(values)
                    apart = measured[meeting] - values[meeting]
                    values += apart - wrap(apart)
                seconds = task.period * np.arange(1, len(values) + 1)
                style = ":" if label == "target" else "-"
                axes.plot(seconds, values, style, color=colour, label=label, linewidth=1)
            axes.set_ylabel(literal(name))
        column[-1].set_xlabel("seconds")
    handles, labels = panels[0, 0].get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    panels[0, 0].legend(
        legend.values(), legend, loc="lower left", bbox_to_anchor=(0, 1), ncol=3, frameon=False
    )
    return figure
