"""How the policies of `autotune` did in their trials, against the robot time spent."""

from matplotlib.figure import Figure

from bagpilot.learn.rounds.journal import Journal
from bagpilot.report.figures import new_figure

_COLOURS = {"good": "tab:green", "promising": "tab:blue", "unknown": "tab:gray", "poor": "tab:red"}


def learning_curve(journal: Journal) -> Figure:
    figure = new_figure(7, 3.2)
    axes = figure.subplots()
    tried = [(one, one.mean_return) for one in journal.rounds if one.mean_return is not None]
    axes.plot([one.robot_seconds for one, _ in tried], [value for _, value in tried], color="0.7")
    for number, one in enumerate(journal.rounds, 1):
        colour, label = _COLOURS[one.verdict], f"{number}: {one.verdict}"
        if one.mean_return is None:
            axes.axvline(one.robot_seconds, color=colour, linestyle=":")
            place = axes.get_xaxis_transform()
            axes.text(
                one.robot_seconds,
                0.03,
                f"{label}, not tried",
                rotation=90,
                ha="right",
                transform=place,
            )
        else:
            point = one.robot_seconds, one.mean_return
            axes.plot(*point, "o", color=colour)
            axes.annotate(
                f"{label}\n{one.successes} of {one.trials}",
                point,
                (0, 7),
                textcoords="offset points",
                ha="center",
            )
    if journal.baseline_return is not None:
        axes.axhline(journal.baseline_return, color="black", linestyle="--", label="baseline")
        axes.legend(loc="lower right")
    axes.margins(y=0.3)
    axes.set_xlim(0, max(1.15 * journal.rounds[-1].robot_seconds, 1))
    axes.set(
        xlabel="seconds of robot time before the policy was learned", ylabel="mean return in trials"
    )
    return figure
