"""The paper's online experiment: episodes to 90% success for each method, over many seeds."""

import argparse

import numpy as np
from scipy.stats import wilcoxon

from bagpilot.textbook.online_hrl import METHODS, episodes_to_success, learning_curve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--episodes", type=int, default=6000)
    options = parser.parse_args()
    seeds, needed = range(options.first_seed, options.first_seed + options.seeds), {}
    never = options.episodes + 1
    for method in METHODS:
        curves = [learning_curve(method, seed, options.episodes) for seed in seeds]
        counts = needed[method] = [episodes_to_success(c.successes) or never for c in curves]
        best = max(np.convolve(c.successes, np.ones(200) / 200).max() for c in curves)
        print(
            f"{method}: {sum(count < never for count in counts)} of {len(counts)} reach 90%,",
            f"median {np.median(counts):.0f} episodes ({min(counts)} to {max(counts)});",
            f"last 200: success {np.mean([c.successes[-200:] for c in curves]):.1%},",
            f"return {np.mean([c.returns[-200:] for c in curves]):.1f}; best 200: {best:.1%}",
            flush=True,
        )
    test = wilcoxon(needed["dpc-hrl"], needed["kmeans-hrl"])
    print(f"DPC against K-means, paired Wilcoxon test: p = {test.pvalue:.2f}")


if __name__ == "__main__":
    main()
