"""Starts a node. It takes over the signals before any slow import, so Ctrl-C is always clean.

rclpy's own handlers would close the context before a last message could leave.
"""

import os
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from bagpilot.errors import missing_library
from bagpilot.nodes.runtime import events

# Set by the launch files. SIGTERM ends `ros2 launch` but not its nodes, which must not run on.
ENDS_WITH_PARENT = "BAGPILOT_ENDS_WITH_PARENT"
_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# Ctrl-Z and Ctrl-\ reach bridge and watchdog together, and would leave the last command in force.
_ALSO_ENDING = dict.fromkeys(("bridge", "watchdog"), (signal.SIGTSTP, signal.SIGQUIT))
_NODES = {
    "simulator": "bagpilot.nodes.simulator:Simulator",
    "learner": "bagpilot.nodes.learner:Learner",
    "controller": "bagpilot.nodes.controller:Controller",
    "bridge": "bagpilot.nodes.bridge.node:Bridge",
    "watchdog": "bagpilot.nodes.watchdog:Watchdog",
}
# The values of a node's `mode` that another class serves.
_MODES = {"simulator": {"standin": "bagpilot.nodes.stand_in.node:StandIn"}}
_LOOK_SECONDS = 0.02


def run(name: str) -> None:
    """Run the node of that name until a signal comes."""
    received: list[int] = []
    for number in (*_ENDING, *_ALSO_ENDING.get(name, ())):
        signal.signal(number, lambda number, _: received.append(number))
    # `ros2 run` does not pass on SIGTERM either, and an orphan must not drive a robot.
    parent = os.getppid() if os.environ.pop(ENDS_WITH_PARENT, "") or name == "bridge" else None

    def ending() -> bool:
        return bool(received) or (parent is not None and os.getppid() != parent)

    if name == "watchdog" and events.VARIABLE not in os.environ:  # our commands give it a session
        parent = _leave_the_group(ending)
    try:
        program = resolve_name(_NODES[name])
    except ModuleNotFoundError as error:
        print(f"{name}: {missing_library(error)}", file=sys.stderr)
        sys.exit(2)
    status = program.run(ending, _MODES.get(name, {}))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # Python restores the defaults as it exits
    sys.exit(status)


def _leave_the_group(ending: Callable[[], bool]) -> int:
    """Go on as a child in a session of its own, and give the id of the process left behind.

    `kill -9` of a process group then cannot take bridge and watchdog together. The process left
    behind only passes on the wish to end, and the exit status.
    """
    behind = os.getpid()
    if (child := os.fork()) == 0:
        os.setsid()
        return behind
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if ending():
            os.kill(child, signal.SIGTERM)
        time.sleep(_LOOK_SECONDS)
    status = os.waitstatus_to_exitcode(ended[1])
    sys.exit(status if status >= 0 else 128 - status)


simulator = partial(run, "simulator")
learner = partial(run, "learner")
controller = partial(run, "controller")
bridge = partial(run, "bridge")
watchdog = partial(run, "watchdog")

if __name__ == "__main__":
    run(sys.argv.pop(1))
