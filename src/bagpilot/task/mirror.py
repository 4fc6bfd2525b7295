"""A task's symmetry, as it acts on observations, actions and commands."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.actions import NO_ACTION, Actions, ActionSpace
from bagpilot.task.spec import MirrorSpec


class Mirror(NamedTuple):
    """A sign for each observation, and each listed action's image."""

    signs: Floats
    images: Ints
    # (width + 1, width), with the offset last; None if the images follow from no such map.
    command_map: Floats | None

    @classmethod
    def of(
        cls,
        spec: MirrorSpec,
        observations: Sequence[str],
        space: ActionSpace,
        command_names: Sequence[str],
        repeated: Mapping[str, int],
    ) -> "Mirror":
        """`repeated` gives the observations that repeat a value of the command, and its index."""
        values = () if space.discrete else command_names
        for name in spec.negate:
            if name not in (*observations, *values):
                raise BagpilotError(
                    f"mirror: {unknown('observation', name, [*observations, *values])}"
                )
        signs = np.array([-1.0 if name in spec.negate else 1.0 for name in observations])
        order = _swapped(spec, space.names or command_names)
        if space.discrete:
            images, before, after = order, space.table, space.table[order]
        else:
            flips = np.array([name in spec.negate or space.width == 1 for name in values])
            if not (flips.any() or spec.swap):
                raise BagpilotError(f"mirror: negate or swap some of {', '.join(values)} too")
            images, before = np.empty(0, int), np.eye(space.width + 1, space.width)
            after = before[:, order] * np.where(flips, -1, 1)
        for name, column in repeated.items():
            if np.array_equal(after[:, column], -before[:, column]):
                signs[observations.index(name)] = -1
            elif not np.array_equal(after[:, column], before[:, column]):
                raise BagpilotError(
                    f"mirror: '{name}' is the previous action, so swapped actions need "
                    "equal or opposite commands"
                )
        inputs = np.column_stack([before, np.ones(len(before))])
        fitted = np.linalg.lstsq(inputs, after, rcond=None)[0].round(12)
        return cls(signs, images, fitted if np.allclose(inputs @ fitted, after) else None)

    def of_commands(self, commands: Floats) -> Floats:
        """The images of (rows, width) commands. This needs `command_map`."""
        assert self.command_map is not None
        return np.asarray(commands @ self.command_map[:-1] + self.command_map[-1])

    def of_actions(self, actions: Actions) -> Actions:
        if actions.ndim == 2:
            return self.of_commands(actions)
        return np.append(self.images, NO_ACTION)[actions]


def _swapped(spec: MirrorSpec, names: Sequence[str]) -> Ints:
    order, swapped = np.arange(len(names)), [name for pair in spec.swap for name in pair]
    for name in swapped:
        if name not in names:
            raise BagpilotError(f"mirror: {unknown('action', name, names)}")
        if swapped.count(name) > 1:
            raise BagpilotError(f"mirror: action '{name}' is swapped twice")
    for pair in spec.swap:
        first, second = map(names.index, pair)
        order[first], order[second] = second, first
    return order
