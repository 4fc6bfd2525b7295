"""The terminal of `record` and `deploy`: what the robots are doing, and a person's go-ahead."""

import os
import signal
import sys
import termios
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from bagpilot.streams import diverted

Arm = Annotated[bool, Option("--arm", help="Arm once all is connected. THE ROBOT WILL MOVE.")]
SimTime = Annotated[
    bool, Option("--use-sim-time", help="The robot is simulated: keep the period by /clock.")
]
Settle = Annotated[float, Option(min=0, help="Seconds for DDS to find everyone, before arming.")]
Viewers = Annotated[
    list[str] | None, Option("--viewer", help="A node that only watches the command; repeatable.")
]
_PROMPTS = {"disarmed": "Type arm and Enter to arm", "waiting": "Press Enter to begin an episode"}


class Operator:
    """Runs a graph with bridges until they or its rounds are done. Ctrl-C is no failure."""

    def __init__(self, graph: Sequence[Any], namespace: str) -> None:
        self._graph, self._namespace = graph, namespace
        self._phases = {index: "" for index, spec in enumerate(graph) if spec.finishes}
        self._ended = dict.fromkeys(self._phases, 0)
        self._interactive = _in_foreground()
        self._reports: list[dict[str, Any]] = []

    def run(self) -> None:
        from bagpilot.nodes.launching.supervisor import Supervisor

        # Ctrl-Z would leave the robot running behind a terminal that says "Stopped".
        signal.signal(signal.SIGTSTP, lambda *_: signal.raise_signal(signal.SIGINT))
        nodes = Supervisor(self._graph, self._namespace)
        try:
            with diverted(1, 2), suppress(KeyboardInterrupt), nodes:
                nodes.keyboard(self._interactive)
                for event in nodes.events():
                    if event["event"] == "typed":
                        self._obey(nodes, event["line"])
                    elif event["event"] == "concluded":
                        break
                    else:
                        self._hear(event)
        finally:
            self._reports += nodes.last_words

    def record(self, bag: Path) -> dict[str, Any]:
        """Run a graph with a learner, and give its counts. A bag of nothing is removed."""
        existed = bag.exists()
        try:
            self.run()
        finally:
            counts = next(iter(self.reported("recorded")), {})
            if empty := counts and not (counts["transitions"] or counts["gaps"]):
                _remove_empty(bag, existed)  # it would only block its name
        nothing = {"episodes": 0, "transitions": 0}
        return {"bag": bag if counts and not empty else None, **(counts or nothing)}

    def reported(self, kind: str) -> list[dict[str, Any]]:
        """The facts in the nodes' last words of one kind, in the order of the nodes."""
        return [
            {key: value for key, value in event.items() if key not in ("node", "event", "index")}
            for event in sorted(self._reports, key=lambda event: event.get("index", 0))
            if event["event"] == kind
        ]

    def _hear(self, event: dict[str, Any]) -> None:
        place = f"/{(self._graph[event['index']].namespace or self._namespace).strip('/')}"
        message = event.get("message", "")
        if event["event"] == "summary":
            self._reports.append(event)
        elif event["event"] == "episode":
            message = self._progress(event)
        elif event["event"] == "trained":
            message = "learned from {transitions} transitions: {verdict}".format(**event["result"])
        elif event["event"] == "status":
            phase = self._phases[event["index"]] = event["phase"]
            if self._interactive and phase in _PROMPTS:
                termios.tcflush(0, termios.TCIFLUSH)  # what was typed before answers nothing
                message += f". {_PROMPTS[phase]}"
            elif phase == "disarmed":
                service = f"{place.rstrip('/')}/arm"
                message += f". To arm: ros2 service call {service} std_srvs/srv/Trigger"
            elif phase in ("running", "homing", "done"):
                return  # the episode's own line says enough
        if message:
            print(f"{place}: {message}", file=sys.stderr)

    def _progress(self, event: dict[str, Any]) -> str:
        """A line an episode: a bar that redraws itself would wipe out what a person types."""
        self._ended[event["index"]] += 1
        ended, total = (
            self._ended[event["index"]],
            self._graph[event["index"]].parameters["episodes"],
        )
        count = f"[{'#' * (20 * ended // total):.<20}] {ended} of {total}" if total else ended
        outcome = "success" if event["success"] else "failure"
        return f"episode {count}: {event['steps']} steps, {outcome}"

    def _obey(self, nodes: Any, line: str) -> None:
        phase, service = {"arm": ("disarmed", "arm"), "": ("waiting", "reset")}.get(
            line, (None, "")
        )
        for index in self._phases:
            if self._phases[index] == phase:
                nodes.order(index, service)


def _remove_empty(bag: Path, keep_folder: bool) -> None:
    """Only the learner's own files: anyone may have put others there since."""
    for name in (f"{bag.absolute().name}_0.mcap", "metadata.yaml"):
        (bag / name).unlink(missing_ok=True)
    if not keep_folder:
        with suppress(OSError):
            bag.rmdir()


def _in_foreground() -> bool:
    """Whether a person can type to us. Reading from the background would suspend the command."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False
