"""Any Gymnasium environment with a vector observation, as a world."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError
from bagpilot.task.settings.gym import GymSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import Picture, World


class GymWorld(World):
    """The task's sensed signals name the observation's values, in order.

    A command is the number of a discrete action, or the values of a continuous one. The
    environment's own reward and endings count, unless the task states others.
    """

    has_window = True

    def __init__(self, task: Task, settings: GymSettings, gui: bool = False) -> None:
        super().__init__(task, settings, gui)
        try:
            import gymnasium
        except ImportError:
            raise BagpilotError(
                "this world needs Gymnasium: install bagpilot's 'gym' extra"
            ) from None
        self._name, self._gym = settings.id, gymnasium
        self.start_names = [*settings.start, *task.spec.explore.start]
        try:
            arguments: dict[str, Any] = settings.arguments
            with gymnasium.make(settings.id, **arguments) as trial:
                modes = trial.metadata.get("render_modes", ())
            mode = "human" if gui else "rgb_array"
            drawn = {"render_mode": mode} if mode in modes else {}
            # The task's max_steps replaces the environment's time limit.
            arguments = {**drawn, **arguments, "max_episode_steps": -1}
            self._environment = gymnasium.make(settings.id, **arguments)
        except (gymnasium.error.Error, TypeError, ValueError) as error:
            raise BagpilotError(f"world: Gymnasium cannot make {settings.id}: {error}") from None
        self._check_spaces()
        self._signals: dict[str, float] = {}
        self._owed = 0.0

    def _check_spaces(self) -> None:
        spaces, task = self._gym.spaces, self.task
        seen, taken = self._environment.observation_space, self._environment.action_space
        if not isinstance(seen, spaces.Box) or seen.shape != (len(task.sensed),):
            raise BagpilotError(
                f"world: {self._name} observes {seen}, but a vector of {len(task.sensed)} is "
                "needed: name each of its values under 'observation', in order"
            )
        fits = isinstance(taken, spaces.Discrete | spaces.Box)
        width = int(np.prod(taken.shape or 1))
        space = task.actions
        if not (space.discrete or isinstance(taken, spaces.Box)):
            raise BagpilotError(f"command.range: {self._name} takes {taken}, so list 'actions'")
        tried = {
            f"actions: '{name}'": row for name, row in zip(space.names, space.table, strict=True)
        }
        for name, command in (
            tried or {"command.range: its low": space.low, "command.range: its high": space.high}
        ).items():
            if not (fits and len(command) == width and taken.contains(self._action(command))):
                raise BagpilotError(f"{name} is not in {taken}, which {self._name} takes")

    def _action(self, command: Sequence[float] | Floats) -> Any:
        space = self._environment.action_space
        return (
            np.array(command, space.dtype).reshape(space.shape)
            if space.shape
            else round(command[0])
        )

    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        seed = int(rng.integers(2**63))
        try:
            observation, _ = self._environment.reset(seed=seed, options=dict(start) or None)
        except ValueError as error:
            raise BagpilotError(f"start: {self._name} refuses these options: {error}") from None
        self._owed = 0.0
        self._report(observation, 0.0, False, False)

    def advance(self, command: Sequence[float], seconds: float) -> None:
        """One step of the environment for each whole period."""
        self._owed += seconds / self.task.period
        while self._owed > 1 - 1e-6:
            self._owed -= 1
            if not (self._signals["terminated"] or self._signals["truncated"]):
                self._report(*self._environment.step(self._action(command))[:4])

    def _report(self, observation: Any, reward: Any, terminated: bool, truncated: bool) -> None:
        names = (*self.task.sensed, "reward", "terminated", "truncated")
        values = (*observation.tolist(), float(reward), float(terminated), float(truncated))
        self._signals = dict(zip(names, values, strict=True))

    def signals(self) -> dict[str, float]:
        return dict(self._signals)

    def render(self, width: int, height: int) -> Picture:
        from PIL import Image, ImageOps

        if self._environment.render_mode != "rgb_array":
            return super().render(width, height)
        try:
            frame = Image.fromarray(np.asarray(self._environment.render()))
        except self._gym.error.DependencyNotInstalled as error:
            raise BagpilotError(f"{self._name} cannot be drawn: {error}") from None
        return np.asarray(ImageOps.pad(frame, (width, height), color="white"))

    def close(self) -> None:
        self._environment.close()
