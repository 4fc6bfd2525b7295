"""The way that the policy of each iteration takes, seen from above."""

from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from bagpilot.arrays import Floats
from bagpilot.markers import Marker
from bagpilot.parallel import run_all
from bagpilot.policy.base import Policy
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.report.figures import new_figure
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation

MAX_TRACKS = 16
_GRACE = 1.1  # earlier policies get this much of the time that the last one needed
_POINT_SECONDS = 0.1
_CLOSE_UP_SECONDS = 20
_PARALLEL_FROM = 100_000  # steps in all; below this, starting processes costs more than it saves


class Track(NamedTuple):
    """One episode from above."""

    points: Floats  # a row of seconds, x and y for each
    steps: int
    outcome: str  # "succeeds", "fails" or "goes on"
    markers: list[Marker]


def ride(task: Task, policy: Policy, max_steps: int) -> Track:
    """The first episode of seed 0, up to that many steps. Without odometry it has no points."""
    points: list[tuple[float, ...]] = []
    with Simulation(task) as simulation:
        seconds = 0.0
        for step in play(simulation, policy.start(), 0):
            seconds += step.duration
            over = step.last or step.number >= max_steps
            if over or seconds >= len(points) * _POINT_SECONDS:
                if (odometry := simulation.world.odometry()) is None:
                    break
                points.append((seconds, *odometry.position[:2]))
            if over:
                break
        outcome = "fails" if step.terminated else "goes on"
        if simulation.episode.succeeded():
            outcome = "succeeds"
        return Track(np.array(points), step.number, outcome, simulation.world.markers())


def iteration_tracks(task: Task, policy: GreedyPolicy) -> dict[int, Track]:
    """By the iteration's number, from 1. Past `MAX_TRACKS`, an even choice of them."""
    last, count = ride(task, policy, task.max_steps), max(1, len(policy.iterates))
    if not len(last.points):
        return {}
    limit = round(_GRACE * last.steps) if last.outcome == "succeeds" else task.max_steps
    numbers = np.unique(np.linspace(1, count, MAX_TRACKS).round().astype(int))[:-1].tolist()
    jobs = [
        (task, GreedyPolicy(policy.info, policy.basis, policy.iterates[number - 1]), limit)
        for number in numbers
    ]
    tracks = run_all(ride, jobs, None if limit * len(jobs) >= _PARALLEL_FROM else 1)
    return {**dict(zip(numbers, tracks, strict=True)), count: last}


def draw(task: Task, policy: Policy, samples: Samples) -> Figure | None:
    """The whole of each track, and its start close up. It needs a world with odometry."""
    if not isinstance(policy, GreedyPolicy) or task.spec.world is None:
        return None
    if not (tracks := iteration_tracks(task, policy)):
        return None
    figure = new_figure(11, 4.6)
    close_up, whole = figure.subplots(1, 2, gridspec_kw={"width_ratios": (2, 3)})
    colours = colormaps["viridis_r"](np.linspace(0.08, 1, len(tracks)))
    for (number, track), colour in zip(tracks.items(), colours, strict=True):
        seconds, x, y = track.points.T
        label = f"{number}: {track.outcome} at {seconds[-1]:.1f} s"
        width = 2.2 if number == max(tracks) else 1.2
        for axes, shown in ((whole, seconds >= 0), (close_up, seconds <= _CLOSE_UP_SECONDS)):
            axes.plot(x[shown], y[shown], color=colour, linewidth=width, label=label)
            if track.outcome == "fails" and shown[-1]:
                axes.plot(x[-1], y[-1], "x", color=colour)
    _add_markers(whole, track.markers)
    for axes, title in ((close_up, f"The first {_CLOSE_UP_SECONDS} s"), (whole, "The whole way")):
        axes.set(title=title, xlabel="x (m)", ylabel="y (m)")
        axes.set_aspect("equal", adjustable="datalim")
        axes.grid(alpha=0.3)
    whole.legend(title="After iteration", loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)
    return figure


def _add_markers(axes: Axes, markers: list[Marker]) -> None:
    """Those that are single and round, as a goal is."""
    for marker in markers:
        if marker.shape == "sphere" and len(marker.points) == 1:
            place = marker.points[0][:2]
            axes.add_patch(Ellipse(place, *marker.size[:2], color=marker.colour, zorder=3))
            axes.annotate(marker.name, place, (0, 9), textcoords="offset points", ha="center")
    axes.autoscale_view()
