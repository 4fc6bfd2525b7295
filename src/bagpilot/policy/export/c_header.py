"""Prints a controller as a C99 header, in single precision and with no allocation."""

import math
import re
from collections import Counter

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.files import MARK
from bagpilot.policy.export.graph import Controller, Node

_LONGEST_INLINED = 300  # characters; a longer formula gets an array of its own
_FORMULAS = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "divide": "({} / {})",
    "less": "(float)({} < {})",
    "less_equal": "(float)({} <= {})",
    "equal": "(float)({} == {})",
    "where": "({} != 0.0f ? {} : {})",
    "power": "powf({}, {})",
    "minimum": "fminf({}, {})",
    "maximum": "fmaxf({}, {})",
    "absolute": "fabsf({})",
}
_HEADER = """\
/* {mark}. Call {name}_reset before each run, then {name}_step every {period:g} s.
 *
{ports}
 *
 * An input that is not finite gives the stop command. Nothing else is guarded here: not stale
 * readings, limits, termination or an emergency stop. Do not compile with -ffast-math.
 */
#ifndef {upper}_H_INCLUDED
#define {upper}_H_INCLUDED

#include <math.h>

#define {upper}_INPUTS {inputs}
#define {upper}_OUTPUTS {outputs}
#define {upper}_PERIOD {period!r}

typedef struct {{
    float memory[{memory}];
}} {name}_state;

static inline float {name}_dot(const float *a, const float *b, int count)
{{
    float sum = 0.0f;
    for (int i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}}

static inline float {name}_argmax(const float *values, int count)
{{
    int best = 0;
    for (int i = 1; i < count; i++) if (values[i] > values[best]) best = i;
    return (float)best;
}}

static inline void {name}_reset({name}_state *state)
{{
    for (int i = 0; i < {memory}; i++) state->memory[i] = 0.0f;
}}

static inline void {name}_step({name}_state *state, const float *inputs, float *outputs)
{{
{body}
}}

#endif
"""


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise BagpilotError(
            f"'{name}' cannot name C functions: name the header with letters, digits and _"
        )


def c_header(controller: Controller, name: str) -> str:
    """The header's text, in which everything begins with `name`."""
    check_name(name)
    ports = [
        f" * {side}[{index}]: {re.sub(r'[^A-Za-z0-9_ .()-]', '_', port)}"
        for side, names in (("inputs", controller.inputs), ("outputs", controller.outputs))
        for index, port in enumerate(names)
    ]
    return _HEADER.format(
        mark=MARK,
        name=name,
        upper=name.upper(),
        period=controller.period,
        ports="\n".join(ports),
        inputs=len(controller.inputs),
        outputs=len(controller.outputs),
        memory=controller.memory_size,
        body="\n".join(f"    {line}" for line in _Body(controller, name).lines),
    )


class _Body:
    """Each node is a formula for its value number `@`. It is stored only where that is needed."""

    def __init__(self, controller: Controller, name: str) -> None:
        self._nodes, self._name = controller.nodes, name
        self._uses = Counter(place for node in self._nodes.values() for place in node.operands)
        self._formulas: dict[int, str] = {}
        self._arrays: dict[int, str] = {}
        self.lines: list[str] = []
        for place, node in self._nodes.items():
            self._add(place, node)
        # Both are computed before either is written, since both read the old memory.
        command, memory = map(self._array, (controller.command, controller.next_memory))
        self._loop(len(controller.outputs), "outputs[@]", f"{command}[@]")
        self._loop(controller.memory_size, "state->memory[@]", f"{memory}[@]")

    def _add(self, place: int, node: Node) -> None:
        operation, data = node.operation, np.asarray(node.data)
        if operation in ("inputs", "memory"):
            self._stored(place, "inputs" if operation == "inputs" else "state->memory")
        elif operation == "constant" and len(set(data.tolist())) == 1:
            self._formulas[place] = _number(data[0])
        elif operation == "constant":
            self._stored(place, self._table(f"c{place}", data))
        elif operation == "concatenate":
            self.lines.append(f"float v{place}[{node.size}];")
            start = 0
            for part in node.operands:
                self._loop(self._nodes[part].size, f"v{place}[{start} + @]", self._value(part))
                start += self._nodes[part].size
            self._stored(place, f"v{place}")
        else:
            formula = self._formulas[place] = self._formula(place, node)
            shared = self._uses[place] > 1 and operation != "take"
            if shared or len(formula) > _LONGEST_INLINED:
                self._array(place)

    def _formula(self, place: int, node: Node) -> str:
        source, data = node.operands[0], np.asarray(node.data)
        count = self._nodes[source].size
        if node.operation == "take":
            index = (
                f"{data[0]} + @"
                if (np.diff(data) == 1).all()
                else f"{self._table(f'k{place}', data)}[@]"
            )
            return f"{self._array(source)}[{index}]"
        if node.operation == "matvec":
            matrix = self._table(f"m{place}", data.ravel())
            return f"{self._name}_dot({matrix} + {count} * @, {self._array(source)}, {count})"
        if node.operation == "argmax":
            return f"{self._name}_argmax({self._array(source)}, {count})"
        for operand in node.operands:  # a single value is computed once, not for each of many
            if self._nodes[operand].size < node.size and self._nodes[operand].operands:
                self._array(operand)
        template = _FORMULAS.get(node.operation, node.operation.replace("arc", "a") + "f({})")
        return template.format(*map(self._value, node.operands))

    def _value(self, place: int) -> str:
        formula = self._formulas[place]
        return formula.replace("@", "0") if self._nodes[place].size == 1 else formula

    def _array(self, place: int) -> str:
        if place not in self._arrays:
            size = self._nodes[place].size
            self.lines.append(f"float v{place}[{size}];")
            self._loop(size, f"v{place}[@]", self._formulas[place])
            self._stored(place, f"v{place}")
        return self._arrays[place]

    def _stored(self, place: int, array: str) -> None:
        self._arrays[place], self._formulas[place] = array, f"{array}[@]"

    def _loop(self, count: int, target: str, formula: str) -> None:
        line = f"{target} = {formula};".replace("@", "0" if count == 1 else "i")
        line = line.replace("[0 + ", "[").replace(" + 0]", "]")
        self.lines.append(line if count == 1 else f"for (int i = 0; i < {count}; i++) {line}")

    def _table(self, name: str, values: np.ndarray) -> str:
        whole = values.dtype.kind == "i"
        texts = [*map(str if whole else _number, values.tolist())]
        self.lines.append(f"static const {'short' if whole else 'float'} {name}[{len(texts)}] = {{")
        self.lines += [f"    {', '.join(texts[at : at + 6])}," for at in range(0, len(texts), 6)]
        self.lines.append("};")
        return name


def _number(value: float) -> str:
    with np.errstate(over="ignore"):
        single = np.float32(value)
    if not math.isfinite(single):
        return "NAN" if math.isnan(single) else f"({'-' * bool(value < 0)}INFINITY)"
    return f"{single!s}f"
