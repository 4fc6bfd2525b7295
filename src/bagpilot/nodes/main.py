"""Starts a node. It takes over the signals before any slow import, so Ctrl-C is always clean.

rclpy's own handlers would close the context before a last message could leave.
"""

import signal
import sys
from functools import partial
from pkgutil import resolve_name


def run(name: str) -> None:
    """Run the class `<Name>` of the module `bagpilot.nodes.<name>` until a signal comes."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: received.append(number))
    try:
        program = resolve_name(f"bagpilot.nodes.{name}:{name.title().replace('_', '')}")
    except ModuleNotFoundError as error:
        print(f"{name}: {error}. Source ROS 2, or install bagpilot's 'ros' extra", file=sys.stderr)
        sys.exit(2)
    status = program.run(lambda: bool(received))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # Python restores the defaults as it exits
    sys.exit(status)


simulator = partial(run, "simulator")
learner = partial(run, "learner")
controller = partial(run, "controller")
bridge = partial(run, "bridge")
watchdog = partial(run, "watchdog")

if __name__ == "__main__":
    run(sys.argv.pop(1))
