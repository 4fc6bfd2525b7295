"""Record, train and deploy against the stand-in, with 20 ms of delay and sensor noise.

Everything goes through the bridge and the commands that a user would type. Each seed has its own
stand-in, recording and policy. No symmetry or other prior knowledge is given to the learner.
"""

from pathlib import Path
from typing import Any

from robot_bench import bagpilot, load, parser, probe_in, rig, sets

IMPERFECTIONS = {"delay": 0.02, "noise": 0.005}
SIMULATED = {"lagging_simulator": ["world.delay=0.02", "world.noise.sensor=0.005"], "simulator": []}
MINUTE = 1200  # steps of cartpole_rail
ROOMS = Path(__file__).parents[1] / "examples" / "four_rooms_robot.yaml"


def deploy(probe: Any, what: str, *arguments: object) -> None:
    done = bagpilot(probe, "deploy", *arguments, "--arm", "--episodes=1")
    shown = (
        "success_rate",
        "steps",
        "missed_deadlines",
        "latency_median_ms",
        "out_of_range",
        "stops",
    )
    print(f"  {what}: {', '.join(f'{key} {done[key]}' for key in shown)}; {load()}", flush=True)


def cart_pole(probe: Any, seed: int, imperfections: dict[str, float]) -> None:
    task, seeded = "cartpole_rail", f"--seed={seed}"
    with rig.Rig(probe, task, namespace=task) as robot:
        robot.stand_in(seed=seed, **imperfections)
        done = bagpilot(
            probe, "record", task, "-o", f"robot{seed}", "--arm", "--episodes=50", seeded
        )
        print(f"seed {seed}: recorded {done}", flush=True)
        for source, overrides in SIMULATED.items():
            collecting = ["-o", f"{source}{seed}", "--episodes=50", seeded, *sets(overrides)]
            bagpilot(probe, "collect", task, *collecting)
        for source in ("robot", *SIMULATED):
            done = bagpilot(probe, "train", task, f"{source}{seed}", "-o", "policy.npz", seeded)
            what = f"learned from the {source} (verdict {done.get('verdict')})"
            deploy(probe, what, task, "policy.npz", f"--steps={MINUTE}")


def rooms(probe: Any, seed: int, imperfections: dict[str, float]) -> None:
    bagpilot(probe, "collect", "four_rooms", "-o", f"rooms{seed}", f"--seed={seed}")
    bagpilot(probe, "train", "four_rooms", f"rooms{seed}", "-o", "rooms.npz", f"--seed={seed}")
    with rig.Rig(probe, ROOMS, namespace="four_rooms_robot") as robot:
        robot.stand_in(seed=seed, **imperfections)
        deploy(probe, f"seed {seed}: four rooms through odom and cmd_vel", ROOMS, "rooms.npz")


def main() -> None:
    options = parser(__doc__, domain=32)
    options.add_argument("--seeds", type=int, nargs="+", default=[201, 202, 203])
    options.add_argument("--only", choices=["cart_pole", "rooms"])
    options.add_argument("--rough", action="store_true", help="add 5 ms of jitter and 1%% loss")
    given = options.parse_args()
    imperfections = IMPERFECTIONS | ({"jitter": 0.005, "drop": 0.01} if given.rough else {})
    with probe_in(given.domain, 600) as probe:
        for run in (cart_pole, rooms):
            for seed in given.seeds if given.only in (None, run.__name__) else ():
                run(probe, seed, imperfections)


if __name__ == "__main__":
    main()
