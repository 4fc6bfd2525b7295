"""Starts a graph of nodes as processes, without `ros2 launch`, and ends them all together."""

import json
import os
import re
import selectors
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from bagpilot.errors import BagpilotError
from bagpilot.interrupts import uninterrupted
from bagpilot.nodes import events
from bagpilot.nodes.graph import NodeSpec

_GRACE_SECONDS = 10
Event = dict[str, Any]


def local_environment() -> dict[str, str]:
    """Settings that keep discovery on this machine."""
    humble = {"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {}
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "", **humble}


def node_command(spec: NodeSpec, namespace: str) -> list[str]:
    command = [sys.executable, "-m", "bagpilot.nodes.main", spec.executable, "--ros-args"]
    command += ["--log-level", "warn", "-r", f"__ns:=/{namespace.strip('/')}"]
    for name, value in spec.parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]  # JSON is YAML
    return command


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
        if not re.fullmatch(r"(/?[A-Za-z_]\w*)?(/[A-Za-z_]\w*)*/?", namespace, re.ASCII):
            raise BagpilotError(
                f"'{namespace}' cannot be a namespace: use letters, digits, _ and /"
            )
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
            for process in self.processes:
                process.terminate()
                try:
                    process.wait(_GRACE_SECONDS)
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.wait()
            while self._pipes.get_map():
                self.last_words += self._read(None)

    def events(self, timeout: float | None = None) -> Iterator[Event]:
        """What the nodes report, until one fails or ends, or all are silent for `timeout`."""
        while self._pipes.get_map():
            if not self._pipes.select(timeout):
                raise BagpilotError(f"the nodes have reported nothing for {timeout:g} s")
            for event in self._read(0):
                if event["event"] == "error":
                    raise BagpilotError(event["message"])
                if event["event"] == "exit":
                    raise BagpilotError(f"the {event['node']} node has ended unexpectedly")
                yield event

    def _start(self, spec: NodeSpec) -> None:
        reading, writing = os.pipe()
        try:
            process = subprocess.Popen(
                node_command(spec, self._namespace),
                env={**self._environment, events.VARIABLE: f"{writing} {os.getpid()}"},
                stdin=subprocess.DEVNULL,
                pass_fds=[writing],
                start_new_session=True,  # Ctrl-C comes here alone, and is passed on in order
            )
        finally:
            os.close(writing)
        self.processes.append(process)
        self._pipes.register(reading, selectors.EVENT_READ, (spec.executable, bytearray()))

    def _read(self, timeout: float | None) -> list[Event]:
        found: list[Event] = []
        for key, _ in self._pipes.select(timeout):
            name, pending = key.data
            if data := os.read(key.fd, 1 << 16):
                *lines, pending[:] = (pending + data).split(b"\n")
                found += map(json.loads, lines)
            else:
                self._pipes.unregister(key.fd)
                os.close(key.fd)
                found.append({"node": name, "event": "exit"})
        return found
