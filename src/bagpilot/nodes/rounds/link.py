"""The learner node's side of the rounds: it counts what is done, and asks the worker for more."""

import json
import select
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bagpilot.errors import BagpilotError
from bagpilot.policy.assignment import Assignment

_ENDING_SECONDS = 3.0


class Decision(NamedTuple):
    assignment: Assignment | None  # none at the end
    newest: str | None  # the policy file that `try` means
    trained: dict[str, Any] | None  # what `train` said of it, if it is new
    summary: dict[str, Any]


class RoundsLink:
    """`settings` are those of `Rounds`, with `task`, `set`, `bag` and `report`."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._worker = subprocess.Popen(
            [sys.executable, "-m", "bagpilot.nodes.rounds.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._assignment: Assignment | None = None
        self._episodes = self._steps = 0
        self._seconds = 0.0
        self.deciding = False
        self._send(settings)
        self.bag = Path(self._receive()["bag"])

    def count(self, seconds: float, ended_after: int | None) -> bool:
        """Take a step, and the length of the episode if it ended; say whether to `ask`."""
        self._seconds += seconds
        if ended_after is None or self._assignment is None:
            return False
        self._episodes, self._steps = self._episodes + 1, self._steps + ended_after
        return self._assignment.is_done(self._episodes, self._steps)

    def ask(self, files: Sequence[Path] | None) -> None:
        """`files` are the bag's finished ones."""
        self._send({"seconds": self._seconds, "episodes": self._episodes, "files": files})
        self._assignment, self.deciding = None, True
        self._episodes, self._steps, self._seconds = 0, 0, 0.0

    def decision(self) -> Decision | None:
        """The answer to `ask`, once it has come."""
        assert self._worker.stdout is not None
        if not (self.deciding and select.select([self._worker.stdout], [], [], 0)[0]):
            return None
        answer = self._receive()
        assigned = answer.pop("assignment")
        self._assignment, self.deciding = Assignment(**assigned) if assigned else None, False
        return Decision(self._assignment, **answer)

    def close(self) -> None:
        """Let the worker note the time spent. The journal is whole even if it is killed."""
        if not self.deciding:
            self.ask(None)
            with suppress(subprocess.TimeoutExpired):
                self._worker.wait(_ENDING_SECONDS)
        self._worker.kill()
        self._worker.communicate()

    def _send(self, message: Mapping[str, Any]) -> None:
        assert self._worker.stdin is not None
        with suppress(BrokenPipeError):  # `_receive` says why
            self._worker.stdin.write(json.dumps(message, default=str).encode() + b"\n")

    def _receive(self) -> dict[str, Any]:
        assert self._worker.stdout is not None
        answer = json.loads(self._worker.stdout.readline() or '{"error": "training was killed"}')
        if "error" in answer:
            raise BagpilotError(answer["error"])
        return dict(answer)
