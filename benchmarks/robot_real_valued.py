"""Record, train and deploy against the stand-in, with real-valued commands and 20 ms of delay.

`cart_pole` compares a real-valued force with the three listed ones. `balancer` learns from the
simulator, and follows a `cmd_vel` that is published only when it changes. The learner is the
default one, with no prior knowledge. `unruly` answers with NaN, too much and too fast a change.
"""

import time
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from robot_bench import bagpilot, load, parser, probe_in, rig, ros_probe, sets
from sensor_msgs.msg import JointState

from bagpilot.nodes.runtime.priority import real_time_priority

REAL = ["actions=null", "command.range=[-50, 50]"]
SHOWN = ("steps", "success_rate", "missed_deadlines", "commands", "stops")
WISHES = [(0.3, 0.0), (0.0, 1.0), (-0.4, -0.8), (0.2, 1.2), (0.45, 0.0), (0.0, 0.0)]
HOLD_SECONDS = 10
UNRULY = [np.nan, np.inf, -np.inf, 1e300, -1e9, 3.01, -3.01, 2.9, -2.9, 0.5]
MOST, MOST_CHANGE = 3, 1  # newtons, and newtons a period


def cart_pole(probe: Any, seed: int, patience: list[str], speed: float) -> None:
    task, seeded = "cartpole_rail", f"--seed={seed}"
    for kind, overrides in {"real": REAL + patience, "listed": patience}.items():
        bag, given = f"{kind}{seed}", sets(overrides)
        arm = ["--arm", *["--use-sim-time"] * (speed != 1)]
        with rig.Rig(probe, task, overrides, namespace=task) as robot:
            robot.stand_in(seed=seed, delay=0.02, noise=0.005, rate=40, speed=speed)
            recorded = bagpilot(probe, "record", task, "-o", bag, *arm, seeded, *given)
            trained = bagpilot(probe, "train", task, bag, "-o", "p.npz", seeded, *given)
            done = bagpilot(
                probe, "deploy", task, "p.npz", *arm, "--steps=1200", "--episodes=1", *given
            )
        facts = {key: done[key] for key in SHOWN}
        print(
            f"seed {seed}, {kind}: {recorded['robot_seconds']} s recorded, verdict "
            f"{trained['verdict']}; {facts}; {load()}",
            flush=True,
        )


def balancer(probe: Any, seed: int, patience: list[str], speed: float) -> None:
    task, seeded = "balancer", f"--seed={seed}"
    recorded = bagpilot(probe, "collect", task, "-o", f"wheels{seed}", seeded)
    trained = bagpilot(probe, "train", task, f"wheels{seed}", "-o", "p.npz", seeded)
    with rig.Rig(probe, task, patience, namespace=task) as robot:
        robot.stand_in(seed=seed, rate=50, speed=speed)
        joystick, states = (
            robot.node.create_publisher(Twist, "cmd_vel", 1),
            robot.tap(JointState, "state"),
        )
        arm = ["--arm", *["--use-sim-time"] * (speed != 1)]
        deploy = probe.run(*rig.command_line("deploy", task, "p.npz", *arm, sets=patience))
        probe.until(lambda: states.all() or deploy.poll() is not None)
        for forward, turn in WISHES:
            wish = Twist()
            wish.linear.x, wish.angular.z = forward, turn
            joystick.publish(wish)
            time.sleep(HOLD_SECONDS / speed)
            states.all()
        deploy.end()
        done, steps = rig.printed(deploy), [ros_probe.named(h.message) for h in states.all()]
    errors = {
        name: round(float(np.median([abs(s[name] - s[f"{name}_ref"]) for s in steps])), 4)
        for name in ("speed", "turn")
    }
    print(
        f"seed {seed}, balancer: {recorded['robot_seconds']} s recorded, "
        f"verdict {trained['verdict']}; "
        f"{sum(s['terminated'] for s in steps):.0f} falls; "
        f"{len({(s['speed_ref'], s['turn_ref']) for s in steps})} different set points; "
        f"median errors {errors}; { ({key: done[key] for key in SHOWN}) }; {load()}",
        flush=True,
    )


def unruly(probe: Any, seed: int, patience: list[str], speed: float) -> None:
    limits = [
        "actions=null",
        f"command.range=[-{MOST}, {MOST}]",
        f"command.slew={MOST_CHANGE / 0.05}",
    ]
    wishes = np.repeat(np.random.default_rng(seed).choice(UNRULY, 400), [1, 5] * 200).tolist()
    answers, states = probe.node.create_publisher(JointState, f"/unruly{seed}/action", 10), [0]

    def answer(message: Any) -> None:
        state = ros_probe.named(message)
        states.append(step := state["step"])
        numbers = [state["run"], state["episode"], step, wishes[len(states) % len(wishes)]]
        answers.publish(JointState(name=["run", "episode", "step", "command[0]"], position=numbers))

    probe.node.create_subscription(JointState, f"/unruly{seed}/state", answer, 10)
    overrides = [
        *rig.NUDGED[1:],
        *limits,
        "limits=null",
        "command.timeout=1",
        *patience,
    ]  # or NaN disarms it
    with rig.Rig(probe, overrides=overrides, namespace=f"unruly{seed}") as robot:
        robot.cart(seed=seed, delay=0.02).start("bridge", "watchdog")
        with real_time_priority():
            robot.arm()
            probe.until(lambda: robot.commands.all() and len(states) > len(wishes), 90)
        sent = np.array([heard.message.data[0] for heard in robot.commands.all()])
    sudden = (np.abs(np.diff(sent)) > MOST_CHANGE + 1e-9) & (sent[1:] != 0)  # `stop` is exempt
    print(
        f"seed {seed}, unruly: of {len(sent)} commands, {(~np.isfinite(sent)).sum()} not finite, "
        f"{(np.abs(sent) > MOST).sum()} too large, {sudden.sum()} too sudden, and "
        f"{(np.abs(sent) == MOST).sum()} at a bound; {load()}",
        flush=True,
    )


def main() -> None:
    options = parser(__doc__, domain=37)
    options.add_argument("--seeds", type=int, nargs="+", default=[7001, 7002, 7003])
    options.add_argument("--only", choices=["cart_pole", "balancer", "unruly"])
    options.add_argument("--patience", type=float, help="both time-outs, for a busy machine")
    options.add_argument("--speed", type=float, default=1.0, help="of the stand-in's clock")
    given = options.parse_args()
    keys = ("max_age", "command.timeout") if given.patience else ()
    with probe_in(given.domain, 900) as probe:
        for run in (cart_pole, balancer, unruly):
            for seed in given.seeds if given.only in (None, run.__name__) else ():
                run(probe, seed, [f"{key}={given.patience}" for key in keys], given.speed)


if __name__ == "__main__":
    main()
