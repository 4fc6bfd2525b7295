"""An array that records what NumPy code does to it, so that the code need not be written again."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from bagpilot.errors import BagpilotError
from bagpilot.policy.export.graph import ELEMENTWISE, Graph, Node


def _arctan2(y: Any, x: Any) -> Any:
    half_turn = np.where(y < 0, -math.pi, math.pi)
    slope = np.arctan(y / np.where(x, x, 1))
    return np.where(x, slope + np.where(x < 0, half_turn, 0), np.where(y, half_turn / 2, 0))


# NumPy's functions that are made of others.
_COMPOSED: dict[str, Callable[..., Any]] = {
    "true_divide": lambda a, b: _elementwise("divide", a, b),
    "positive": lambda x: x,
    "negative": lambda x: 0 - x,
    "square": lambda x: x * x,
    "greater": lambda a, b: np.less(b, a),
    "greater_equal": lambda a, b: np.less_equal(b, a),
    "not_equal": lambda a, b: 1 - np.equal(a, b),
    "invert": lambda x: 1 - x,
    "bitwise_and": np.minimum,
    "bitwise_or": np.maximum,
    "sign": lambda x: (x > 0) - (x < 0),
    "floor_divide": lambda a, b: np.floor(a / b),
    "remainder": lambda a, b: a - b * np.floor(a / b),
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "radians": lambda x: x * (math.pi / 180),
    "degrees": lambda x: x * (180 / math.pi),
    "arctan2": _arctan2,
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "where": lambda *operands: _elementwise("where", *operands),
}
# Those that only move values about, in one array or out of a list of arrays.
_REARRANGING = {np.reshape, np.transpose, np.take, np.repeat, np.tile, np.roll, np.broadcast_to}
_JOINING = {np.concatenate, np.hstack, np.vstack, np.column_stack, np.stack}
_LINEAR = {np.sum, np.mean, np.diff, np.cumsum, np.einsum, np.dot}


class Traced(NDArrayOperatorsMixin):
    """A node of a graph, with a shape. It cannot be changed in place."""

    def __init__(self, graph: Graph, node: Node, shape: tuple[int, ...] | None = None) -> None:
        self.graph, self.place, self.size = graph, graph.add(node), node.size
        self.shape = (node.size,) if shape is None else shape
        self.ndim = len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> "Traced":
        return self._taken(self._indices()[key])

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise _unsupported("a plain array")

    def __bool__(self) -> bool:
        raise _unsupported("a branch")

    @property
    def T(self) -> "Traced":
        return self._taken(self._indices().T)

    def reshape(self, *shape: Any) -> "Traced":
        return self._taken(self._indices().reshape(*shape))

    def take(self, indices: Any, axis: int) -> "Traced":
        return self._taken(self._indices().take(indices, axis))

    def astype(self, *_: Any, **__: Any) -> "Traced":
        return self

    def sum(self, **options: Any) -> "Traced":
        return self._linear(lambda values: values.sum(**options))

    def argmax(self, axis: int) -> "Traced":
        """Of one row."""
        return Traced(self.graph, Node("argmax", (self.place,), 1))

    def __array_ufunc__(self, function: Any, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise _unsupported(f"{function.__name__} in place")
        if function is np.matmul:
            return self._linear_in(function, operands, {})
        return _named(function.__name__, operands)

    def __array_function__(self, function: Any, _types: Any, operands: Any, options: Any) -> Any:
        if function in _REARRANGING:
            return self._taken(function(self._indices(), *operands[1:], **options))
        if function in _LINEAR:
            return self._linear_in(function, operands, options)
        if function in _JOINING:
            parts = [traced(self.graph, part) for part in operands[0]]
            starts = np.cumsum([0, *(part.size for part in parts)])
            places = tuple(part.place for part in parts if part.size)
            whole = Traced(self.graph, Node("concatenate", places, int(starts[-1])))
            indices = [part._indices() + start for part, start in zip(parts, starts, strict=False)]
            return whole._taken(function(indices, *operands[1:], **options))
        return _named(function.__name__, operands)

    def _indices(self) -> NDArray[Any]:
        return np.arange(self.size).reshape(self.shape)

    def _taken(self, indices: Any) -> "Traced":
        shape, flat, node = np.shape(indices), np.ravel(indices), self.graph.nodes[self.place]
        if np.array_equal(flat, np.arange(self.size)):
            return Traced(self.graph, node, shape)
        if node.data is not None and node.operation in ("take", "constant"):
            return Traced(self.graph, node._replace(size=len(flat), data=node.data[flat]), shape)
        return Traced(self.graph, Node("take", (self.place,), len(flat), flat), shape)

    def _linear_in(self, function: Any, operands: Any, options: Any) -> "Traced":
        if sum(isinstance(operand, Traced) for operand in operands) > 1:
            raise _unsupported("a product of two matrices that vary")
        return self._linear(
            lambda values: function(*(values if o is self else o for o in operands), **options)
        )

    def _linear(self, function: Callable[[NDArray[Any]], Any]) -> "Traced":
        """A linear function's matrix is what it makes of each unit vector."""
        columns = np.array([function(unit.reshape(self.shape)) for unit in np.eye(self.size)])
        if not self.size:
            return traced(self.graph, function(np.zeros(self.shape)))
        matrix = columns.reshape(self.size, columns[0].size).T
        node = Node("matvec", (self.place,), len(matrix), matrix)
        return Traced(self.graph, node, columns.shape[1:])


def traced(graph: Graph, values: Any) -> Traced:
    """Numbers as a constant of the graph; anything traced as it is."""
    if isinstance(values, Traced):
        return values
    array = np.asarray(values, float)
    return Traced(graph, Node("constant", (), array.size, array.ravel()), array.shape)


def _named(name: str, operands: Any) -> Any:
    if name in _COMPOSED:
        return _COMPOSED[name](*operands)
    if name not in ELEMENTWISE:
        raise _unsupported(name)
    return _elementwise(name, *operands)


def _elementwise(name: str, *operands: Any) -> Traced:
    graph = next(operand.graph for operand in operands if isinstance(operand, Traced))
    parts = [traced(graph, operand) for operand in operands]
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    places = tuple(
        part.place if part.size == 1 else part._taken(np.broadcast_to(part._indices(), shape)).place
        for part in parts
    )
    if name == "where" and places[1] == places[2] and parts[1].shape == shape:
        return parts[1]
    return Traced(graph, Node(name, places, math.prod(shape)), shape)


def _unsupported(what: str) -> BagpilotError:
    return BagpilotError(f"this policy cannot be exported: its step needs {what}")
