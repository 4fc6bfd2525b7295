"""`export`: a controller as a file that needs no Python."""

from pathlib import Path
from typing import Any

from bagpilot.errors import BagpilotError
from bagpilot.files import MARK, FileKind, PathLike
from bagpilot.policy.base import Policy
from bagpilot.policy.export.c_header import c_header
from bagpilot.policy.export.controller import trace_controller
from bagpilot.policy.export.onnx_model import onnx_model
from bagpilot.task.task import Task

_HEADER = FileKind.starting("a C header", rf"/\* {MARK}")
_ONNX = FileKind.starting("an ONNX model", rf"\x08.\x12.{MARK}")


def export(task: Task, policy: Policy, path: PathLike) -> dict[str, Any]:
    """Write `NAME.h` or `NAME.onnx`; give the names of its inputs and outputs, in order."""
    target = Path(path)
    suffix = target.suffix.lower()
    if suffix not in (".h", ".onnx"):
        raise BagpilotError(f"export writes NAME.h or NAME.onnx, not {target}")
    controller = trace_controller(task, policy)
    if suffix == ".h":
        _HEADER.write(target, c_header(controller, target.stem).encode())
    else:
        _ONNX.write(target, onnx_model(controller, target.stem))
    return {
        "file": target,
        "inputs": controller.inputs,
        "outputs": controller.outputs,
        "period": controller.period,
        "memory": controller.memory_size,
        "verdict": policy.info.provenance.get("verdict", "unknown"),
    }
