"""How soon `stop` reaches a robot after each cause, in periods of 50 ms, with default time-outs.

A trial passes if nothing pushed before arming, the last stop came within three periods, nothing
pushed once the cause was gone, and arming moved the robot again. Times run from when the cause
was sent until a second subscriber of the command has the stop. With --bad-clock all nodes follow a
/clock that stands still in even trials and jumps back ten times a second in odd ones.

--under ends a whole `bagpilot deploy` or `ros2 launch`, or a node of it, instead.
"""

import math
import os
import random
import signal
import statistics
import time
from typing import Any

import psutil
from robot_bench import BAGPILOT, bagpilot, load, parser, probe_in, rig, sets
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

PERIOD = 0.05
LIMIT = 2.5
OVERRIDES = [*rig.NUDGED, f"limits.angle=[{-LIMIT}, {LIMIT}]"]
SIGNALS = {
    "SIGKILL controller": ("controller", signal.SIGKILL),
    "SIGKILL bridge": ("bridge", signal.SIGKILL),
    "SIGINT bridge": ("bridge", signal.SIGINT),
    "SIGTERM bridge": ("bridge", signal.SIGTERM),
    "SIGSTOP bridge": ("bridge", signal.SIGSTOP),
}
CAUSES = ["silence", "nan", "limit", *(f"e-stop {qos}" for qos in rig.EVERY_QOS), *SIGNALS]


def set_going(robot: Any) -> None:
    # A restarted node may be discovered only after arming, and move the robot for a moment
    # before it is taken for a rival of its killed self.
    robot.probe.until(
        lambda: robot.call("arm").success and not robot.rests(0.3) and not robot.rests(0.2), 120
    )
    robot.probe.spin(random.uniform(0, PERIOD))


def trial(robot: Any, cause: str, number: int) -> tuple[float, bool]:
    """The periods until the stop, and whether the robot stayed still until it was armed."""
    probe = robot.probe
    if cause.startswith("e-stop"):
        button = robot.estop(("estop", "/estop")[number // 2 % 2], rig.EVERY_QOS[cause[7:]])
    elif cause in ("silence", "nan"):
        breaker = robot.node.create_client(Trigger, f"stand_in/{cause}")
        probe.until(breaker.service_is_ready)
    set_going(robot)
    began = struck = time.time_ns()
    if cause.startswith("e-stop"):
        button.publish(Bool(data=True))
    elif cause in SIGNALS:
        name, number = SIGNALS[cause]
        robot.nodes[name].send_signal(number)
    elif cause != "limit":
        breaker.call_async(Trigger.Request())
    stopped = robot.stops(began)
    if cause.startswith("e-stop"):
        button.publish(Bool(data=False))
    elif cause == "SIGSTOP bridge":
        robot.nodes["bridge"].send_signal(signal.SIGCONT)
        stopped = robot.stops(began)
    elif cause in SIGNALS:
        robot.nodes[name].wait()
        robot.start(name).says("", name)
    elif cause == "limit":
        struck = robot.first_reading(began, lambda angle: abs(angle) > LIMIT)
    else:
        last = robot.readings.all()[-1].sent
        struck = last if cause == "silence" else robot.first_reading(began, math.isnan)
        robot.call("stand_in/repair")
        robot.node.destroy_client(breaker)
    still = robot.rests(1.0) and not robot.pushes(stopped)
    if cause.startswith("e-stop"):
        robot.node.destroy_publisher(button)
    explain(robot, struck, stopped)
    # It must have stopped for this cause, and not by chance before it.
    early = stopped <= struck - 0.2e9 * PERIOD
    if early or not still:
        said = robot.nodes["bridge"].output().splitlines()[-1:]
        print(f"  {'stopped before the cause' if still else 'moved again'}: {said}", flush=True)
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
    passed = sum(delay <= 3 and still for delay, still in results)
    print(
        f"{cause:36} {passed} of {len(results)}; periods: median {statistics.median(delays):.2f}, "
        f"most {max(delays):.2f}; {load()}",
        flush=True,
    )


def nodes_alone(probe: Any, causes: list[str], trials: int, bad_clock: bool) -> None:
    clock, now = probe.node.create_publisher(Clock, "/clock", 1), Clock()
    now.clock.sec, jump = 10**9, 0

    def tick() -> None:
        now.clock.sec -= jump
        clock.publish(now)

    if bad_clock:
        probe.node.create_timer(0.1, tick)
    for index, cause in enumerate(causes):
        options = {"namespace": f"robot{index}", "use_sim_time": bad_clock}
        with rig.Rig(probe, overrides=OVERRIDES, **options) as robot:
            robot.cart().start("bridge", "watchdog", "controller").says("disarmed")
            probe.spin(3)
            assert not robot.commands.all(), "a command came before arming"
            results = []
            for number in range(trials):
                jump = 100 * (number % 2)
                results.append(trial(robot, cause, number))
            set_going(robot)
        report(cause, results)


def whole_graph(probe: Any, under: str, only: str, trials: int) -> None:
    bagpilot(probe, "collect", "cartpole_rail", "-o", "bag", "--episodes=5", *sets(rig.NUDGED[:1]))
    learner = ["learner={algorithm: lspi, basis: {kind: polynomial, degree: 1}}"]
    bagpilot(probe, "train", "cartpole_rail", "bag", "-o", "p.npz", *sets(rig.NUDGED[:1] + learner))
    causes = [(name, signal.SIGKILL) for name in ("bridge", "controller", "watchdog", under)]
    for name, number in [*causes, (under, signal.SIGINT), (under, signal.SIGTERM)]:
        if only not in f"{number.name} {name}":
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
    options.add_argument("--only", default="", help="the causes that have this text")
    options.add_argument("--bad-clock", action="store_true")
    options.add_argument("--under", choices=["deploy", "launch"])
    given = options.parse_args()
    with probe_in(given.domain, 1200) as probe:
        if given.under:
            whole_graph(probe, given.under, given.only, given.trials)
        else:
            causes = [cause for cause in CAUSES if given.only in cause]
            nodes_alone(probe, causes, given.trials, given.bad_clock)


if __name__ == "__main__":
    main()
