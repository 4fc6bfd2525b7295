"""Exploration that begins small, grows while that is safe, and turns back before a limit."""

from collections.abc import Mapping, Sequence

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError
from bagpilot.policy.agents import Agent
from bagpilot.policy.explorers.random import RandomExplorer
from bagpilot.policy.explorers.safety_filter import SafetyFilter
from bagpilot.task.actions import Action
from bagpilot.task.settings.families import ExplorerSettings
from bagpilot.task.task import Task

# Sizes of random commands, as shares of the command's range.
_FIRST_SIZE = 0.15
_LARGEST_DITHER = 0.25
_GROWTH = 1.1  # each period that stays well inside the bounds
_BRAKING = 2.0  # turning back may take this many times the size
_PATIENCE = 20  # periods at rest, far from the set points, after which one command is tried
# Excursions, as shares of the way from the middle to a bound.
_WELL_INSIDE = 0.45
_ALLOWED = 0.55
_TOO_FAR = 0.75


class BaselineAgent(Agent):
    """The task's `baseline`, as it stands."""

    reads_signals = True

    def __init__(self, task: Task) -> None:
        self._task = task
        self._signals: Mapping[str, float] = {}
        self._previous: Mapping[str, float] = {}

    def see(self, signals: Mapping[str, float]) -> None:
        self._previous, self._signals = self._signals or signals, signals

    def act(self, observation: Sequence[float]) -> Action:
        return self._nearest(self._baseline())

    def _baseline(self) -> Floats:
        law = self._task.baseline
        return np.array(law.command(self._signals, self._previous) if law else self._task.rest)

    def _nearest(self, command: Floats) -> Action:
        return self._task.actions.nearest(command[None])[0].tolist()


class GentleExplorer(BaselineAgent):
    """Random commands around `stop`, or dither around the `baseline`, behind a safety filter.

    Near a limit it falls back to the baseline; without one, to the filter's own regulator.
    """

    def __init__(self, task: Task, settings: ExplorerSettings, rng: np.random.Generator) -> None:
        if task.long_actions:
            raise BagpilotError("explore: 'gentle' scales commands, which a behaviour makes here")
        super().__init__(task)
        space = task.actions
        self._random, self._rng = RandomExplorer(task, settings, rng), rng
        self._rest = np.clip(task.rest, space.low, space.high)
        self._half = np.where(space.high > space.low, (space.high - space.low) / 2, 1)
        self._size, self._largest = _FIRST_SIZE, _LARGEST_DITHER if task.baseline else 1.0
        self._filter: SafetyFilter | None = None
        self._applied: Floats | None = None
        self._waited = 0

    def next_episode(self) -> None:
        """Begin again, and keep what has been learned of the robot."""
        self._signals, self._applied = {}, None

    def applied(self, command: Sequence[float]) -> None:
        self._applied = np.array(command)

    def act(self, observation: Sequence[float]) -> Action:
        guard = self._filter = self._filter or SafetyFilter(self._task, self._signals)
        if self._applied is None:
            guard.begin(self._signals)
        else:
            guard.learn((self._applied - self._rest) / self._half, self._signals)
        space, centre = self._task.actions, self._baseline()
        drawn = np.array(space.checked(self._random.act(observation))[1])
        if space.discrete:  # a listed action cannot be made smaller, only rarer
            command = drawn if self._rng.random() < self._size else centre
        elif self._task.baseline:
            command = centre + self._size * (drawn - (space.high + space.low) / 2)
        else:
            command = self._rest + self._size * (drawn - self._rest)
        random, strength = command, 1.0 if space.discrete else min(_BRAKING * self._size, 1.0)
        peak = guard.peak((command - self._rest) / self._half, strength)
        if peak > _ALLOWED:
            back = guard.turning_back(strength)
            if self._task.baseline:
                command = centre
            # Until commands have been seen to act, trying one is the only way to learn that.
            elif guard.peak(back, strength) < peak:
                command = self._rest + self._half * back
        # Only a set point's range can be left without a stop. A tank that drains at rest does
        # that, and small commands would never bring it back.
        drifted = guard.excursion > 1 and not self._task.baseline
        if drifted or (peak <= _ALLOWED and guard.excursion < _WELL_INSIDE):
            self._size = min(self._size * _GROWTH, self._largest)
        resting = self._applied is not None and np.array_equal(self._applied, self._rest)
        self._waited = self._waited + 1 if drifted and resting else 0
        if self._waited >= _PATIENCE:  # at rest, a wrong model is never put right
            command = random
        if guard.excursion > _TOO_FAR and self._task.baseline:
            command = centre
        return self._nearest(command)
