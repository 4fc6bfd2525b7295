"""A sweep's runs as a summary, a spreadsheet and a plot."""

import csv
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from io import StringIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bagpilot.files import FileKind
from bagpilot.report.figures import literal, new_figure

Runs = Sequence[Mapping[str, Any]]
MEASURES = ("success_rate", "mean_steps", "mean_return")
SPREADSHEET = FileKind.starting("a table of runs", r"([^\n]*,)?seed,transitions,success_rate,")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def summarise(runs: Runs) -> list[dict[str, Any]]:
    """For each combination of settings: each measure's mean over seeds, and its standard error."""
    groups = defaultdict(list)
    for run in runs:
        groups[json.dumps(run["settings"])].append(run)
    rows = []
    for group in groups.values():
        row = {"settings": group[0]["settings"], "runs": len(group)}
        row["refused"] = sum("error" in run for run in group)
        for measure in MEASURES:
            values = [run[measure] for run in group if measure in run]
            row[measure] = float(np.mean(values)) if values else None
            spread = float(np.std(values, ddof=1)) if len(values) > 1 else 0.0
            row[f"{measure}_error"] = spread / max(len(values), 1) ** 0.5
        rows.append(row)
    return rows


def spreadsheet(runs: Runs) -> bytes:
    """CSV, a row a run."""

    def cell(value: Any) -> Any:
        if isinstance(value, int | float):
            return value
        # A spreadsheet would run text that begins like a formula.
        text = _text(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

    rows = [
        {**run["settings"], **{k: v for k, v in run.items() if k != "settings"}} for run in runs
    ]
    columns = list(dict.fromkeys(key for row in rows for key in row))
    content = StringIO()
    csv.writer(content).writerows(
        [map(cell, columns), *([cell(row.get(key, "")) for key in columns] for row in rows)]
    )
    return content.getvalue().encode()


def plot(summary: Runs) -> Figure:
    """The first varied key along the axis, and a line for each combination of the others."""
    first, *others = list(summary[0]["settings"]) or [""]
    lines = defaultdict(list)
    for row in summary:
        lines[", ".join(f"{key}={_text(row['settings'][key])}" for key in others)].append(row)
    figure = new_figure(11, 3.6)
    for axes, measure in zip(figure.subplots(1, 3), MEASURES, strict=True):
        for label, rows in lines.items():
            means = np.array([row[measure] for row in rows], float)
            errors = [row[f"{measure}_error"] for row in rows]
            axes.errorbar(
                range(len(rows)), means, errors, marker="o", capsize=3, label=literal(label)
            )
            ticks = [literal(_text(row["settings"].get(first, ""))) for row in rows]
            axes.set_xticks(range(len(rows)), ticks)
        axes.set(title=measure.replace("_", " "), xlabel=literal(first))
        axes.grid(alpha=0.3)
    if others:
        figure.axes[0].legend(fontsize=8)
    figure.suptitle(f"Mean and standard error over {summary[0]['runs']} seeds", fontsize=9)
    return figure
