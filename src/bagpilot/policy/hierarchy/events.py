"""The events that a hierarchical policy pursues, and how it reads an observation."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.policy.base import Policy
from bagpilot.task.actions import Action
from bagpilot.task.settings.base import Model, Positive


class Event(Model):
    """One step of an errand, such as picking something up, or a goal.

    `before` and `after` are the values of the flags around it. It happens at the position held in
    the observation's `columns`, or always at `spot` if there are none.
    """

    reward: float
    count: int
    before: tuple[float, ...]
    after: tuple[float, ...]
    final: bool
    columns: tuple[int, int] | None
    spot: tuple[float, float]

    def target(self, observations: Floats) -> Floats:
        """Where the event is to be had, for one observation or for each row."""
        if self.columns is None:
            return np.broadcast_to(self.spot, (*observations.shape[:-1], 2))
        return observations[..., self.columns]

    def is_due(self, flags: Floats) -> Bools:
        """Whether the event can happen next, for each row of flags."""
        return np.asarray((flags == self.before).all(axis=1))


class Layout(Model):
    """How an observation is read."""

    position: tuple[int, int]
    flags: tuple[int, ...]
    step: Positive  # the length of one move
    events: Annotated[list[Event], Field(min_length=1)]

    def check(self, width: int, *also: int) -> None:
        """Raise ValueError unless it fits an observation of that width."""
        targets = [column for event in self.events for column in event.columns or ()]
        check_indices(np.array([*self.position, *self.flags, *targets, *also]), width)
        if any(len(f) != len(self.flags) for e in self.events for f in (e.before, e.after)):
            raise ValueError("its events do not fit its flags")


def check_indices(indices: Ints, limit: int, lowest: int = 0) -> None:
    if indices.dtype.kind != "i" or ((indices < lowest) | (indices >= limit)).any():
        raise ValueError("it refers to an observation, place or region that it lacks")


class EventPolicy(Policy):
    """Its agents remember their subgoal, so each episode needs its own from `start`."""

    layout: Layout

    @abstractmethod
    def region_of(self, points: ArrayLike) -> Ints:
        """A region's number for each (x, y), or -1 where no free space is known."""

    def act(self, observation: Sequence[float]) -> Action:
        raise BagpilotError(
            "this policy remembers its subgoal: call policy.start() at the beginning of each "
            "episode, and act() on the agent that it gives"
        )

    def checked(self, observation: Sequence[float]) -> Floats:
        names, seen = self.info.contract.observations, np.array(observation, float)
        if seen.shape != (len(names),) or not np.isfinite(seen).all():
            raise BagpilotError(
                f"the policy needs a finite number each for {', '.join(names):.200}, "
                f"not {observation!s:.200}"
            )
        return seen

    def describe(self, event: Event) -> str:
        """An event's reward and where it is to be had, by the observations' names."""
        names = self.info.contract.observations
        place = [names[c] for c in event.columns or ()] or [f"{x:.3g}" for x in event.spot]
        return f"{event.reward:+.3g} at ({', '.join(place)})"
