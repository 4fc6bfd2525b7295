"""A mechanism's hidden states along a series, by a Kalman smoother about a present guess."""

from collections.abc import Sequence

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model.compiling import kernel
from bagpilot.model.rigid_body.dynamics import Mechanisms, Tape, advance
from bagpilot.model.rigid_body.joints import Joint, Sensors, span
from bagpilot.model.rigid_body.kalman import Filtered, System, run_filter
from bagpilot.model.rigid_body.library import Library
from bagpilot.model.series import Series

_NUDGE = 1e-6  # for finite differences, of a typical value
_NO_LAG, _LAG_STEP = 0.02, 0.3  # as weights


class Trajectory:
    """`states` (rows, 3 n) is the guess. The filter's own state is the correction to it.

    `commands` are the series' `recent_commands`; their number limits the drive's memory.
    """

    def __init__(
        self, joints: Sequence[Joint], library: Library, series: Series, commands: Floats
    ) -> None:
        self.commands = commands
        self.library, self.series, self.n = library, series, len(joints)
        sensors = Sensors.of(joints)
        self.shown = sensors.states
        self.states = np.zeros((len(series), 3 * self.n))
        self.states[:, self.shown] = series.outputs[:, sensors.outputs] * sensors.units
        positions = np.column_stack([joint.positions(series) for joint in joints])
        self.states[:, : self.n] = positions
        self._readings = self.states[:, self.shown]
        rows = np.arange(len(series))
        before = rows - np.minimum(span(series), series.age)
        after = rows + np.minimum(span(series), series.remaining)
        seconds = np.maximum(after - before, 1)[:, None] * series.period
        differences = (positions[after] - positions[before]) / seconds
        sensed = [joint.rate is not None for joint in joints]
        rates = np.where(sensed, self.states[:, 2 * self.n :], differences)
        self.states[:, self.n :] = np.tile(rates, 2)

    def linearise(self, weights: Floats, by_weights: bool) -> Floats:
        """Find the derivatives by states, and by `pushes` in units of acceleration.

        Returns the `offsets`, after their derivative by each weight if that is asked for.
        """
        n, library = self.n, self.library
        typical = np.r_[library.change, np.tile(library.acceleration, 2), np.ones(len(weights))]
        # A short lag is like a delay. Only a long step from none shows how they differ.
        if weights[library.places["lag"]] < _NO_LAG:
            typical[5 * n :][library.places["lag"]] = _LAG_STEP / _NUDGE
        nudges = _NUDGE * np.diag(typical)[: None if by_weights else 5 * n]
        sizes, nudges = nudges.sum(axis=1), np.vstack([nudges, np.zeros(len(typical))])
        of_states, of_pushes, of_weights = np.split(nudges, [3 * n, 5 * n], axis=1)
        push = of_pushes.T.reshape(2, n, -1) * library.own_inertia(weights[None])
        offsets = self.offsets(weights + of_weights, of_states.T, np.ascontiguousarray(push))
        slopes = (offsets[:, :, :-1] - offsets[:, :, -1:]) / sizes
        self._transition = np.ascontiguousarray(slopes[:, :, : 3 * n])
        self.pushes = slopes[:, :, 3 * n : 5 * n] * ~self.series.last[:, None, None]
        return np.concatenate([slopes[:, :, 5 * n :], offsets[:, :, -1:]], axis=2)

    def offsets(
        self, weights: Floats, nudge: Floats | None = None, push: Floats | None = None
    ) -> Floats:
        """(rows, 3 n, particles): where each row leads under these weights, less the next row."""
        model, count = self.library.mechanisms(weights, self.commands.shape[1]), len(weights)
        states = np.repeat(self.states[:, :, None], count, axis=2)
        if nudge is not None:
            states += nudge
        commands = np.repeat(self.commands[:, -model.taps.shape[1] :, :, None], count, axis=3)
        push = np.zeros((2, self.n, count)) if push is None else push
        reached = np.empty_like(states)
        _advance_rows(model, states, commands, push, Tape.of(model), reached)
        return reached - np.roll(self.states, -1, axis=0)[:, :, None]

    def system(self, force_variance: Floats, sensor_variance: Floats) -> System:
        """With these variances, as (rows, n) and (rows, readings)."""
        weighted = self.pushes * np.tile(force_variance, 2)[:, None]
        process = weighted @ self.pushes.transpose(0, 2, 1)
        rate, first = self.library.rate, self.series.first
        initial = np.r_[rate * self.series.period, rate, rate] ** 2
        return System(self._transition, process, self.shown, sensor_variance, first, initial)

    def filter(self, system: System, offsets: Floats, derivatives: bool = False) -> Filtered:
        """With `derivatives`, every column but the last is one, and so has no readings."""
        readings = np.zeros((*self._readings.shape, offsets.shape[2]))
        residuals = self._readings - self.states[:, self.shown]
        readings[:, :, -1 if derivatives else 0 :] = residuals[:, :, None]
        return run_filter(system, offsets, readings)


def recent_commands(series: Series, rows: Ints, count: int) -> Floats:
    """(rows, count, width): the commands up to each row's own, which is last."""
    lags = np.arange(count)[::-1]
    recent = series.commands[rows[:, None] - np.minimum(lags, series.age[rows, None])]
    return np.where((series.steps[rows, None] < lags)[:, :, None], series.rest, recent)


@kernel
def _advance_rows(
    model: Mechanisms, states: Floats, commands: Floats, push: Floats, tape: Tape, reached: Floats
) -> None:
    period = np.int64(0)  # for a literal 0, `advance` would be compiled a second time
    for row in range(len(states)):
        advance(model, states[row], commands[row], push, tape, period, reached[row])  # type: ignore[arg-type]
