"""`autotune --robot` on the furuta's stand-in, which nobody puts back or holds."""

import time

from robot_bench import bagpilot, load, parser, probe_in

import bagpilot as package

MOTION_SECONDS, ALL_SECONDS = 60, 180


def main() -> None:
    options = parser(__doc__, domain=31)
    options.add_argument("--first", type=int, default=7000, help="the first seed")
    options.add_argument("--runs", type=int, default=10)
    options.add_argument("--set", action="append", default=[])
    options.add_argument("--jitter", type=float, default=0.0, help="of each message, in seconds")
    given = options.parse_args()
    task, passed = package.load_task("furuta"), 0
    for seed in range(given.first, given.first + given.runs):
        with probe_in(given.domain, 420) as probe:
            robot = {"put_back": False, "jitter": given.jitter, "seed": seed}
            probe.start("simulator", task="furuta", mode="standin", **robot)
            sets = [f"--set={override}" for override in given.set]
            began = time.monotonic()
            result = bagpilot(
                probe, "autotune", "furuta", "-o", "run", "--robot", "--arm", "--budget=120",
                "--namespace=robot", f"--seed={seed}", *sets,
            )  # fmt: skip
            seconds = time.monotonic() - began
            policy = result["policy"] and package.load_policy(probe.folder / result["policy"])
        success = package.evaluate(task, policy, 10, seed).success_rate if policy else 0
        # While armed, the bridge would have stopped at the limit, which lies inside the stops.
        in_time = result["robot_seconds"] <= MOTION_SECONDS and seconds <= ALL_SECONDS
        passed += result["verdict"] == "good" and in_time and not result["stops"]
        print(
            f"seed {seed}: {result['verdict']} after {result['rounds']} round(s), "
            f"{result['robot_seconds']:.0f} s of motion, {seconds:.0f} s in all; stops "
            f"{result['stops']}; {success:.0%} in the world; {load()}",
            flush=True,
        )
    print(f"Good in time, and never stopped: {passed} of {given.runs}")


if __name__ == "__main__":
    main()
