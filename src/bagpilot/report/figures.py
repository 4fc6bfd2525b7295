"""What all pictures share."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

from matplotlib.figure import Figure

from bagpilot import plugins
from bagpilot.files import MARK, PICTURE, PathLike, check_folder
from bagpilot.policy.base import Policy
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task


def new_figure(width: float, height: float) -> Figure:
    """A figure, in inches, that needs no display and that pyplot does not hold on to."""
    return Figure(figsize=(width, height), dpi=110, constrained_layout=True)


def png(figure: Figure) -> bytes:
    content = BytesIO()
    figure.savefig(content, format="png", metadata={"Software": MARK})
    return content.getvalue()


def literal(text: str) -> str:
    """A user's text, kept from being read as mathematics."""
    return text.replace("$", r"\$")


def task_figures(task: Task, policy: Policy, samples: Samples) -> dict[str, Figure]:
    """The pictures that the task's `pictures` names.

    Each `bagpilot.picture` entry point is a function of these arguments that gives a figure, or
    None for a policy that it cannot show.
    """
    drawn = {
        name: plugins.find("picture", name)(task, policy, samples) for name in task.spec.pictures
    }
    return {name: figure for name, figure in drawn.items() if figure is not None}


def check_figures(names: Iterable[str], folder: PathLike) -> None:
    """Refuse, before the work, what `save_figures` would refuse."""
    check_folder(folder)
    for name in names:
        PICTURE.check(Path(folder, f"{name}.png"))


def save_figures(figures: dict[str, Figure], folder: PathLike) -> list[Path]:
    return [PICTURE.write(Path(folder, f"{name}.png"), png(f)) for name, f in figures.items()]
