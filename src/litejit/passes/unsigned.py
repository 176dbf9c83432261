"""Stores the int8 values that feed products as uint8, 128 higher, which is what byte dot products take.

Values that are only moved from one to another change together. The conversions end up in the
formulas that compute and use them, where they cost one operation on whole registers of bytes.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Graph, Node, Value
from litejit.graph.primitives import Assemble, Contract, Depthwise, Map, Reduce, View
from litejit.graph.scalar import Expr
from litejit.passes.rebuild import with_inner_graphs


def flip(x: Expr) -> Expr:
    """Adds 128 to an int8, giving a uint8, or the reverse."""
    return (x.bitcast(np.uint8) ^ 0x80).bitcast(np.int8 if x.dtype == np.uint8 else np.uint8)


def store_unsigned(graph: Graph) -> Graph:
    marked = _marked(graph)
    signed: dict[Value, Value] = {}
    unsigned: dict[Value, Value] = {}

    def as_signed(x: Value) -> Value:
        return trace.elementwise(flip, unsigned[x]) if x in unsigned and x not in signed else signed.get(x, x)

    def as_unsigned(x: Value) -> Value:
        if x not in unsigned:
            unsigned[x] = trace.elementwise(flip, signed.get(x, x))
        return unsigned[x]

    def convert(node: Node) -> Sequence[Value]:
        match node.primitive:
            case Map(formula):
                inputs = [signed[x] if x in signed else unsigned.get(x, x) for x in node.inputs]
                stored = [scalar.argument(position, x.dtype) for position, x in enumerate(inputs)]
                real = [a if a.dtype == x.dtype else flip(a) for a, x in zip(stored, node.inputs, strict=True)]
                formula = scalar.substitute(formula, real)
                return trace.emit(Map(flip(formula) if node.outputs[0] in marked else formula), *inputs)
            case Contract() | Depthwise() as product if node.inputs[0] in marked:
                raised = dataclasses.replace(product, x_zero=product.x_zero + 128)
                return trace.emit(raised, as_unsigned(node.inputs[0]), *map(as_signed, node.inputs[1:]))
        moves_marked = _only_moves(node) and node.outputs[0] in marked
        return trace.emit(node.primitive, *map(as_unsigned if moves_marked else as_signed, node.inputs))

    with trace.recording(trace.Recorder()) as recorder:
        signed.update((x, x) for x in graph.inputs)
        for node in graph.nodes:
            recorder.origin = node.origin
            for old, new in zip(node.outputs, convert(with_inner_graphs(node, store_unsigned)), strict=True):
                (signed if new.dtype == old.dtype else unsigned)[old] = new
        return Graph(graph.inputs, recorder.nodes, tuple(map(as_signed, graph.outputs)))


def _only_moves(node: Node) -> bool:
    primitive = node.primitive
    picks = isinstance(primitive, Reduce) and primitive.combiner in ("min", "max")
    return (picks or isinstance(primitive, View | Assemble)) and node.outputs[0].dtype == np.int8


def _marked(graph: Graph) -> set[Value]:
    """The int8 inputs of products, the values that they are moved from, and what else is moved from those."""
    products = (node for node in graph.nodes if isinstance(node.primitive, Contract | Depthwise))
    marked = {node.inputs[0] for node in products if node.inputs[0].dtype == np.int8}
    moves = [node for node in graph.nodes if _only_moves(node)]
    for node in reversed(moves):
        if node.outputs[0] in marked:
            marked.update(x for x in node.inputs if x.constant is None)
    for node in moves:
        if not marked.isdisjoint(node.inputs):
            marked.update(node.outputs)
    return marked
