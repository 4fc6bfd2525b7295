"""Prints the CPU seconds that MushroomRL 1.10's `LSPI.fit` takes; `lspi_speed.py` calls this."""

import sys
import time

import numpy as np
from mushroom_rl.algorithms.value import LSPI
from mushroom_rl.core import MDPInfo
from mushroom_rl.features import Features
from mushroom_rl.features.basis import GaussianRBF, PolynomialBasis
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils.parameters import Parameter
from mushroom_rl.utils.spaces import Box, Discrete


def main(file: str, side: int, constant: int, iterations: int) -> None:
    samples = dict(np.load(file))
    low, high = samples["observations"].min(axis=0), samples["observations"].max(axis=0)
    basis = [PolynomialBasis()] * constant + GaussianRBF.generate([side, side], low, high)
    features = Features(basis_list=basis)
    agent = LSPI(
        MDPInfo(Box(low, high), Discrete(3), 0.95, 3000),
        EpsGreedy(Parameter(0.0)),
        approximator_params={"input_shape": (features.size,), "output_shape": (3,), "n_actions": 3},
        features=features,
    )
    # `fit` has no cap: it reads its tolerance before each iteration, and stops at infinity.
    tolerances = iter([-1.0] * iterations + [np.inf])
    agent._epsilon = lambda: next(tolerances)
    columns = [
        samples[name] for name in ("observations", "rewards", "next_observations", "terminated")
    ]
    dataset = [
        (left, np.array([action]), reward, reached, ended, ended)
        for action, left, reward, reached, ended in zip(samples["actions"], *columns, strict=True)
    ]
    began = time.process_time()
    agent.fit(dataset)
    print(time.process_time() - began)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
