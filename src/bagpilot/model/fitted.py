"""A stand-in for the robot, made from its recording: dynamics, rules, objective and starts."""

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.model.arrays import Array
from bagpilot.model.controls import Controls
from bagpilot.model.dynamics import fit_dynamics
from bagpilot.model.objective import Objective
from bagpilot.model.rules import Rules
from bagpilot.model.space import Space
from bagpilot.model.state_sets import Box
from bagpilot.model.training_set import TrainingSet
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task

MAX_OBSERVATIONS = 24
MAX_ACTIONS = 32
MIN_TRANSITIONS = 3
MAX_HORIZON = 4000
"""Longer episodes are imagined only this far."""


def why_no_model(task: Task, samples: Samples) -> str | None:
    """The limit that keeps a model from being fitted, if there is one."""
    if len(task.observation_names) > MAX_OBSERVATIONS or len(task.action_names) > MAX_ACTIONS:
        return (
            f"a model can have at most {MAX_OBSERVATIONS} observations and {MAX_ACTIONS} actions: "
            "use fewer, or give learner.basis with the algorithm lspi or fqi"
        )
    if len(samples) < MIN_TRANSITIONS:
        return f"a model needs at least {MIN_TRANSITIONS} transitions: record more"
    return None


def draw(states: Array, count: int, rng: np.random.Generator) -> Array:
    """Columns of `states`, each about as often as any other."""
    return states[:, np.resize(rng.permutation(states.shape[1]), count)]


class FittedModel:
    """Everything that a rollout needs. The same samples and seed give the same model."""

    def __init__(self, task: Task, samples: Samples, mirror: bool, seed: int) -> None:
        if problem := why_no_model(task, samples):
            raise BagpilotError(problem)
        rng = np.random.default_rng([seed, 0])
        self.task, self.actions = task, len(task.action_names)
        self.recording = recording = TrainingSet.of(task, samples, mirror)
        wrapped = np.array([name in task.wrapped for name in task.observation_names])
        self.space = Space.of(recording.states, recording.reached, wrapped)
        controls = Controls.of(task)
        self.dynamics = fit_dynamics(recording, self.space, controls, rng)
        self.rules = Rules(task, recording, self.space, controls, rng)
        self.objective = Objective.of(recording, self.space, self.rules, rng)
        self.horizon = min(task.max_steps, MAX_HORIZON)
        # Where a policy may have to go, and so what its basis is scaled to.
        self.arena = self.space.reaching(self.objective.target)
        self.outside = Box(*self.space.box(0.25))
        # Enough to fit a linear model a few times over.
        self.fewest_transitions = 4 * len(self.dynamics.features.factors.linear) + 12
        # Where failures were learned, another limit may lie just past the data.
        self.wary = (
            bool(self.rules.learned_ending)
            and self.objective.can_fail
            and not self.objective.has_goal
        )
        self.forbidden = self._forbidden()
        self._starts = self._running(self._task_starts(rng))
        change = self.dynamics.change(
            draw(recording.states, 2000, rng), rng.integers(self.actions, size=2000)
        )
        # Standard deviations that the state typically moves in one step.
        self._pace = float(np.median(np.linalg.norm(change / self.arena.scale, axis=0))) + 1e-9

    def _forbidden(self) -> Box | None:
        """States that count as failures though the rules allow them, such as a passed limit."""
        limits = self.task.spec.limits
        if not (self.wary or limits):
            return None
        low, high = self.space.box(1 if self.wary else 1e3)
        for row, name in enumerate(self.task.observation_names):
            if name in limits:
                low[row], high[row] = (
                    max(low[row, 0], limits[name][0]),
                    min(high[row, 0], limits[name][1]),
                )
        return Box(low, high)

    def _task_starts(self, rng: np.random.Generator) -> Array:
        """The recorded starts; but where exploring starts elsewhere, the world's own ranges."""
        starts, spec = self.recording.starts, self.task.spec
        for row, name in enumerate(self.task.observation_names):
            if spec.world and name in spec.explore.start and name in spec.world.start:
                starts = starts.copy()
                starts[row] = rng.uniform(*spec.world.start[name], starts.shape[1])
        return starts

    def _running(self, states: Array) -> Array:
        """Those of `states` in which an episode has not ended, or all if there are none."""
        ended = self.rules.ends(states)
        return states if ended.all() else states[:, ~ended]

    def draw_starts(self, count: int, rng: np.random.Generator, blur: float) -> Array:
        """Starts, moved by up to `blur` times their spread."""
        starts, space = draw(self._starts, count, rng), self.space
        spread = space.difference(self._starts, self._starts[:, :1]).std(axis=1, keepdims=True)
        shift = blur * rng.uniform(-1, 1, starts.shape)
        if self._starts.shape[1] < 10:  # Too few to show their spread.
            moved = starts + shift * np.maximum(spread, 0.04 * (space.high - space.low))
        else:  # A start is not to be found much beyond all those seen.
            room = spread * 10 / self._starts.shape[1]
            low, high = (
                self._starts.min(axis=1, keepdims=True),
                self._starts.max(axis=1, keepdims=True),
            )
            moved = np.clip(starts + shift * spread, low - room, high + room)
        moved = space.constrain(moved)
        return np.where(self.rules.ends(moved), starts, moved).astype(self.space.precision)

    def training_states(self, visited: Array, count: int, rng: np.random.Generator) -> Array:
        """Starts, recorded states, states that a policy `visited`, and states near the target."""
        space, target, recorded = self.space, self.objective.target, self.recording.states
        part = count // 6
        nearer = space.difference(draw(recorded, part, rng), target) * rng.random(part)
        states = [
            self.draw_starts(2 * part, rng, 0.5),
            draw(recorded, 2 * part, rng),
            draw(visited, part, rng),
            target + nearer,
        ]
        if self.arena is not space:
            states.append(self.arena.scatter(2 * part, 0, rng))
        return self._running(space.constrain(np.hstack(states))).astype(self.space.precision)

    def steps_to_move(self, deviations: float) -> int:
        """For how many periods to hold an action, so that the state moves about that far."""
        return int(np.clip(round(deviations / self._pace), 1, max(1, min(12, self.horizon // 20))))

    def step_cost(self, robots: int) -> float:
        """About the seconds of one step of many robots: not timed, since runs must repeat."""
        features = self.dynamics.features
        width = features.used.shape[1] + 8 * len(self.space.centre) + 100 * bool(features.network)
        width += 60 * bool(self.rules.learned_reward and not self.objective.sparse)
        return float(1e-6 * (60 + width * (0.5 + 0.001 * robots)))
