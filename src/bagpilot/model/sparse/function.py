"""A sparse regression without memory or noise model, such as a reward needs."""

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.model import constants
from bagpilot.model.sparse import kernels
from bagpilot.model.sparse.memory import Memory
from bagpilot.model.sparse.selection import shortlist
from bagpilot.model.sparse.terms import MAX_FACTORS, Library, Product, Term, evaluate, pack, prices


class SparseFunction:
    """From (rows, inputs) to (rows,)."""

    def __init__(self, inputs: Floats, targets: Floats, rng: np.random.Generator) -> None:
        memory = Memory(inputs.shape[1], 0, 1, 0, ())
        columns = dict(zip(memory.places, inputs.T, strict=True))
        library = Library.of(columns, np.zeros(len(columns), bool), np.zeros(len(columns)))
        rows = rng.permutation(len(inputs))[: constants.FITTED_VALUES]
        some = rows[: constants.SELECTION_ROWS]
        most = min(constants.MAX_TERMS, len(some) // constants.ROWS_A_TERM + 1)
        chosen: list[Product] = [()]
        for _ in range(MAX_FACTORS):
            products = [*chosen, *library.candidates(chosen, rng)]
            values = evaluate(products, memory, inputs[some])
            costs = prices(products, len(some))
            picks = shortlist(
                values, values**2, values[:1], np.ones(len(some)), targets[some], costs, most
            )
            chosen = [(), *(products[pick] for pick in picks)]
        values = evaluate(chosen, memory, inputs[rows])
        self._weights = np.linalg.lstsq(values.T, targets[rows], rcond=None)[0]
        self._terms = pack([Term(0, product) for product in chosen], memory)

    def __call__(self, inputs: Floats) -> Floats:
        return np.asarray(self._weights @ kernels.evaluate(*self._terms, inputs))
