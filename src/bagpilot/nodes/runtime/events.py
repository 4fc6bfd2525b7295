"""How nodes report to the command that started them: JSON lines on an inherited pipe."""

import json
import os
from contextlib import suppress
from typing import Any

# Holds "<the pipe's descriptor> <the command's process id>".
VARIABLE = "BAGPILOT_SUPERVISOR"


class Reporter:
    """Does nothing for a node that `ros2 run` or `ros2 launch` started."""

    def __init__(self, node_name: str) -> None:
        self._name = node_name
        self._pipe, self._parent = map(int, os.environ.pop(VARIABLE, "0 0").split())
        self.supervised = bool(self._parent)

    def send(self, event: str, **facts: Any) -> None:
        if self.supervised:
            line = json.dumps({"node": self._name, "event": event, **facts}) + "\n"
            with suppress(BrokenPipeError), open(self._pipe, "w", closefd=False) as pipe:
                pipe.write(line)

    def orphaned(self) -> bool:
        """Whether the command has been killed, which its nodes must not outlive."""
        return self.supervised and os.getppid() != self._parent
