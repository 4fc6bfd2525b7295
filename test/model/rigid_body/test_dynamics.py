"""The compiled dynamics, against exact equations."""

import numpy as np
import pytest
from mechanisms import cart_pole
from scipy.integrate import quad, solve_ivp

from bagpilot.model.rigid_body.drive import drive_taps
from bagpilot.model.rigid_body.dynamics import Mechanisms, Tape, advance, mass_matrices


def mechanism(n, count, waves, period=0.02, **given):
    """With these coefficients for every particle, and zeros for the rest."""
    shapes = {
        "inertia": (n, n),
        "wave_inertia": (len(waves), n, n),
        "potential": (len(waves),),
        "damping": (n, n),
        "gain": (n, 1),
        "dead_band": (1,),
    } | dict.fromkeys(["friction", "stiffness", "bias", "averaging", "smoothing"], (n,))
    values = {name: np.broadcast_to(given.get(name, 0.0), shape) for name, shape in shapes.items()}
    values["taps"] = np.array([[1.0], [0.0]])
    each = {name: np.repeat(v[..., None], count, -1).astype(float) for name, v in values.items()}
    return Mechanisms(period, 4, np.array(waves, float), np.ones(n), np.full(n, 1e3), **each)


def advanced(model, states, commands):
    n, count = model.friction.shape
    reached, states = np.empty((3 * n, count)), np.vstack([states[: 2 * n], states[n : 2 * n]])
    advance(
        model, states, commands[None, None], np.zeros((2, n, count)), Tape.of(model), 0, reached
    )
    return reached[: 2 * n]


def test_a_cart_pole_moves_as_its_textbook_equations_say():
    model = mechanism(
        2,
        20,
        [[0, 1, np.pi / 2]],
        inertia=np.diag([1, 0.5 * 0.25 / 3]),
        wave_inertia=[[0, 0.125], [0.125, 0]],
        potential=-0.125 * 9.81,
        damping=np.diag([0.1, 0]),
        gain=[[1], [0]],
    )
    rng = np.random.default_rng(0)
    states, forces = rng.uniform(-8, 8, (4, 20)), rng.uniform(-10, 10, 20)
    exact = [
        solve_ivp(lambda _, y, f=force: cart_pole(y, f), (0, 0.02), state, rtol=1e-11, atol=1e-12)
        for state, force in zip(states.T, forces, strict=True)
    ]
    assert (
        pytest.approx(np.array([e.y[:, -1] for e in exact]), abs=1e-5)
        == advanced(model, states, forces).T
    )


@pytest.mark.parametrize("n", [1, 2, 3])
def test_any_free_mechanism_keeps_its_energy(n):
    rng = np.random.default_rng(n)
    waves = np.column_stack([rng.integers(-2, 3, (4, n)), rng.uniform(0, 6, 4)])
    parts = rng.uniform(-0.04, 0.04, (5, n, n))
    parts += parts.transpose(0, 2, 1)
    potential = rng.uniform(-3, 3, 4)
    model = mechanism(
        n, 9, waves, inertia=np.eye(n) + parts[0], wave_inertia=parts[1:], potential=potential
    )

    def energy(states):
        rates = states[n:].T
        kinetic = np.einsum("pi,pij,pj->p", rates, mass_matrices(model, states[:n]), rates) / 2
        return kinetic + potential @ np.sin(waves[:, :n] @ states[:n] + waves[:, n:])

    states = first = rng.uniform(-3, 3, (2 * n, 9))
    for _ in range(50):
        states = advanced(model, states, np.zeros(9))
    assert np.abs(states - first).max() > 1
    assert energy(states) == pytest.approx(energy(first), abs=1e-4)


@pytest.mark.parametrize(("delay", "lag"), [(0, 0), (0.4, 0), (2.3, 0), (0, 0.7), (1.5, 2.2)])
def test_the_drive_moves_a_free_mass_as_a_true_delay_and_lag_do(delay, lag):
    means, rises = np.cumsum(drive_taps(np.array([delay]), np.array([lag]), 99)[:, ::-1, 0], axis=1)

    def force(time):  # after a step of the command
        return 0 if time <= delay else 1 - (np.exp((delay - time) / lag) if lag else 0)

    assert means[-1] == pytest.approx(1)
    for t, (mean, rise) in enumerate(zip(means[:-1], rises, strict=False)):
        speed = quad(force, t, t + 1, points=[delay])[0]
        travel = quad(lambda time, end=t + 1: (end - time) * force(time), t, t + 1, points=[delay])[
            0
        ]
        assert (mean, mean / 2 - rise / 12) == pytest.approx((speed, travel), abs=1e-7)
