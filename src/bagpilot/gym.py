"""Tasks as Gymnasium environments. Importing this registers `bagpilot/<task>-v0` for each built-in.

`gymnasium.make("bagpilot.gym:bagpilot/cartpole-v0")` does the import by itself.
"""

from typing import Any

import gymnasium
import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError
from bagpilot.files import PathLike
from bagpilot.samples.transitions import MAX_MAGNITUDE
from bagpilot.task.loading import Overrides, built_in_tasks, load_task
from bagpilot.task.task import Task
from bagpilot.worlds.base import Picture
from bagpilot.worlds.simulation import Simulation


class TaskEnvironment(gymnasium.Env[Floats, Any]):
    """A task in its world. `info["is_success"]` judges the last step, as `eval` does.

    `reset(options={"exploring": True})` starts as the task's exploring episodes do.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(
        self, task: Task | PathLike, overrides: Overrides = (), render_mode: str | None = None
    ) -> None:
        self.task = task if isinstance(task, Task) else load_task(task, overrides)
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": 1 / self.task.period}
        wrapped = [name in self.task.wrapped for name in self.task.observation_names]
        bound = np.where(wrapped, np.pi, MAX_MAGNITUDE)
        self.observation_space = gymnasium.spaces.Box(-bound, bound, dtype=np.float64)
        space = self.task.actions
        self.action_space = (
            gymnasium.spaces.Discrete(len(space.names))
            if space.discrete
            else gymnasium.spaces.Box(space.low, space.high, dtype=np.float64)
        )
        self._simulation: Simulation | None = Simulation(self.task)

    @property
    def simulation(self) -> Simulation:
        if self._simulation is None:
            raise BagpilotError("this environment is closed: make another")
        return self._simulation

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        exploring = bool(options and options.get("exploring"))
        step = self.simulation.reset(int(self.np_random.integers(2**53)), exploring=exploring)
        return np.array(step.observation, float), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """A real-valued command is brought within the task's range and slew."""
        if self.task.actions.discrete and not self.action_space.contains(action):
            raise BagpilotError(f"action {action!r} is not in {self.action_space}")
        step = self.simulation.step(np.asarray(action).tolist())
        info = {"is_success": self.simulation.episode.succeeded()} if step.last else {}
        return np.array(step.observation, float), step.reward, step.terminated, step.truncated, info

    def render(self) -> Picture | None:  # type: ignore[override]
        return self.simulation.world.render(480, 360) if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        if self._simulation is not None:
            self._simulation.world.close()
        self._simulation = None


def register(task: PathLike) -> str:
    """Register a task file, and give the name by which Gymnasium then makes it."""
    return _register(load_task(task).name, str(task))


def _register(name: str, task: str) -> str:
    # No time limit is given: the task truncates its own episodes, also when overridden.
    identity = f"bagpilot/{name}-v0"
    gymnasium.register(identity, f"{__name__}:TaskEnvironment", kwargs={"task": task})
    return identity


for _name in built_in_tasks():
    if load_task(_name).spec.world:
        _register(_name, _name)
