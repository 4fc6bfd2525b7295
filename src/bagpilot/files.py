"""Where the package's own files are, and how outputs are written."""

import os
from functools import cache
from pathlib import Path

from bagpilot.errors import BagpilotError

PathLike = str | os.PathLike[str]


@cache
def share_folder() -> Path:
    """The folder that holds `config/` and `urdf/`: the checkout, or the installation's share."""
    for parent in Path(__file__).resolve().parents:
        for folder in (parent, parent / "share" / "bagpilot"):
            if (folder / "package.xml").is_file() and (folder / "config/cartpole.yaml").is_file():
                return folder
    raise BagpilotError("the built-in tasks are missing from this installation: install it again")


def write_atomically(path: PathLike, content: bytes) -> Path:
    """Write the whole file or leave the old one."""
    target = Path(path)
    partial = target.parent / f".{target.name}.{os.getpid()}.partial"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise BagpilotError(f"cannot write {target}: {error.strerror}") from error
    return target
