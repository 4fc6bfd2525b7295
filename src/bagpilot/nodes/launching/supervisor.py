"""Starts a graph of nodes as processes, without `ros2 launch`, and ends them all together."""

import json
import os
import re
import selectors
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import groupby
from typing import Any

from bagpilot.errors import BagpilotError
from bagpilot.interrupts import uninterrupted
from bagpilot.nodes.launching.graph import NodeSpec
from bagpilot.nodes.runtime import events

_GRACE_SECONDS = 10
Event = dict[str, Any]


def local_environment() -> dict[str, str]:
    """Settings that keep discovery on this machine."""
    humble = {"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {}
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "", **humble}


def node_command(spec: NodeSpec, namespace: str) -> list[str]:
    namespace = spec.namespace or namespace
    command = [sys.executable, "-m", "bagpilot.nodes.main", spec.executable, "--ros-args"]
    command += ["--log-level", "warn", "-r", f"__ns:=/{namespace.strip('/')}"]
    return command + parameter_arguments(spec)


def parameter_arguments(spec: NodeSpec) -> list[str]:
    """JSON is YAML, with every text in quotes: ROS would take a bag named 1e3 for a number."""
    pairs = (f"{name}:={json.dumps(v, ensure_ascii=False)}" for name, v in spec.parameters.items())
    return [word for pair in pairs for word in ("-p", pair)]


class Supervisor:
    """A context manager. Nodes are ended in the order given, so the one that moves comes first."""

    def __init__(
        self,
        nodes: Sequence[NodeSpec],
        namespace: str,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        if find_spec("rclpy") is None:
            raise BagpilotError("this needs rclpy: source ROS 2, or install bagpilot's 'ros' extra")
        for name in (spec.namespace or namespace for spec in nodes):
            if not re.fullmatch(r"(/?[A-Za-z_]\w*)?(/[A-Za-z_]\w*)*/?", name, re.ASCII):
                raise BagpilotError(f"'{name}' cannot be a namespace: use letters, digits, _ and /")
        self._nodes, self._namespace = nodes, namespace
        self._environment = {**os.environ, **(environment or {})}
        self._pipes = selectors.DefaultSelector()
        self.processes: list[subprocess.Popen[bytes]] = []
        self.last_words: list[Event] = []  # what the nodes reported while they ended

    def __enter__(self) -> "Supervisor":
        try:
            for spec in self._nodes:
                with uninterrupted():
                    self._start(spec)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted():
            started = zip(self._nodes, self.processes, strict=False)
            for _, alike in groupby(started, lambda pair: pair[0].executable):
                _end([process for _, process in alike])
            self.keyboard(False)
            while self._pipes.get_map():
                self.last_words += self._read(None)

    def events(self, timeout: float | None = None) -> Iterator[Event]:
        """What the nodes report, until one fails or ends, or all are silent for `timeout`.

        Each event has the `index` of its node. Nodes that finish may end, and the last ends this.
        """
        unfinished = {index for index, spec in enumerate(self._nodes) if spec.finishes}
        while self._pipes.get_map():
            if not self._pipes.select(timeout):
                raise BagpilotError(f"the nodes have reported nothing for {timeout:g} s")
            for event in self._read(0):
                if event["event"] == "error":
                    raise BagpilotError(event["message"])
                if event["event"] != "exit":
                    yield event
                elif event["index"] in unfinished and self.processes[event["index"]].wait() == 0:
                    unfinished.remove(event["index"])
                    if not unfinished:
                        return
                else:
                    raise BagpilotError(f"the {event['node']} node has ended unexpectedly")

    def order(self, index: int, service: str) -> None:
        """Call one of a node's Trigger services; a refusal comes as a `warning` event."""
        pipe = self.processes[index].stdin
        assert pipe is not None
        with suppress(BrokenPipeError):
            pipe.write(f"{service}\n".encode())

    def keyboard(self, listen: bool) -> None:
        """Whether lines on standard input come as `typed` events."""
        if listen:
            self._pipes.register(0, selectors.EVENT_READ)
        elif 0 in self._pipes.get_map():
            self._pipes.unregister(0)

    def _start(self, spec: NodeSpec) -> None:
        reading, writing = os.pipe()
        try:
            process = subprocess.Popen(
                node_command(spec, self._namespace),
                env={**self._environment, events.VARIABLE: f"{writing} {os.getpid()}"},
                stdin=subprocess.PIPE,
                stdout=2,  # what a native library prints must not spoil --json
                bufsize=0,
                pass_fds=[writing],
                start_new_session=True,  # Ctrl-C comes here alone, and is passed on in order
            )
        finally:
            os.close(writing)
        source = {"node": spec.executable, "index": len(self.processes)}
        self.processes.append(process)
        self._pipes.register(reading, selectors.EVENT_READ, (source, bytearray()))

    def _read(self, timeout: float | None) -> list[Event]:
        found: list[Event] = []
        for key, _ in self._pipes.select(timeout):
            data = os.read(key.fd, 1 << 16)
            if key.fd == 0:
                if data:
                    found.append({"event": "typed", "line": data.decode(errors="replace").strip()})
                else:
                    self.keyboard(False)
                continue
            source, pending = key.data
            if data:
                *lines, pending[:] = (pending + data).split(b"\n")
                found += [json.loads(line) | source for line in lines]
            else:
                self._pipes.unregister(key.fd)
                os.close(key.fd)
                found.append({"event": "exit", **source})
        return found


def _end(processes: Sequence[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        try:
            process.communicate(timeout=_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
