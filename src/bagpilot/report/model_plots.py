"""Pictures of a model: prediction against measurement, and how its errors grow."""

import numpy as np
from matplotlib.figure import Figure

from bagpilot.assess.identification import Identification
from bagpilot.model.prediction import predict
from bagpilot.report.figures import literal, new_figure

_ROWS, _EPISODES, _SIGNALS = 2000, 12, 8  # more cannot be read
_GOOD_FOR = 0.3  # a short prediction runs until it errs by this share of the motion


def prediction_figure(found: Identification) -> Figure:
    """The first episodes, one after another, above the commands that drove them.

    Where the free run is lost, as on an unstable robot, short predictions are drawn too.
    """
    task, series, best = found.model.task, found.tested.series, found.model.structures[0]
    shown = np.flatnonzero(np.cumsum(series.first)[:_ROWS] <= _EPISODES)
    seconds, gaps = shown * series.period, np.flatnonzero(series.first[shown])[1:]
    given = [name for name, s in task.signals.items() if s.set_point or s.previous_action]
    names = [name for name in task.observation_names if name not in given][:_SIGNALS]
    figure = new_figure(9, 1.2 + 1.5 * (len(names) + 1))
    *panels, below = figure.subplots(len(names) + 1, 1, sharex=True)
    errors = found.model.evidence[best.name]
    steps = int(errors.steps[max(np.sum(errors.relative.max(axis=1) < _GOOD_FOR) - 1, 0)])
    begins = shown[found.free[shown] & (series.age[shown] % max(steps, 2) == 0)]
    short = predict(best, series, begins, steps)
    columns = found.model.outputs.columns(short.reshape(-1, short.shape[2]))
    for panel, name in zip(panels, names, strict=True):
        column = task.observation_names.index(name)
        measured = found.measured[shown, column]
        for values, colour, label in (
            (measured, "0.25", "measured"),
            (np.where(found.free[shown], found.predicted[shown, column], np.nan), "C1", "free run"),
        ):
            broken = (np.insert(line, gaps, np.nan) for line in (seconds, values))
            panel.plot(*broken, color=colour, linewidth=1.2, label=label)
        if name in columns and len(begins) and steps > 1 and found.rmse[name] > measured.std() / 2:
            times = (begins + np.arange(1, steps + 1)[:, None]) * series.period
            lines = panel.plot(times, columns[name].reshape(times.shape), color="C0", linewidth=0.8)
            lines[0].set_label(f"predicted up to {steps * series.period:g} s ahead")
        room = 0.2 * np.ptp(measured) or 1
        panel.set(ylim=(measured.min() - room, measured.max() + room), ylabel=literal(name))
        panel.set_title(f"free-run RMSE {found.rmse[name]:.3g}", loc="right", fontsize="small")
    for name, command in zip(series.command_names, series.commands[shown].T, strict=True):
        below.step(seconds, command, where="post", linewidth=0.8, label=literal(name))
    below.set(xlabel="seconds", ylabel="command", xlim=(0, seconds[-1]))
    below.legend(loc="upper right", fontsize="small")
    labelled = max(panels, key=lambda panel: len(panel.lines)).get_legend_handles_labels()
    panels[0].legend(*labelled, loc="lower left", bbox_to_anchor=(0, 1), ncol=3, frameon=False)
    return figure


def errors_figure(found: Identification) -> Figure:
    """For each predicted signal, every structure's error on rows that it was not fitted to."""
    model, series = found.model, found.model.series
    supported = [structure.name for structure in model.structures]
    best = model.evidence[supported[0]]
    moving = np.flatnonzero(best.motion.any(axis=0))[:_SIGNALS].tolist() or [0]
    across = min(len(moving), 3)
    down = -(-len(moving) // across)
    figure = new_figure(3.5 + 3 * across, 0.6 + 2.6 * down)
    seconds = best.steps * series.period
    for place, output in enumerate(moving):
        panel = figure.add_subplot(down, across, place + 1)
        panel.plot(seconds, best.motion[:, output], "k:", label="predicting no change")
        for name, errors in model.evidence.items():
            kept = name in supported
            panel.plot(
                seconds,
                errors.error[:, output],
                ".-" if kept else "--",
                alpha=0.5 + kept / 2,
                label=name,
            )
        panel.set(xscale="log", xlabel="seconds ahead", title=literal(series.names[output]))
        panel.minorticks_off()
        panel.set_xticks(seconds[::2], [f"{time:.3g}" for time in seconds[::2]])
        if best.error[:, output].min() > 0 and best.motion[:, output].max() > 0:
            panel.set(
                yscale="log",
                ylim=(best.error[:, output].min() / 2, 3 * best.motion[:, output].max()),
            )
        if not place:
            panel.set_ylabel("held-out RMSE")
            handles = panel.get_legend_handles_labels()
    figure.axes[across - 1].legend(
        *handles,
        title="solid: supported",
        fontsize="small",
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    return figure


FIGURES = {"prediction": prediction_figure, "errors": errors_figure}
