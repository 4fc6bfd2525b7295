"""A graph of operations on vectors. Equal operations are one node."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Each acts value by value, under NumPy's name. An operand of size 1 serves every value.
# Comparisons give 1 or 0, and `where` takes any other number than 0 as true.
ELEMENTWISE = frozenset(
    [
        "add",
        "subtract",
        "multiply",
        "divide",
        "power",
        "minimum",
        "maximum",
        "less",
        "less_equal",
        "equal",
        "where",
        "absolute",
        "floor",
        "rint",
        "sqrt",
        "exp",
        "log",
        "sin",
        "cos",
        "tan",
        "tanh",
        "arcsin",
        "arccos",
        "arctan",
    ]
)


class Node(NamedTuple):
    """Besides the elementwise operations there are these, with their `data`:

    `inputs` and `memory`; `constant` (the values); `take` (the indices); `concatenate`;
    `matvec` (the matrix); and `argmax`, which gives the first index of the greatest value.
    """

    operation: str
    operands: tuple[int, ...]  # places in the graph
    size: int
    data: NDArray[Any] | None = None


class Graph:
    """Nodes in an order in which they can be computed."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._places: dict[tuple[object, ...], int] = {}

    def add(self, node: Node) -> int:
        key = (*node[:3], None if node.data is None else np.ascontiguousarray(node.data).tobytes())
        if key not in self._places:
            self._places[key] = len(self.nodes)
            self.nodes.append(node)
        return self._places[key]

    def needed(self, results: Iterable[int]) -> dict[int, Node]:
        """The nodes that the results depend on, by place, in order."""
        wanted = set(results)
        for place in reversed(range(len(self.nodes))):
            if place in wanted:
                wanted.update(self.nodes[place].operands)
        return {place: self.nodes[place] for place in sorted(wanted)}


class Controller(NamedTuple):
    """One step: from inputs and memory, to command and next memory. Memory begins as zeros."""

    nodes: dict[int, Node]
    command: int
    next_memory: int
    inputs: list[str]
    outputs: list[str]
    period: float

    @property
    def memory_size(self) -> int:
        return self.nodes[self.next_memory].size
