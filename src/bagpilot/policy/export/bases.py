"""Each basis in operations that can be traced. Their own code fills arrays in place, for speed."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from bagpilot.policy.bases.features import (
    Basis,
    Cosines,
    Joined,
    Polynomial,
    Radial,
    Tabular,
    Written,
)
from bagpilot.policy.bases.network import HiddenLayer


def features(basis: Basis, row: Any) -> Any:
    """From one observation, as (observations,), to (size,)."""
    match basis:
        case Joined():
            return np.concatenate([features(part, row) for part in basis.parts])
        case Radial():
            squares = sum(
                np.square((row[index] - basis.centres[:, index]) / basis.widths[index])
                for index in np.flatnonzero(basis.widths > 0)
            )
            return np.concatenate([np.ones(int(basis.constant)), np.exp(-0.5 * squares)])
        case Polynomial():
            factors = np.concatenate([[1], (row[basis.inputs] - basis.centre) / basis.scale])
            # Led by the factor 1, these come in the basis's own order.
            terms = np.array([*combinations_with_replacement(range(len(factors)), basis.degree)])
            product = factors[np.zeros(basis.size, int)]
            for column in terms.T:
                product = product * factors[column]
            return product
        case Cosines():
            return np.cos(basis.frequencies @ row + basis.phases)
        case Tabular():
            cell = 0 * row[0]
            for index, edges in enumerate(basis.edges):
                cell = cell * (len(edges) + 1) + np.sum(edges <= row[index])
            return np.arange(basis.size) == cell
        case Written():
            values = {name: row[[index]] for index, name in enumerate(basis.names)}
            return np.concatenate([feature.array(values, values, 1) for feature in basis.features])
        case HiddenLayer():
            plain, angles = ((row - basis.centre) / basis.scale)[~basis.angles], row[basis.angles]
            activity = np.concatenate([plain, np.sin(angles), np.cos(angles)])
            for layer in basis.layers:
                activity = np.tanh(layer[:, :-1] @ activity + layer[:, -1])
            return np.concatenate([activity, [1]])
    return basis(row[None])[0]
