"""From a source to a new task file."""

import os
import re
from pathlib import Path

from bagpilot.drafts.draft import Draft
from bagpilot.errors import BagpilotError
from bagpilot.task.loading import make_task
from bagpilot.task.yaml_text import parse_yaml
from bagpilot.worlds.descriptions import is_description


def task_file(name: str) -> Path:
    """`robot` and `robot.yaml` both stand for the file robot.yaml."""
    return Path(name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")


def write_draft(name: str, source: Path, target: Path) -> Draft:
    """Draft a task from a bag, a log or a URDF. A file that exists is never overwritten."""
    name = re.sub(r"^(?=\d)|\W", "_", task_file(name).stem, flags=re.ASCII)
    try:
        if os.path.lexists(target):
            raise FileExistsError
        draft = _draft(source, target.parent)
        text = draft.text(name)
        make_task(parse_yaml(text))
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise BagpilotError(f"{target} exists, and is never overwritten: name another") from None
    except OSError as error:
        raise BagpilotError(f"cannot write {target}: {error.strerror}") from None
    return draft


def _draft(source: Path, folder: Path) -> Draft:
    # Each kind of source needs another slow import.
    if is_description(source):
        from bagpilot.drafts.from_urdf import draft_from_urdf

        whole, folder = source.resolve(), folder.resolve()
        near = whole.is_relative_to(folder.parent) and folder.parent != folder.parent.parent
        return draft_from_urdf(source, os.path.relpath(whole, folder) if near else str(whole))
    from bagpilot.drafts.from_bag import draft_from_bag
    from bagpilot.drafts.from_log import draft_from_log
    from bagpilot.samples.bags.reader import Bag
    from bagpilot.samples.loading import open_recording

    recording = open_recording(source)
    return draft_from_bag(recording) if isinstance(recording, Bag) else draft_from_log(recording)
