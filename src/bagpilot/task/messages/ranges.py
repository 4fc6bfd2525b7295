"""Readings of lidars and other range sensors, by REP 117."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.task.messages.fields import Number

Sectors = tuple[tuple[float, float], ...]
_EDGE = 1e-5  # radians; a scan's angles have single precision


def nearest_ranges(scan: Any, sectors: Sectors) -> Floats:
    """The nearest range in each sector of a LaserScan, as (sectors,) or (sectors, messages).

    -inf is nearer than can be measured, and counts as `range_min`. NaN, +inf and numbers outside
    the scan's own limits are no returns; with no return, the result is `range_max`.
    """
    try:
        given = np.asarray(scan.ranges, np.float32)
        first, step, least, most = (
            np.asarray(getattr(scan, key), np.float32).reshape(-1)
            for key in ("angle_min", "angle_increment", "range_min", "range_max")
        )
    except (AttributeError, TypeError):
        raise BagpilotError("a 'sector' needs a sensor_msgs/msg/LaserScan") from None
    ranges = given.reshape(len(given), len(first)).T
    nearest = np.empty((len(sectors), len(first)))
    alike: dict[tuple[float, float], list[int]] = {}
    for message, angles in enumerate(zip(first.tolist(), step.tolist(), strict=True)):
        alike.setdefault(angles, []).append(message)
    for angles, messages in alike.items():
        beams, starts = _beams(sectors, *angles, ranges.shape[1])
        found, low, high = ranges[messages], least[messages, None], most[messages, None]
        np.copyto(found, low, where=found == -np.inf)
        found = np.fmin(np.where(found >= low, found, high), high)
        nearest[:, messages] = np.minimum.reduceat(found[:, beams], starts, axis=1).T
    return nearest if given.ndim == 2 else nearest[:, 0]


@lru_cache(maxsize=64)
def _beams(sectors: Sectors, first: float, step: float, count: int) -> tuple[Ints, Ints]:
    """The beams of each sector in turn, and where each sector's begin."""
    low, high = np.array(sectors).T[:, :, None]
    angles = first + step * np.arange(count)
    inside = (angles - low + _EDGE) % math.tau <= high - low + 2 * _EDGE
    if not (sizes := inside.sum(axis=1)).all():
        has = f"{count} from {angles[0]:.3g} to {angles[-1]:.3g} rad" if count else "none"
        empty = ", ".join(f"{angle:.3g}" for angle in sectors[int(sizes.argmin())])
        raise BagpilotError(f"no beam lies in the sector [{empty}]; the scan has {has}")
    return np.nonzero(inside)[1], np.cumsum(sizes) - sizes


def finite_range(message: Any, field: str, value: Number) -> Number:
    """One beam of a LaserScan, or a Range, with a limit in place of inf and NaN.

    The value of any other field is left as it is.
    """
    keys = ("min_range", "max_range") if field == "range" else ("range_min", "range_max")
    if not hasattr(message, keys[1]):
        return value
    least, most = (np.asarray(getattr(message, key), float) for key in keys)
    return np.where(np.isfinite(value), value, np.where(value < 0, least, most))[()]
