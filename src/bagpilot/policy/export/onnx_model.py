"""Prints a controller as an ONNX model, with its memory as an input and an output."""

import json
from typing import Any

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.files import MARK
from bagpilot.policy.export.graph import Controller

_OPSET, _IR_VERSION = 13, 7  # those of 2020, which runtimes for small devices read too
_OPERATORS = {
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "minimum": "Min",
    "maximum": "Max",
    "absolute": "Abs",
    "rint": "Round",
    "arcsin": "Asin",
    "arccos": "Acos",
    "arctan": "Atan",
}
_COMPARISONS = {"less": "Less", "less_equal": "LessOrEqual", "equal": "Equal"}


def onnx_model(controller: Controller, name: str) -> bytes:
    """From the float vectors `inputs` and `memory`, to `outputs` and `next_memory`."""
    try:
        from onnx import TensorProto, helper, numpy_helper
    except ImportError:
        raise BagpilotError("writing ONNX needs bagpilot's 'onnx' extra: install it") from None
    nodes: list[Any] = []
    constants: list[Any] = []
    names: dict[int, str] = {}

    def emit(operator: str, *operands: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, operands, [f"v{len(nodes)}"], **attributes))
        return f"v{len(nodes) - 1}"

    def constant(values: object, kind: type = np.float32) -> str:
        with np.errstate(over="ignore"):
            constants.append(numpy_helper.from_array(np.array(values, kind), f"c{len(constants)}"))
        return f"c{len(constants) - 1}"

    for place, (operation, places, _, data) in controller.nodes.items():
        operands = [names[operand] for operand in places]
        if operation in ("inputs", "memory"):
            names[place] = operation
        elif operation == "constant":
            names[place] = constant(data)
        elif operation == "take":
            names[place] = emit("Gather", *operands, constant(data, np.int64))
        elif operation == "concatenate":
            names[place] = emit("Concat", *operands, axis=0)
        elif operation == "matvec":
            names[place] = emit("MatMul", *operands, constant(np.transpose(np.asarray(data))))
        elif operation == "where":
            names[place] = emit(
                "Where", emit("Cast", operands[0], to=TensorProto.BOOL), *operands[1:]
            )
        elif operation == "argmax" or operation in _COMPARISONS:
            operator = _COMPARISONS.get(operation, "ArgMax")
            names[place] = emit("Cast", emit(operator, *operands), to=TensorProto.FLOAT)
        else:
            names[place] = emit(_OPERATORS.get(operation, operation.title()), *operands)
    for output, place in (("outputs", controller.command), ("next_memory", controller.next_memory)):
        nodes.append(helper.make_node("Identity", [names[place]], [output]))
    sizes = {
        "inputs": len(controller.inputs),
        "memory": controller.memory_size,
        "outputs": len(controller.outputs),
        "next_memory": controller.memory_size,
    }
    ports = [helper.make_tensor_value_info(n, TensorProto.FLOAT, [s]) for n, s in sizes.items()]
    model = helper.make_model(
        helper.make_graph(nodes, name, ports[:2], ports[2:], constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name=MARK,
    )
    facts = {
        "inputs": controller.inputs,
        "outputs": controller.outputs,
        "period": controller.period,
    }
    helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
    return bytes(model.SerializeToString())
