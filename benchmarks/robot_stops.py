"""How soon `stop` reaches a robot after each cause, in periods of 50 ms, with default time-outs.

A trial passes if nothing pushed before arming, the last stop came within three periods (within a
second for frozen values), nothing pushed once the cause was gone, and arming moved the robot again.
Times run from when the cause was sent until a second subscriber of the command has the stop.

--under ends a whole `bagpilot deploy` or `ros2 launch`, a node of it, or a shell's process group.
"""

import math
import os
import random
import shlex
import signal
import statistics
import time
from typing import Any

import psutil
from robot_bench import BAGPILOT, load, parser, probe_in, rig, sets
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import Trigger

from bagpilot.nodes.launching.graph import NodeSpec
from bagpilot.nodes.launching.supervisor import node_command

PERIOD = 0.05
LIMIT = 2.5
SIGNALS = {
    "SIGKILL controller": ("controller", signal.SIGKILL),
    "SIGKILL bridge": ("bridge", signal.SIGKILL),
    "SIGINT bridge": ("bridge", signal.SIGINT),
    "SIGTERM bridge": ("bridge", signal.SIGTERM),
    "SIGSTOP bridge": ("bridge", signal.SIGSTOP),
}
FAULTS = {
    "silence": "silence",
    "nan": "nan",
    "frozen stamp": "freeze",
    "frozen values": "freeze_values",
    "robot leaves": "leave",
}
CLOCKS = ["clock stands still", "clock jumps back"]
E_STOPS = [f"e-stop {qos}" for qos in rig.EVERY_QOS]
CAUSES = [*FAULTS, "limit", "rival speaks", *CLOCKS, *E_STOPS, *SIGNALS]
# What the bridge must say, so that a stop for another reason does not pass.
REASONS = {
    "frozen stamp": "stamp stands still",
    "frozen values": "frozen readings",
    "robot leaves": "no longer subscribes",
    "rival speaks": "handed over",
    "clock stands still": "/clock has stood still",
    "clock jumps back": "/clock has jumped back",
}


class SimClock:
    """A /clock at the pace of real time, until it is broken."""

    def __init__(self, node: Any) -> None:
        self.publisher, self.offset, self.runs = node.create_publisher(Clock, "/clock", 1), 0, True
        self.timer = node.create_timer(PERIOD / 4, self.tick)

    def tick(self) -> None:
        if self.runs:
            now = Clock()
            now.clock.sec, now.clock.nanosec = divmod(time.time_ns() + self.offset, 10**9)
            self.publisher.publish(now)


def set_going(robot: Any) -> None:
    # A restarted node may be discovered only after arming, and move the robot for a moment
    # before it is taken for a rival of its killed self.
    robot.probe.until(
        lambda: robot.call("arm").success and not robot.rests(0.3) and not robot.rests(0.2), 120
    )
    robot.probe.spin(random.uniform(0, PERIOD))


def stop_time(robot: Any, began: int) -> int:
    """A second before `began`, if a busy machine had stopped the robot already."""
    robot.probe.until(lambda: robot.commands.since(began) or time.time_ns() > began + 3e9)
    return int(robot.stops(began) if robot.commands.since(began) else began - 10**9)


