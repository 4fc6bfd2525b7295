"""Finds what two recordings share: a copy, a conversion, or two recorders of one run."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bagpilot.samples.transitions import Samples

# So many equal transitions in a row are no chance, even in a world of few states.
_RUN = 50
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def without_duplicates(parts: Sequence[Samples]) -> list[Samples]:
    """Drop from each part the transitions that an earlier part holds."""
    if len(parts) < 2:
        return list(parts)
    keys = [_run_keys(part) for part in parts]
    _, first, which = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
    kept, start = [], 0
    for part, own in zip(parts, keys, strict=True):
        seen = first[which[start : start + len(own)]] < start
        start += len(own)
        if not seen.any():
            kept.append(part)
            continue
        repeated = np.convolve(seen, np.ones(min(_RUN, len(part)), np.int8)) > 0
        rest, count = part[~repeated], int(repeated.sum())
        rest.dropped = dict(Counter(part.dropped if len(rest) else {}) + Counter(duplicate=count))
        rest.notes = (
            *part.notes,
            f"{', '.join(part.sources)}: {count} transitions repeat another recording, and count "
            "once (the same --seed collects the same episodes)",
        )
        kept.append(rest)
    return kept


def _run_keys(part: Samples) -> NDArray[np.uint64]:
    """A hash of each run of consecutive transitions; of a short part, one of all."""
    rows = np.zeros(len(part), np.uint64)
    for column in (*part.observations.T, *part.commands.T, *part.next_observations.T):
        rows = (rows + column.astype(float).view(np.uint64)) * _MIXER
        rows ^= rows >> np.uint64(29)
    length = min(_RUN, len(rows))
    keys = np.zeros(len(rows) - length + 1 if length else 0, np.uint64)
    for offset in range(length):
        keys *= _MIXER
        keys += rows[offset : offset + len(keys)]
    return keys
