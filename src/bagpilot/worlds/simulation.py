"""A task running in its world."""

from bagpilot.task.actions import Action
from bagpilot.task.episode import Episode, Step
from bagpilot.task.task import Task
from bagpilot.worlds.plant import Plant


class Simulation:
    """Reset, then step; or, to keep pace with a clock, begin an action and tick each period."""

    def __init__(self, task: Task, gui: bool = False) -> None:
        self.task = task
        self.episode = Episode(task)
        self.plant = Plant(task, gui)
        self.world = self.plant.world

    def __enter__(self) -> "Simulation":
        return self

    def __exit__(self, *_: object) -> None:
        self.world.close()

    def reset(self, seed: int, episode: int = 0, exploring: bool = False) -> Step:
        """Exploring episodes take their start and length from the task's `explore` section."""
        self.plant.reset(seed, episode, exploring)
        limit = self.task.spec.explore.max_steps if exploring else None
        return self.episode.reset(self.plant.sense(), limit)

    def tick(self) -> Step | None:
        """Run one period of the action begun with `episode.begin`."""
        plant, period = self.plant, self.task.period
        plant.send(self.episode.command)
        plant.advance(period)
        return self.episode.tick(plant.sense(), period)

    def step(self, action: Action) -> Step:
        """Run an action to its end."""
        self.episode.begin(action)
        while (step := self.tick()) is None:
            pass
        return step
