"""From a source to a new task file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bagpilot.drafts.draft import Draft
from bagpilot.errors import BagpilotError
from bagpilot.files import check_folder, writing
from bagpilot.samples.summary import summarise
from bagpilot.task.loading import load_task, make_task
from bagpilot.task.settings.base import parse
from bagpilot.task.settings.log import LogSpec
from bagpilot.task.task import Task
from bagpilot.task.yaml_text import parse_yaml
from bagpilot.worlds.descriptions import is_description

_TRIAL_EPISODES, _TRIAL_STEPS = 3, 30


def task_file(name: str) -> Path:
    """`robot` and `robot.yaml` both stand for the file robot.yaml."""
    return Path(name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")


def write_draft(name: str, source: Path, target: Path, overrides: Sequence[str] = ()) -> Draft:
    """Draft a task from a bag, a log or a URDF. A file that exists is never overwritten.

    `overrides` say what the source cannot: `log.key=value`, or a xacro's `name:=value`.
    """
    name = re.sub(r"^(?=\d)|\W", "_", task_file(name).stem, flags=re.ASCII)
    if os.path.lexists(target):
        raise BagpilotError(f"{target} exists, and is never overwritten: name another")
    check_folder(target.parent)
    draft = _draft(source, target.parent, overrides)
    make_task(parse_yaml(draft.text(name)))
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(draft.text(name))
    try:
        draft.checked = _try(load_task(target.absolute()), source)
    except BagpilotError as error:
        draft.checked = {"usable": False, "because": str(error)}
    return draft


def _try(task: Task, source: Path) -> dict[str, Any]:
    """What the draft makes of its own source: its transitions, or a short run of its world."""
    if task.spec.world:
        from bagpilot.worlds.rollouts import collect

        explore = task.spec.explore.model_copy(update={"max_steps": _TRIAL_STEPS})
        samples = collect(Task(task.spec.model_copy(update={"explore": explore})), _TRIAL_EPISODES)
        low, high = samples.bounds()
        moved = dict(zip(task.observation_names, (high - low).tolist(), strict=True))
        return {"usable": any(moved.values()), "transitions": len(samples), "moved_by": moved}
    found = summarise(source, task)
    facts = {key: found[key] for key in ("transitions", "episodes", "dropped")}
    return {"usable": found["transitions"] > sum(found["dropped"].values()), **facts}


def _xacro_argument(text: str) -> tuple[str, str]:
    name, equals, value = text.removeprefix("world.arguments.").partition("=")
    if not equals:
        raise BagpilotError(f"a xacro's argument is given as NAME:=VALUE, not '{text}'")
    return name.removesuffix(":"), value


def _draft(source: Path, folder: Path, overrides: Sequence[str]) -> Draft:
    # Each kind of source needs another slow import.
    if is_description(source):
        from bagpilot.drafts.from_urdf import draft_from_urdf

        whole, folder = source.resolve(), folder.resolve()
        near = whole.is_relative_to(folder.parent) and folder.parent != folder.parent.parent
        named_as = os.path.relpath(whole, folder) if near else str(whole)
        return draft_from_urdf(source, named_as, dict(map(_xacro_argument, overrides)))
    from bagpilot.drafts.from_bag import draft_from_bag
    from bagpilot.drafts.from_log import draft_from_log
    from bagpilot.samples.bags.reader import Bag
    from bagpilot.samples.loading import open_recording

    recording = open_recording(source)
    if isinstance(recording, Bag):
        return draft_from_bag(recording)
    pairs = (override.partition("=") for override in overrides)
    given = {key.removeprefix("log."): parse_yaml(value) for key, _, value in pairs}
    draft = draft_from_log(recording, parse(LogSpec, given))
    for key, value in given.items():
        draft.add("log", key, value)
    return draft
