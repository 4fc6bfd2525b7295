"""Steps a fitted mechanism in the model's terms: rows, outputs, noise and stops."""

from dataclasses import replace

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model.rigid_body.dynamics import Mechanisms, Tape, advance, mass_matrices
from bagpilot.model.rigid_body.fitting import Fit
from bagpilot.model.rigid_body.joints import Sensors, span
from bagpilot.model.rigid_body.kalman import run_smoother
from bagpilot.model.rigid_body.trajectory import Trajectory, recent_commands
from bagpilot.model.series import Series

_SPANS_SEEN = 8  # before a row, to estimate its state


class Simulator:
    """A row's state is the mechanism's 3 n numbers, and then its recent commands, oldest first."""

    def __init__(self, fit: Fit, series: Series) -> None:
        self.fit, self.n, self._rest = fit, len(fit.joints), series.rest
        self._sensors = Sensors.of(fit.joints)
        self._constants = series.outputs[0]  # for outputs that never moved
        self._taps = fit.library.mechanisms(fit.draws).taps.shape[1] + 1
        self.noise_size = 2 * self.n + len(self._sensors.states)
        self._prepared: tuple[Floats, Ints, Mechanisms, Tape, Floats] | None = None

    def states_of(self, outputs: Floats) -> Floats:
        """(rows, 3 n) states that show these outputs. A rate that is not sensed is zero."""
        sensors, states = self._sensors, np.zeros((len(outputs), 3 * self.n))
        states[:, sensors.states] = outputs[:, sensors.outputs] * sensors.units
        states[:, self.n : 2 * self.n] = states[:, 2 * self.n :]
        return states

    def outputs_of(self, states: Floats) -> Floats:
        sensors, outputs = self._sensors, np.tile(self._constants, (len(states), 1))
        outputs[:, sensors.outputs] = states[:, sensors.states] / sensors.units
        return outputs

    def start(self, outputs: Floats) -> Floats:
        return np.hstack([self.states_of(outputs), np.tile(self._rest, (len(outputs), self._taps))])

    def resume(self, series: Series, rows: Ints) -> Floats:
        """Filters a short run of readings up to each row."""
        sizes = np.minimum(series.age[rows], _SPANS_SEEN * span(series)) + 1
        ends = np.cumsum(sizes) - 1
        taken = np.repeat(rows - ends, sizes) + np.arange(sizes.sum())
        first = np.isin(np.arange(len(taken)), ends - sizes + 1)
        runs = replace(series, outputs=series.outputs[taken], first=first)
        fit, commands = self.fit, recent_commands(series, taken, self._taps)
        path = Trajectory(fit.joints, fit.library, runs, commands)
        forces = np.tile(fit.force_noise**2, (len(taken), 1))
        variances = forces, fit.misreading(path.states).take(path.shown, axis=1) ** 2
        with np.errstate(all="ignore"):
            for _ in range(2):
                offsets = path.linearise(fit.weights, by_weights=False)
                system = path.system(*variances)
                path.states += np.nan_to_num(run_smoother(system, path.filter(system, offsets))[0])
        states = path.states[ends]
        before = np.roll(commands[ends], 1, axis=1)  # without the row's own
        return np.hstack([states, before.reshape(len(rows), -1)])

    def step(
        self, members: Floats, which: Ints, states: Floats, commands: Floats, noise: Floats
    ) -> Floats:
        n, (count, width) = self.n, commands.shape
        model, tape, force_noise = self._prepare(members, which)
        states[:, 3 * n : -width] = states[:, 3 * n + width :]
        states[:, -width:] = commands
        taps = model.taps.shape[1]
        recent = states[:, -taps * width :].T.reshape(taps, width, count)
        push = noise[:, : 2 * n].T.reshape(2, n, count) * force_noise
        now, recent, push = map(np.ascontiguousarray, (states[:, : 3 * n].T, recent, push))
        reached = np.empty_like(now)
        advance(model, now, recent, push, tape, 0, reached)
        self._stop(model, reached)
        states[:, : 3 * n] = reached.T
        shown = self._sensors.states
        reached[shown] += (self.fit.misreading(reached.T)[:, shown] * noise[:, 2 * n :]).T
        return self.outputs_of(reached.T)

    def _prepare(self, members: Floats, which: Ints) -> tuple[Mechanisms, Tape, Floats]:
        """Each row's mechanism and force noise. They stay the same from step to step."""
        kept = self._prepared
        if kept is None or kept[0] is not members or not np.array_equal(kept[1], which):
            library = self.fit.library
            model = library.mechanisms(members, most_taps=self._taps).take(which)
            force_noise = library.own_inertia(members)[:, which] * self.fit.force_noise[:, None]
            kept = self._prepared = members, which.copy(), model, Tape.of(model), force_noise
        return kept[2:]

    def _stop(self, model: Mechanisms, states: Floats) -> None:
        """A joint that has passed a stop is put back, and struck so that it does not bounce."""
        n = self.n
        for joint in np.flatnonzero(np.isfinite(self.fit.stops).any(axis=0)):
            beyond = states[joint] - np.clip(states[joint], *self.fit.stops[:, joint])
            if len(struck := np.flatnonzero(beyond)):
                mass = mass_matrices(model.take(struck), states[:n, struck])
                response = np.linalg.inv(mass)[:, joint].T
                response /= response[joint]
                rate = states[n + joint, struck]
                states[:n, struck] -= response * beyond[struck]
                lost = response * rate * (rate * beyond[struck] > 0)
                states[n:, struck] -= np.tile(lost, (2, 1))
