"""Arithmetic over signals, compiled from a whitelist of syntax. Nothing here calls `eval`.

An expression is compiled twice: over floats, for one step of a running robot, and over arrays,
for a whole recording. Truth values are 0.0 and 1.0 in both.
"""

import ast
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError, unknown

MAX_LENGTH = 4000
MAX_DEPTH = 60

Values = Mapping[str, Any]
Compiled = Callable[[Values, Values], Any]
_SCALAR, _ARRAY = 0, 1


def wrap(angle: Any) -> Any:
    """Bring radians into [-pi, pi), leaving those already there exact."""
    if isinstance(angle, np.ndarray):  # whose // is several times as slow
        return angle - math.tau * np.floor((angle + math.pi) / math.tau)
    return angle - math.tau * ((angle + math.pi) // math.tau)


def _truth(function: Callable[..., Any]) -> tuple[Any, Any]:
    return function, lambda *arguments: function(*arguments) * 1.0


_CONSTANTS = {"pi": math.pi, "true": 1.0, "false": 0.0}
_OPERATORS: dict[type, tuple[Any, Any]] = {
    ast.Add: (operator.add, np.add),
    ast.Sub: (operator.sub, np.subtract),
    ast.Mult: (operator.mul, np.multiply),
    ast.Div: (operator.truediv, np.divide),
    ast.FloorDiv: (operator.floordiv, np.floor_divide),
    ast.Mod: (operator.mod, np.mod),
    ast.Pow: (math.pow, np.power),
    ast.USub: (operator.neg, np.negative),
    ast.UAdd: (operator.pos, np.positive),
    ast.Not: _truth(lambda value: value == 0),
    ast.Lt: _truth(operator.lt),
    ast.LtE: _truth(operator.le),
    ast.Gt: _truth(operator.gt),
    ast.GtE: _truth(operator.ge),
    ast.Eq: _truth(operator.eq),
    ast.NotEq: _truth(operator.ne),
    ast.And: (lambda a, b: a and b, lambda a, b: np.where(a, b, a)),
    ast.Or: (lambda a, b: a or b, lambda a, b: np.where(a, a, b)),
}
# name: (over floats, over arrays, number of arguments or None for two and more)
_FUNCTIONS: dict[str, tuple[Any, Any, int | None]] = {
    "abs": (abs, np.abs, 1),
    "sign": (lambda x: math.copysign(1.0, x) if x else 0.0, np.sign, 1),
    "floor": (lambda x: float(math.floor(x)), np.floor, 1),
    "round": (lambda x: float(round(x)), np.rint, 1),
    "sqrt": (math.sqrt, np.sqrt, 1),
    "exp": (math.exp, np.exp, 1),
    "log": (math.log, np.log, 1),
    "sin": (math.sin, np.sin, 1),
    "cos": (math.cos, np.cos, 1),
    "tan": (math.tan, np.tan, 1),
    "tanh": (math.tanh, np.tanh, 1),
    "asin": (math.asin, np.arcsin, 1),
    "acos": (math.acos, np.arccos, 1),
    "atan": (math.atan, np.arctan, 1),
    "atan2": (math.atan2, np.arctan2, 2),
    "hypot": (math.hypot, np.hypot, 2),
    "radians": (math.radians, np.radians, 1),
    "degrees": (math.degrees, np.degrees, 1),
    "wrap": (wrap, wrap, 1),
    "clip": (lambda x, low, high: min(max(x, low), high), np.clip, 3),
    "min": (min, lambda *values: reduce(np.minimum, values), None),
    "max": (max, lambda *values: reduce(np.maximum, values), None),
}
RESERVED_NAMES = frozenset({*_CONSTANTS, "prev"})


class Expression:
    """`names` are read from the state reached, `previous_names` (`prev.x`) from the state left."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        self.names: set[str] = set()
        self.previous_names: set[str] = set()
        if len(self.text) > MAX_LENGTH:
            raise BagpilotError(f"an expression may have at most {MAX_LENGTH} characters")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(self.text, mode="eval").body
            self._scalar = self._compile(tree, _SCALAR, 0)
        except BagpilotError:
            raise
        except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
            cause = getattr(error, "msg", str(error) or "nested too deeply")
            raise self._error(f"cannot be read ({cause})") from None
        self._array = self._compile(tree, _ARRAY, 0)
        self.canonical = ast.unparse(tree)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.text,)

    def scalar(self, now: Values, previous: Values) -> float:
        """The value for one step."""
        try:
            return float(self._scalar(now, previous))
        except (ArithmeticError, ValueError):
            # Python raises where NumPy gives inf or NaN; both forms must agree.
            return float(self.array(now, previous, 1)[0])

    def array(self, now: Values, previous: Values, count: int) -> Floats:
        """The values for `count` steps, from columns of that length."""
        with np.errstate(all="ignore"):
            values = self._array(now, previous)
        if not isinstance(values, np.ndarray | np.generic | float | int):
            return np.broadcast_to(values, (count,))  # traced, for export
        values = np.asarray(values, dtype=float)
        return values if values.shape == (count,) else np.full(count, values)

    def _error(self, problem: str) -> BagpilotError:
        return BagpilotError(f"expression '{self.text[:120]}': {problem}")

    def _compile(self, node: ast.expr, form: int, depth: int) -> Compiled:
        if depth > MAX_DEPTH:
            raise self._error(f"nested deeper than {MAX_DEPTH} levels")

        def part(child: ast.expr) -> Compiled:
            return self._compile(child, form, depth + 1)

        def function_of(symbol: ast.AST) -> Any:
            if type(symbol) not in _OPERATORS:
                raise self._error("the operators are + - * / // % **, comparisons, and, or, not")
            return _OPERATORS[type(symbol)][form]

        def chain(symbol: ast.AST, parts: list[Compiled]) -> Compiled:
            if depth + len(parts) > MAX_DEPTH:
                raise self._error(f"nested deeper than {MAX_DEPTH} levels")
            return reduce(lambda left, right: _apply(function_of(symbol), left, right), parts)

        match node:
            case ast.Constant(value=int() | float() as number):
                return _constant(float(number))
            case ast.Name(id=name) if name in _CONSTANTS:
                return _constant(_CONSTANTS[name])
            case ast.Name(id=name):
                self.names.add(name)
                return lambda now, _: now[name]
            case ast.Attribute(value=ast.Name(id="prev"), attr=name):
                self.previous_names.add(name)
                return lambda _, previous: previous[name]
            case ast.UnaryOp():
                return _apply(function_of(node.op), part(node.operand))
            case ast.BinOp():
                return _apply(function_of(node.op), part(node.left), part(node.right))
            case ast.BoolOp():
                return chain(node.op, [part(value) for value in node.values])
            case ast.Compare():
                if len(node.ops) > 2:
                    raise self._error("a comparison may have at most three sides")
                sides = [part(side) for side in (node.left, *node.comparators)]
                pairs = zip(node.ops, sides, sides[1:], strict=False)
                if len(sides) == 3 and any(
                    isinstance(n, ast.Compare) for n in ast.walk(node.comparators[0])
                ):
                    # The middle is computed twice, so each level there would double the work.
                    raise self._error("the middle of a chained comparison cannot hold another")
                return chain(ast.And(), [_apply(function_of(op), a, b) for op, a, b in pairs])
            case ast.IfExp():
                test, body, other = part(node.test), part(node.body), part(node.orelse)
                if form == _ARRAY:
                    return _apply(np.where, test, body, other)
                return lambda now, prev: body(now, prev) if test(now, prev) else other(now, prev)
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                if name not in _FUNCTIONS:
                    raise self._error(unknown("function", name, _FUNCTIONS))
                wanted = _FUNCTIONS[name][2]
                if len(node.args) != (wanted or max(2, len(node.args))):
                    raise self._error(f"{name} takes {wanted or 'two or more'} argument(s)")
                return _apply(_FUNCTIONS[name][:2][form], *map(part, node.args))
        raise self._error(
            f"'{ast.get_source_segment(self.text, node)!s:.60}' is not allowed: use numbers, "
            "signal names, prev.<name>, operators and functions"
        )


def _constant(value: float) -> Compiled:
    return lambda _now, _previous: value


def _apply(function: Callable[..., Any], *parts: Compiled) -> Compiled:
    if len(parts) == 1:
        (only,) = parts
        return lambda now, prev: function(only(now, prev))
    if len(parts) == 2:
        left, right = parts
        return lambda now, prev: function(left(now, prev), right(now, prev))
    return lambda now, prev: function(*[part(now, prev) for part in parts])