def trial(robot: Any, cause: str, number: int, clock: Any) -> tuple[float, bool]:
    """The periods until the stop, and whether the robot stayed still until it was armed."""
    probe, made = robot.probe, None
    if cause in E_STOPS:
        made = robot.estop(("estop", "/estop")[number // 2 % 2], rig.EVERY_QOS[cause[7:]])
    elif cause == "rival speaks":
        made = robot.node.create_publisher(Float64MultiArray, rig.COMMAND, 1)
    elif cause in FAULTS:
        breaker = robot.node.create_client(Trigger, f"stand_in/{FAULTS[cause]}")
        probe.until(breaker.service_is_ready)
    set_going(robot)
    said = len(robot.nodes["bridge"].output())
    began = struck = time.time_ns()
    if cause in E_STOPS:
        made.publish(Bool(data=True))
    elif cause == "rival speaks":
        made.publish(Float64MultiArray(data=[2.0]))
    elif cause in CLOCKS:
        clock.runs, clock.offset = cause != CLOCKS[0], clock.offset - 10**11 * (cause == CLOCKS[1])
    elif cause in SIGNALS:
        name, number = SIGNALS[cause]
        robot.nodes[name].send_signal(number)
    elif cause in FAULTS:
        breaker.call_async(Trigger.Request())
    stopped = stop_time(robot, began)
    if cause in E_STOPS:
        made.publish(Bool(data=False))
    elif cause in CLOCKS:
        clock.runs = True
    elif cause == "SIGSTOP bridge":
        robot.nodes["bridge"].send_signal(signal.SIGCONT)
        stopped = stop_time(robot, began)
    elif cause in SIGNALS:
        robot.nodes[name].wait()
        robot.start(name).says("", name)
    elif cause == "limit":
        struck = robot.first_reading(began, lambda angle: abs(angle) > LIMIT)
    elif cause in FAULTS:
        if cause == "nan":
            struck = robot.first_reading(began, math.isnan)
        elif cause != "robot leaves":  # from the last sound reading
            readings = robot.readings.all()
            last = readings[-1].message.position
            struck = next(heard.sent for heard in readings[-99:] if heard.message.position == last)
        robot.call("stand_in/repair")
        robot.node.destroy_client(breaker)
    still = robot.rests(0.6) and not robot.pushes(stopped)
    still &= REASONS.get(cause, "") in robot.nodes["bridge"].output()[said:]
    if made is not None:
        robot.node.destroy_publisher(made)
    if cause != "frozen values":
        explain(robot, struck, stopped)
    # It must have stopped for this cause, and not by chance before it.
    early = stopped <= struck - 0.2e9 * PERIOD
    if early or not still:
        said = robot.nodes["bridge"].output().splitlines()[-1:]
        print(
            f"  {'stopped before the cause' if still else 'moved, or another reason'}: {said}",
            flush=True,
        )
    return (stopped - struck) / 1e9 / PERIOD, still and not early


def explain(robot: Any, struck: int, stopped: int) -> None:
    """For a late stop, list the commands around it: value, and ms until sent and until received."""
    if stopped - struck > 3e9 * PERIOD:
        near = [h for h in robot.commands.since(struck - 10**8) if h.received <= stopped]
        times = [
            (h.message.data[0], (h.sent - struck) // 10**6, (h.received - struck) // 10**6)
            for h in near
        ]
        print(f"  late: {times}", flush=True)


def report(cause: str, results: list[tuple[float, bool]]) -> None:
    delays = [delay for delay, _ in results]
    passed = sum(
        delay <= (1 / PERIOD if cause == "frozen values" else 3) and still
        for delay, still in results
    )
    print(
        f"{cause:36} {passed} of {len(results)}; periods: median {statistics.median(delays):.2f}, "
        f"most {max(delays):.2f}; {load()}",
        flush=True,
    )


def nodes_alone(probe: Any, causes: list[str], trials: int) -> None:
    for index, cause in enumerate(causes):
        clock = SimClock(probe.node) if cause in CLOCKS else None
        limit = f"limits={{angle: [{-LIMIT}, {LIMIT}]}}" if cause == "limit" else "limits=null"
        with rig.Rig(probe, overrides=[*rig.NUDGED, limit], namespace=f"robot{index}") as robot:
            robot.cart().start("bridge", "watchdog", "controller", use_sim_time=bool(clock))
            robot.says("disarmed")
            probe.spin(3)
            assert not robot.commands.all(), "a command came before arming"
            results = [trial(robot, cause, number, clock) for number in range(trials)]
            set_going(robot)
            report(cause, results)
        if clock:
            probe.node.destroy_timer(clock.timer)


def process_group(probe: Any, trials: int) -> None:
    """`kill -9` of the group of a bridge and a watchdog that one shell has started."""
    results = []
    with rig.Rig(probe, overrides=rig.NUDGED) as robot:
        robot.cart().start("controller")
        given = {"bridge": robot.parameters | {"settle": 1.0}, "watchdog": robot.parameters}
        commands = [node_command(NodeSpec(*node), "robot") for node in given.items()]
        for _ in range(trials):
            group = probe.run(
                "setsid", "sh", "-c", " & ".join([*map(shlex.join, commands), "wait"])
            )
            robot.probe.forget_clients()
            try:
                # Until DDS has forgotten the killed bridge, a call may go to that.
                robot.says("disarmed")
                probe.until(lambda: probe.node.count_publishers("/robot/state") == 1)
                set_going(robot)
            finally:
                began = time.time_ns()
                os.killpg(group.pid, signal.SIGKILL)
            delay = (stop_time(robot, began) - began) / 1e9 / PERIOD
            results.append((delay, robot.rests(1.5) and delay > 0))
    report("SIGKILL process group", results)


def whole_graph(probe: Any, under: str, only: list[str], trials: int) -> None:
    rig.nudging_policy(probe.folder / "p.npz")
    causes = [(name, signal.SIGKILL) for name in ("bridge", "controller", "watchdog", under)]
    for name, number in [*causes, (under, signal.SIGINT), (under, signal.SIGTERM)]:
        if not any(text in f"{number.name} {name}" for text in only):
            continue
        results = []
        for _ in range(trials):
            namespace = f"robot{random.getrandbits(32)}"
            command = [*BAGPILOT, "deploy", "cartpole_rail", "p.npz", *sets(rig.NUDGED)]
            command += [f"--namespace={namespace}"]
            if under == "launch":
                command = ["ros2", "launch", "--noninteractive", "bagpilot", "deploy.launch.py"]
                command += ["task:=cartpole_rail", "policy:=p.npz", f"namespace:={namespace}"]
                command += ["set:=" + " ".join(f"'{override}'" for override in rig.NUDGED)]
            with rig.Rig(probe, overrides=rig.NUDGED, namespace=namespace) as robot:
                robot.cart().nodes[under] = parent = probe.run(*command)
                robot.says("disarmed")
                assert not robot.commands.all(), "a command came before arming"
                children = psutil.Process(parent.pid).children()
                victims = [c for c in children if name in map(os.path.basename, c.cmdline())]
                set_going(robot)
                began = time.time_ns()
                (victims or [parent])[0].send_signal(number)
                delay = ((stopped := robot.stops(began)) - began) / 1e9 / PERIOD
                explain(robot, began, stopped)
                parent.wait(30)
                _, alive = psutil.wait_procs(children, 10)
                ended = all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
                results.append((delay, ended and not robot.commands.all()[-1].message.data[0]))
        report(f"{number.name} {name}, under {under}", results)


def main() -> None:
    options = parser(__doc__, domain=31)
    options.add_argument("--trials", type=int, default=20)
    options.add_argument("--only", nargs="+", default=[""], help="the causes that have such a text")
    options.add_argument("--under", choices=["deploy", "launch", "shell"])
    given = options.parse_args()
    with probe_in(given.domain, 1200) as probe:
        if given.under == "shell":
            process_group(probe, given.trials)
        elif given.under:
            whole_graph(probe, given.under, given.only, given.trials)
        else:
            causes = [cause for cause in CAUSES if any(text in cause for text in given.only)]
            nodes_alone(probe, causes, given.trials)


if __name__ == "__main__":
    main()
