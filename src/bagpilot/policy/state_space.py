"""A linear controller with memory, such as an observer with state feedback."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError
from bagpilot.policy.agents import Agent
from bagpilot.policy.base import Arrays, Policy, PolicyInfo
from bagpilot.policy.batch import BatchPolicy
from bagpilot.task.actions import Action, Actions
from bagpilot.task.expressions import Expression, wrap


class StateSpacePolicy(BatchPolicy):
    """[command, next state] = [inputs, rounding, state] @ weights.

    `inputs` are the observations, the `features` clipped to +-`limits`, the applied command and
    a 1. A feature is a named expression of the observations and the features before it, and of
    any of them a period earlier as `prev.x`. In an episode's first step the earlier observations
    are the present ones, the earlier features are 0, and the state is inputs @ `start`.

    The observations that `angles` names are unwrapped: each is taken within half a turn of its
    last value, and at first of the value that `angles` gives. The action is the one nearest to
    the command, and `rounding` is how far the last command, within its range, lay above it.

    A row of memory holds a 1 once begun, the last observations and features, `rounding`, and
    the state.
    """

    kind = "state_space"
    format = 2
    _agent: Agent | None = None

    def __init__(
        self,
        info: PolicyInfo,
        angles: Mapping[str, float],
        features: Mapping[str, str],
        limits: Floats,
        start: Floats,
        weights: Floats,
    ) -> None:
        self.info, self.angles = info, {name: float(at) for name, at in angles.items()}
        self.features = {name: Expression(text) for name, text in features.items()}
        self.limits, self.start_weights, self.weights = limits, start, weights
        self._names, self._space = info.contract.observations, info.contract.action_space()
        self._turning = np.array([name in self.angles for name in self._names])
        self._features_from = 1 + len(self._names)
        self._rounding_from = self._features_from + len(self.features)
        self._state_from = self._rounding_from + self._space.width
        inputs, order = self._state_from, start.shape[-1]
        if (
            limits.shape[-1:] != (len(features),)
            or start.shape != (inputs, order)
            or weights.shape[-2:] != (inputs + self._space.width + order, self._space.width + order)
        ):
            raise BagpilotError("the weights do not fit the observations, features and command")

    def act(self, observation: Sequence[float]) -> Action:
        """The next step of one endless episode. `start` gives an agent that begins afresh."""
        self._agent = self._agent or self.start()
        return self._agent.act(observation)

    def initial_memory(self, count: int) -> Floats:
        memory = np.zeros((count, self._state_from + self.start_weights.shape[1]))
        memory[:, 1 : self._features_from] = [self.angles.get(name, 0) for name in self._names]
        return memory

    def step(self, memory: Floats, observations: Floats, applied: Floats) -> tuple[Actions, Floats]:
        ones, space, order = np.ones((len(memory), 1)), self._space, self.start_weights.shape[1]
        begun, previous = memory[:, :1], memory[:, 1 : self._features_from]
        if self.angles:
            turned = previous + wrap(observations - previous)
            observations = np.where(self._turning, turned, observations)
        earlier = memory[:, self._features_from : self._rounding_from]
        previous = np.concatenate([np.where(begun, previous, observations), earlier], axis=1)
        features = self._features(observations, previous)
        inputs = np.concatenate([observations, self._clipped(features), applied, ones], axis=1)
        state = np.where(begun, memory[:, self._state_from :], inputs @ self.start_weights)
        rounding = memory[:, self._rounding_from : self._state_from]
        outputs = self._product(np.concatenate([inputs, rounding, state], axis=1))
        commands = np.minimum(np.maximum(outputs[:, : space.width], space.low), space.high)
        actions: Actions = commands
        if space.discrete:
            actions = space.nearest(commands)
            chosen = actions.reshape(-1, 1) == np.arange(len(space.table))
            rounding = commands - chosen @ space.table
        kept = [
            ones,
            observations,
            features,
            rounding,
            outputs[:, space.width : space.width + order],
        ]
        return actions, np.concatenate(kept, axis=1)

    def _clipped(self, features: Floats) -> Any:
        return np.maximum(np.minimum(features, self.limits), -self.limits)

    def _product(self, inputs: Floats) -> Any:
        return inputs @ self.weights

    def _features(self, observations: Floats, previous: Floats) -> Floats:
        count, names = len(observations), [*self._names, *self.features]
        if count == 1 and isinstance(observations, np.ndarray):  # floats are far quicker
            now = dict(zip(self._names, observations[0].tolist(), strict=True))
            last = dict(zip(names, previous[0].tolist(), strict=True))
            for name, feature in self.features.items():
                now[name] = feature.scalar(now, last)
            return np.array([[now[name] for name in self.features]])
        now = {name: observations[:, at] for at, name in enumerate(self._names)}
        last = {name: previous[:, at] for at, name in enumerate(names)}
        for name, feature in self.features.items():
            now[name] = feature.array(now, last, count)
        columns = [now[name][:, None] for name in self.features]
        return np.concatenate([observations[:, :0], *columns], axis=1)

    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        settings = {
            "angles": self.angles,
            "features": {name: f.text for name, f in self.features.items()},
        }
        arrays = {"limits": self.limits, "start": self.start_weights, "weights": self.weights}
        return settings, arrays

    @classmethod
    def from_parts(cls, info: PolicyInfo, settings: Mapping[str, Any], arrays: Arrays) -> Policy:
        limits, start, weights = (arrays[key] * 1.0 for key in ("limits", "start", "weights"))
        if limits.ndim != 1 or weights.ndim != 2:
            raise ValueError("its arrays have the wrong number of axes")
        policy = cls(info, settings["angles"], settings["features"], limits, start, weights)
        with np.errstate(all="ignore"):
            policy.start().act([high for _, high in info.data_range.values()])
        return policy
