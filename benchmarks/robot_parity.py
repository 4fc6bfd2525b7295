"""How many of the transitions formed live a bag of the robot's own topics gives, bit for bit.

A recorder cannot know which reading the bridge saw. The two differ where another reading arrives
between a decision and its command. Where the recorder hears the command first, the step is dropped.
A busy machine makes both likelier.
"""

import numpy as np
from robot_bench import bagpilot, load, parser, probe_in, rig

from bagpilot import Samples, load_samples, load_task


def rows(samples: Samples) -> set[bytes]:
    columns = ("observations", "actions", "rewards", "next_observations", "terminated")
    return {row.tobytes() for row in np.column_stack([getattr(samples, name) for name in columns])}


def main() -> None:
    task = load_task("cartpole_rail")
    with probe_in(parser(__doc__, domain=35).parse_args().domain, 300) as probe:
        for rate in (20, 80):
            with rig.Rig(probe).cart(delay=0.02, noise=0.005, rate=rate) as robot:
                options = ["-o", f"live{rate}", "--arm", "--episodes=30", "--namespace=robot"]
                bagpilot(probe, "record", task.name, *options)
                bag = rig.own_topics_bag(robot, probe.folder / f"own{rate}")
            live = rows(load_samples(task, probe.folder / f"live{rate}"))
            joined = rows(load_samples(task, bag))
            print(
                f"readings at {rate} Hz: {len(live)} live, {len(joined)} from the bag, "
                f"{len(live & joined)} the same; {load()}"
            )


if __name__ == "__main__":
    main()
