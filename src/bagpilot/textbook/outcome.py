"""What an experiment found: figures beside the published ones, and curves with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bagpilot.arrays import Floats
from bagpilot.report.figures import new_figure

_RESAMPLES = 2000


def interval(runs: ArrayLike) -> Floats:
    """The ends of the 95% bootstrap interval of the mean over the first axis."""
    values = np.asarray(runs, float)
    count = len(values)
    shares = np.random.default_rng(0).multinomial(count, np.ones(count) / count, _RESAMPLES) / count
    return np.asarray(
        np.percentile(np.einsum("br,r...->b...", shares, values), [2.5, 97.5], axis=0)
    )


class Row(NamedTuple):
    """A line of the table. `key` names it in JSON; `published` is None where nothing was."""

    key: str
    published: Any
    measured: Any
    interval: list[float] | None = None

    @classmethod
    def mean(cls, key: str, published: Any, runs: ArrayLike) -> "Row":
        """The mean over independent runs."""
        values = np.asarray(runs, float)
        ends = interval(values).tolist() if len(values) > 1 else None
        return cls(key, published, float(values.mean()), ends)


class Curve:
    """The mean of `runs[run, point]`. Ours are drawn dashed."""

    def __init__(self, label: str, x: ArrayLike, runs: ArrayLike, ours: bool = False) -> None:
        values = np.asarray(runs, float)
        self.label, self.ours, self.runs = f"ours: {label}" if ours else label, ours, len(values)
        self.x, self.mean, (self.low, self.high) = np.asarray(x), values.mean(0), interval(values)

    def summary(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("x", "mean", "low", "high")}
        return {"runs": self.runs, **arrays}


class Plot(NamedTuple):
    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    x_scale: str = "log"
    y_scale: str = "linear"


@dataclass
class Outcome:
    """All but `timings` depends on the seed alone."""

    protocol: dict[str, Any]
    rows: list[Row]
    plots: list[Plot]
    timings: dict[str, float] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        """As JSON values."""
        return {
            "protocol": self.protocol,
            "published": {row.key: row.published for row in self.rows},
            "measured": {row.key: row.measured for row in self.rows},
            "intervals": {row.key: row.interval for row in self.rows if row.interval},
            "curves": {p.title: {c.label: c.summary() for c in p.curves} for p in self.plots},
            **self.timings,
        }

    def figure(self) -> Figure:
        figure = new_figure(max(5.2 * len(self.plots), 7), 4.6)
        for axes, plot in zip(
            figure.subplots(1, len(self.plots), squeeze=False)[0], self.plots, strict=True
        ):
            for curve in plot.curves:
                style = ("." if len(curve.x) < 20 else "") + ("--" if curve.ours else "-")
                (line,) = axes.plot(curve.x, curve.mean, style, label=curve.label)
                axes.fill_between(
                    curve.x, curve.low, curve.high, color=line.get_color(), alpha=0.18, linewidth=0
                )
            axes.set(title=plot.title, xlabel=plot.x_label, ylabel=plot.y_label)
            axes.set(xscale=plot.x_scale, yscale=plot.y_scale)
            axes.grid(alpha=0.3)
            axes.legend(
                loc="upper center", bbox_to_anchor=(0.5, -0.16), ncol=2, fontsize=8, frameon=False
            )
        return figure
