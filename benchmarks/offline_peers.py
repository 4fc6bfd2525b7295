"""d3rlpy on the data sets of untuned.py: score, and CPU time for training.

    python benchmarks/offline_peers.py --peer PYTHON_WITH_D3RLPY [--sets 3] [--updates 4000]

The peer trains in its own environment, on standardised observations. Its network is then run here,
through the same test episodes as our policies.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from untuned import CASES, TESTS

import bagpilot
from bagpilot.policy.agents import Agent
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation

DISCOUNTS = {"pendulum_25": 0.95, "cartpole": 0.99, "acrobot": 0.99, "mountain_car": 0.99}
LEARNERS = ("DoubleDQN", "DiscreteCQL")
PROGRAM = """
import sys, time, numpy as np, torch, d3rlpy
from d3rlpy.logging import NoopAdapterFactory
torch.set_num_threads(1)
gamma, updates, *learners = sys.argv[1:]
arrays = dict(np.load("samples.npz"))
dataset = d3rlpy.dataset.MDPDataset(**arrays)
for name in learners:
    d3rlpy.seed(0)
    config = getattr(d3rlpy.algos, name + "Config")
    learner = config(gamma=float(gamma), learning_rate=1e-3, target_update_interval=100).create()
    began = time.process_time()
    learner.fit(dataset, int(updates), int(updates), logger_adapter=NoopAdapterFactory(),
                show_progress=False)
    seconds = time.process_time() - began
    layers = [p.detach().numpy() for p in learner.impl.q_function[0].parameters()]
    np.savez(name, *layers, seconds=seconds, count=dataset.transition_count,
             actions=learner.predict(arrays["observations"][:50]))
"""


class Network(Agent):
    """The peer's greedy policy."""

    def __init__(
        self, stored: dict[str, np.ndarray], centre: np.ndarray, scale: np.ndarray
    ) -> None:
        self.layers = [(stored[f"arr_{i}"], stored[f"arr_{i + 1}"]) for i in (0, 2, 4)]
        self.centre, self.scale = centre, scale

    def act(self, observation: Sequence[float]) -> int:
        values = ((observation - self.centre) / self.scale).astype(np.float32)
        for index, (weights, bias) in enumerate(self.layers):
            values = weights @ (np.maximum(values, 0) if index else values) + bias
        return int(values.argmax())


def measure(name: str, seed: int, options: argparse.Namespace) -> dict[str, tuple[float, ...]]:
    """For each learner: whether it works, its mean return, mean steps, and seconds."""
    case = CASES[name]
    task = bagpilot.load_task(case.task, case.overrides)
    samples = bagpilot.collect(task, case.episodes, seed)
    arrays, results = samples.to_d3rlpy(), {}
    raw = arrays["observations"]
    centre, scale = raw.mean(axis=0), raw.std(axis=0)
    with tempfile.TemporaryDirectory() as folder, Simulation(task) as simulation:
        np.savez(Path(folder, "samples.npz"), **{**arrays, "observations": (raw - centre) / scale})
        arguments = [str(DISCOUNTS[name]), str(options.updates), *LEARNERS]
        command = [options.peer, "-c", PROGRAM, *arguments]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        for learner in LEARNERS:
            stored = dict(np.load(Path(folder, f"{learner}.npz")))
            agent = Network(stored, centre, scale)
            assert stored["count"] == len(samples), "the export lost or invented transitions"
            assert np.mean([agent.act(row) for row in raw[:50]] == stored["actions"]) > 0.9
            runs = [list(play(simulation, agent, seed, episode)) for episode in range(TESTS)]
            score = fmean(sum(step.reward for step in run) for run in runs)
            works = score >= case.score if case.score else all(run[-1].truncated for run in runs)
            results[learner] = (
                works,
                score,
                fmean(len(run) - 1 for run in runs),
                float(stored["seconds"]),
            )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peer", required=True)
    parser.add_argument("--sets", type=int, default=3)
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--updates", type=int, default=4000)
    options = parser.parse_args()
    print("| Case | Learner | Work | Mean return | Mean steps | CPU s |\n|---|---|---|---|---|---|")
    for name in DISCOUNTS:
        runs = [measure(name, options.first + index, options) for index in range(options.sets)]
        for learner in LEARNERS:
            works, score, steps, seconds = np.mean([run[learner] for run in runs], axis=0)
            print(
                f"| {name} | {learner} | {works * len(runs):.0f}/{len(runs)} | {score:.4g} "
                f"| {steps:.0f} | {seconds:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
