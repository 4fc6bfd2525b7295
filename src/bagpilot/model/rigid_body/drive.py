"""A command's way to the joints: a delay, then a first-order lag."""

import math

import numpy as np

from bagpilot.arrays import Floats

MAX_TAPS = 48
_TIME_CONSTANTS = 5  # after which a lag has settled


def drive_taps(delay: Floats, lag: Floats, most: int) -> Floats:
    """`Mechanisms.taps`, from each particle's delay and time constant, in periods.

    The line in each period moves a free mass exactly as the true drive does. A negative delay
    puts the push early in its period, as the Euler steps of a simulator do. A negative lag
    counts as less delay, which keeps a fit smooth.
    """
    delay, lag = delay + np.minimum(lag, 0), np.maximum(lag, 1e-9)
    early, delay = np.minimum(delay, 0), np.maximum(delay, 0)
    count = min(math.ceil((delay + _TIME_CONSTANTS * lag).max() - 1e-6) + 1, most)
    # The response to a step, integrated once and twice, at the end of each period.
    time = np.maximum(np.arange(count + 1)[:, None] - delay, 0)
    once = time + lag * np.expm1(-time / lag)
    twice = time**2 / 2 - lag * once
    mean = np.diff(once, axis=0)
    rise = 6 * mean - 12 * (np.diff(twice, axis=0) - once[:-1])
    rise[0] += 12 * early
    mean[-1], rise[-1] = 1, rise[-1] * (count == 1)  # the oldest tap stands for all before it
    return np.ascontiguousarray(np.diff([mean, rise], axis=1, prepend=0)[:, ::-1])
