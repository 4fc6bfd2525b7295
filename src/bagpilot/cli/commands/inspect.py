"""`bagpilot inspect`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.output import show, working


def command(
    path: Annotated[Path, Argument(help="A bag, a CSV log, a URDF or a policy file.")],
    task_name: Annotated[str | None, Option("--task", help="Check it against this task.")] = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Say what a recording, a robot's description or a policy holds."""
    import zipfile

    from bagpilot.worlds.descriptions import is_description, movable_joints, read_description

    with working():
        task = bagpilot.load_task(task_name, overrides or ()) if task_name else None
        is_policy = path.suffix == ".npz" or (
            path.suffix not in (".xlsx", ".ods") and zipfile.is_zipfile(path)
        )
        if is_description(path):
            summary: dict[str, Any] = {"joints": movable_joints(read_description(path))}
        else:
            summary = _policy(path, task) if is_policy else _recording(path, task)
    show(summary, as_json)


def _policy(path: Path, task: "bagpilot.Task | None") -> dict[str, Any]:
    info = bagpilot.load_policy(path, task).info.model_dump(mode="json")
    return {
        "algorithm": info["algorithm"],
        **info["contract"],
        "data_range": info["data_range"],
        **info["provenance"],
    }


def _recording(path: Path, task: "bagpilot.Task | None") -> dict[str, Any]:
    from bagpilot.samples.summary import summarise

    return summarise(path, task)
