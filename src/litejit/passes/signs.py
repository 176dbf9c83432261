"""Stores the bytes that feed products with the sign that the machine multiplies: int8 as uint8, or the reverse.

Values that are only moved from one to another change together. The conversions end up in the
formulas that compute and use them, where they cost one operation on whole registers of bytes.
"""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Graph, Node, Value
from litejit.graph.primitives import Assemble, Contract, Depthwise, Map, Reduce, View
from litejit.graph.scalar import DType, Expr
from litejit.passes.rebuild import with_inner_graphs


def flip(x: Expr) -> Expr:
    """Adds 128 to an int8, giving a uint8, or the reverse."""
    return (x.bitcast(np.uint8) ^ 0x80).bitcast(np.int8 if x.dtype == np.uint8 else np.uint8)


def store_bytes_as(dtype: DType, graph: Graph) -> Graph:
    other, shift = (np.int8, 128) if dtype == np.uint8 else (np.uint8, -128)
    marked, convert_inner = _marked(graph, other), functools.partial(store_bytes_as, dtype)
    declared: dict[Value, Value] = {}
    flipped: dict[Value, Value] = {}

    def as_declared(x: Value) -> Value:
        return trace.elementwise(flip, flipped[x]) if x in flipped and x not in declared else declared.get(x, x)

    def as_flipped(x: Value) -> Value:
        if x not in flipped:
            flipped[x] = trace.elementwise(flip, declared.get(x, x))
        return flipped[x]

    def convert(node: Node) -> Sequence[Value]:
        match node.primitive:
            case Map(formula):
                inputs = [declared[x] if x in declared else flipped.get(x, x) for x in node.inputs]
                stored = [scalar.argument(position, x.dtype) for position, x in enumerate(inputs)]
                real = [a if a.dtype == x.dtype else flip(a) for a, x in zip(stored, node.inputs, strict=True)]
                formula = scalar.substitute(formula, real)
                return trace.emit(Map(flip(formula) if node.outputs[0] in marked else formula), *inputs)
            case Contract() | Depthwise() as product if node.inputs[0] in marked:
                shifted = dataclasses.replace(product, x_zero=product.x_zero + shift)
                return trace.emit(shifted, as_flipped(node.inputs[0]), *map(as_declared, node.inputs[1:]))
        moves_marked = _only_moves(node, other) and node.outputs[0] in marked
        return trace.emit(node.primitive, *map(as_flipped if moves_marked else as_declared, node.inputs))

    with trace.recording(trace.Recorder()) as recorder:
        declared.update((x, x) for x in graph.inputs)
        for node in graph.nodes:
            recorder.origin = node.origin
            for old, new in zip(node.outputs, convert(with_inner_graphs(node, convert_inner)), strict=True):
                (declared if new.dtype == old.dtype else flipped)[old] = new
        return Graph(graph.inputs, recorder.nodes, tuple(map(as_declared, graph.outputs)))


def _only_moves(node: Node, dtype: type) -> bool:
    primitive = node.primitive
    picks = isinstance(primitive, Reduce) and primitive.combiner in ("min", "max")
    return (picks or isinstance(primitive, View | Assemble)) and node.outputs[0].dtype == dtype


def _marked(graph: Graph, dtype: type) -> set[Value]:
    """The products' inputs of a type, the values that they are moved from, and what else is moved from those."""
    products = (node for node in graph.nodes if isinstance(node.primitive, Contract | Depthwise))
    marked = {node.inputs[0] for node in products if node.inputs[0].dtype == dtype}
    moves = [node for node in graph.nodes if _only_moves(node, dtype)]
    for node in reversed(moves):
        if node.outputs[0] in marked:
            marked.update(x for x in node.inputs if x.constant is None)
    for node in moves:
        if not marked.isdisjoint(node.inputs):
            marked.update(node.outputs)
    return marked
