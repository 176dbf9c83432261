"""Evaluates nodes and graphs, with their control flow and state."""

from collections.abc import Sequence

import numpy as np

from litejit.evaluate.primitives import evaluate_pure
from litejit.evaluate.state import State
from litejit.graph.nodes import Graph, Node, Value, blame
from litejit.graph.primitives import Check, If, Read, While, Write
from litejit.graph.scalar import Array


def fail_check(message: str, valid: Array, values: Array) -> None:
    raise ValueError(message.replace("{}", str(values[~valid][0])))


def evaluate_node(node: Node, inputs: Sequence[Array], state: State) -> Sequence[Array]:
    match node.primitive:
        case Check(message):
            if not inputs[0].all():
                fail_check(message, *inputs)
            return []
        case Read(key):
            return [state.arrays[key].copy()]
        case Write(key):
            state.write(key, inputs[0])
            return []
        case If(when_true, when_false):
            return evaluate_graph(when_true if inputs[0].item() else when_false, inputs[1:], state)
        case While(condition, body):
            carried, fixed = inputs[: len(body.outputs)], inputs[len(body.outputs) :]
            while evaluate_graph(condition, [*carried, *fixed], state)[0].item():
                carried = evaluate_graph(body, [*carried, *fixed], state)
            return carried
    with np.errstate(all="ignore"):
        return evaluate_pure(node.primitive, inputs, [output.type for output in node.outputs])


def evaluate_graph(graph: Graph, inputs: Sequence[Array], state: State) -> list[Array]:
    """The graph's outputs. A failure is a RuntimeError that names the operator."""
    arrays = dict(zip(graph.inputs, inputs, strict=True))
    last_use: dict[Value, Node | None] = {value: node for node in graph.nodes for value in node.inputs}
    last_use.update(dict.fromkeys(graph.outputs))

    def fetch(values: Sequence[Value]) -> list[Array]:
        return [arrays[value] if value.constant is None else value.constant for value in values]

    for node in graph.nodes:
        with blame(node.origin):
            arrays.update(zip(node.outputs, evaluate_node(node, fetch(node.inputs), state), strict=True))
        for value in node.inputs:
            if last_use[value] is node:
                arrays.pop(value, None)
    return fetch(graph.outputs)
