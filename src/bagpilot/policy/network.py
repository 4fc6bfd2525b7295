"""A small network that swings a mechanism up, and hands it to a linear law near the goal."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.policy.base import Arrays, Policy, PolicyInfo
from bagpilot.policy.batch import BatchPolicy
from bagpilot.task.actions import Actions

_MOST_INPUTS = 1000  # keeps a damaged file from taking all memory; three joints have about 40
# The output is squashed to a little more than the range, so that the range's ends are reached.
OVERDRIVE = 1.1


class Inputs(NamedTuple):
    """How observations become features, for n joints and m commands.

    A joint's place is the sine and cosine of its angle from the goal, or else its scaled distance
    and 1. Its motion is the change of that place, and its sensed rate. The features are the n
    sines less their set points, the n cosines, the 2 n motions with the m last commands, those
    once and twice through a low-pass filter, and 1.
    """

    angles: Ints  # the observations whose sines and cosines are read
    # From observations, those sines and cosines, and 1; to places, rates and set points.
    readout: Floats  # (observations + 2 angles + 1, 4 n)
    change_scale: Floats  # (n,)
    filter_gain: Floats  # (): the share of the gap that a filter closes in a period
    centre: Floats  # (m,): of the commands that are used
    reach: Floats  # (m,): their half range

    @property
    def memory_size(self) -> int:
        return 6 * len(self.change_scale) + 2 * len(self.centre)

    def features(
        self, memory: Floats, observations: Floats, applied: Floats
    ) -> tuple[Floats, Floats]:
        """(rows, features) without the last, constant one; and the new memory."""
        return self.combine(self.read(memory, observations, applied))

    def read(self, memory: Floats, observations: Floats, applied: Floats) -> Floats:
        """(rows, memory + 5 n + m): the memory, the readout, each place's change, the command."""
        n, angles = len(self.change_scale), observations.take(self.angles, 1)
        sensed = np.concatenate([observations, np.sin(angles), np.cos(angles)], axis=1)
        joints = sensed @ self.readout[:-1] + self.readout[-1:]
        change = joints[:, :n] * memory[:, n : 2 * n] - joints[:, n : 2 * n] * memory[:, :n]
        return np.concatenate([memory, joints, change, applied], axis=1)

    def combine(self, read: Floats) -> tuple[Floats, Floats]:
        """The features and the new memory, which are affine in what `read` gives."""
        n = len(self.change_scale)
        memory, joints, change, applied = np.hsplit(read, np.cumsum([self.memory_size, 4 * n, n]))
        sine, cosine, change = joints[:, :n], joints[:, n : 2 * n], change * self.change_scale
        command = (applied - self.centre) / self.reach
        motion = np.concatenate([change, joints[:, 2 * n : 3 * n], command], axis=1)
        middle = 4 * n + len(self.centre)
        once, twice = memory[:, 2 * n : middle], memory[:, middle:]
        once = once + self.filter_gain * (motion - once)
        twice = twice + self.filter_gain * (once - twice)
        features = np.concatenate([sine - joints[:, 3 * n :], cosine, motion, once, twice], axis=1)
        return features, np.concatenate([joints[:, : 2 * n], once, twice], axis=1)


class Layers(NamedTuple):
    """Weights, as (outputs, inputs). A layer's last input is 1, so its last column is a bias."""

    # To the hidden units, a spare row, the linear law's m commands, and the distance from its zone.
    first: Floats  # (units + 1 + m + 1, features)
    second: Floats  # (units + 1, units + 1), whose last row is spare
    third: Floats  # (m, units + 1)


class NetworkPolicy(BatchPolicy):
    """Its memory is each joint's last place, and the filters' states."""

    kind = "network"
    format = 2

    def __init__(self, info: PolicyInfo, inputs: Inputs, layers: Layers) -> None:
        self.info, self.inputs = info, inputs
        self.layers = Layers(*(np.array(layer, float) for layer in layers))
        self._space = info.contract.action_space()
        self._units = len(layers.second) - 1
        first, second, third = self.layers
        # One robot's step costs what its calls of NumPy do. So all that is affine is multiplied
        # out here, and constants are rows, which one robot's arrays need not broadcast.
        size = inputs.memory_size + 5 * len(inputs.change_scale) + len(inputs.centre)
        if size > _MOST_INPUTS:
            raise ValueError("it has too many joints")
        features, memory = inputs.combine(np.eye(size + 1, size))
        probed = np.hstack([features @ first[:, :-1].T + first[:, -1], memory])
        self._affine = [
            (probed[:-1] - probed[-1:], probed[-1:]),
            *((w[:, :-1].T.copy(), w[:, -1:].T.copy()) for w in (second[:-1], third)),
        ]
        centre, reach = inputs.centre[None], inputs.reach[None]
        self._output = OVERDRIVE * reach, centre, centre - reach, centre + reach

    def initial_memory(self, count: int) -> Floats:
        return np.zeros((count, self.inputs.memory_size))

    def step(self, memory: Floats, observations: Floats, applied: Floats) -> tuple[Actions, Floats]:
        (first, first_bias), (second, second_bias), (third, third_bias) = self._affine
        units, end = self._units, len(self.layers.first)
        sums = self.inputs.read(memory, observations, applied) @ first + first_bias
        swing = squash(squash(sums[:, :units]) @ second + second_bias) @ third + third_bias
        hold, distance = sums[:, units + 1 : end - 1], sums[:, end - 1 : end]
        drive = swing + (hold - swing) / (distance * distance + 1.0)
        gain, centre, low, high = self._output
        command = np.minimum(np.maximum(gain * squash(drive) + centre, low), high)
        return self._space.nearest(command), sums[:, end:]

    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {}, {**self.inputs._asdict(), **self.layers._asdict()}

    @classmethod
    def from_parts(cls, info: PolicyInfo, settings: Mapping[str, Any], arrays: Arrays) -> Policy:
        inputs = Inputs(*(arrays[name] for name in Inputs._fields))
        policy = cls(info, inputs, Layers(*(arrays[name] for name in Layers._fields)))
        if not (0 < inputs.filter_gain <= 1 and (inputs.reach > 0).all()):
            raise ValueError("its filter or its range of commands is impossible")
        with np.errstate(all="ignore"):
            policy.act([high for _, high in info.data_range.values()])  # the shapes must fit
        return policy


def squash(values: Floats) -> Floats:
    """Into (-1, 1). It is shaped like tanh, and several times as quick."""
    return values / np.sqrt(values * values + 1.0)
