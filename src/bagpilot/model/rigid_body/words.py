"""A fitted mechanism in words."""

import numpy as np

from bagpilot.model.rigid_body.fitting import Fit
from bagpilot.model.series import Series

_NOTABLE_JITTER = 0.05  # periods


def describe(fit: Fit, series: Series) -> list[str]:
    """A line for each joint, and one for the drive. Forces are given as accelerations."""
    library, weights = fit.library, fit.weights[None]
    damping, friction, gain, dead_band, delay, lag = (
        library.values(name, weights)[..., 0]
        for name in ("damping", "friction", "gain", "dead_band", "delay", "lag")
    )
    # What the last step of the fit left of an absent term is not worth a word.
    gravity = np.abs(library.values("potential", weights * (np.abs(weights) > 1e-3))[:, 0]) > 0
    lines = [f"Lagrange's equations with {len(fit.joints)} joint(s)."]
    for i, joint in enumerate(fit.joints):
        position, rate = (
            None if o is None else series.names[o] for o in (joint.position, joint.rate)
        )
        facts = ["an angle" if joint.angle else "a position" if position else "a rate"]
        facts += [f"with the rate {rate}"] * bool(position and rate)
        facts += ["under gravity"] * bool(library.waves[gravity, i].any())
        facts += [
            f"driven by {name}" for name, g in zip(series.command_names, gain[i], strict=True) if g
        ]
        facts += [f"damping {damping[i, i]:.2g}/s"] * bool(damping[i, i] > 0)
        facts += [f"dry friction {friction[i]:.2g}/s^2"] * bool(friction[i] > 0)
        facts += [f"a stop at {stop:.3g}" for stop in fit.stops[:, i] if np.isfinite(stop)]
        lines.append(f"{position or rate}: {', '.join(facts)}.")
    seconds = np.maximum([delay + np.minimum(lag, 0), lag], 0) * series.period
    lines.append(f"The command acts after {seconds[0]:.3f} s, with a lag of {seconds[1]:.3f} s.")
    if (jitter := fit.jitter.max()) > _NOTABLE_JITTER * series.period:
        lines.append(f"The times of the readings jitter by {jitter:.2g} s.")
    bands = zip(series.command_names, dead_band, strict=True)
    return lines + [f"{name} has a dead band of {band:.2g}." for name, band in bands if band > 0]
