"""Takes the input projection out of a recurrent loop.

What a round computes from its own row of a sequence, and from constants alone, is computed for all rows
before the loop. The weights are then read once rather than in every round.
"""

from collections.abc import Mapping, Sequence

from litejit import trace
from litejit.graph.layout import Layout
from litejit.graph.nodes import Graph, Node, Value
from litejit.graph.primitives import Contract, Gather, Map, Reduce, View, While
from litejit.graph.scalar import Expr
from litejit.passes.rebuild import Producers, rebuild

MOST_ELEMENTS = 1 << 22
"""Bounds the memory that a hoisted value takes."""


def hoist_row_products(graph: Graph) -> Graph:
    return rebuild(graph, _hoist)


def _hoist(loop: Node, _: Producers) -> Sequence[Value] | None:
    if not isinstance(loop.primitive, While):
        return None
    condition, body = loop.primitive.graphs
    following = dict(zip(body.inputs, body.outputs, strict=False))
    unchanged = {x: outer for x, outer in zip(body.inputs, loop.inputs, strict=True) if following.get(x, x) is x}
    producers = Producers(body.nodes)
    for pick in body.nodes:
        if (found := _all_rows(pick, unchanged, producers)) is None:
            continue
        rows, stride = found
        stacked = _stacked(body.nodes, {pick.outputs[0]: rows})
        moved = [n for n in body.nodes if n.outputs and n.outputs[0] in stacked and not isinstance(n.primitive, View)]
        if any(isinstance(node.primitive, Contract) for node in moved):
            inner = {node.outputs[0]: Value(*stacked[node.outputs[0]].type) for node in moved[1:]}
            picking = _picking(body, inner, pick.inputs[1], stride)
            added = tuple(inner.values())
            graphs = (Graph(graph.inputs + added, graph.nodes, graph.outputs) for graph in (condition, picking))
            return trace.emit(While(*graphs), *loop.inputs, *(stacked[value] for value in inner))
    return None


def _all_rows(pick: Node, unchanged: Mapping[Value, Value], producers: Producers) -> tuple[Value, int] | None:
    """If the node picks the row of a sequence that a loop variable names: all its rows, and their stride."""
    if not isinstance(pick.primitive, Gather) or pick.inputs[0] not in unchanged or pick.inputs[1].size != 1:
        return None
    match scaling := producers(producers.unview(pick.inputs[1])[0]):
        case Node(primitive=Map(Expr(op="mul", args=(_, Expr(number=int(stride))))), inputs=(index,)) if stride > 0:
            if producers(producers.unview(index)[0]) is None and scaling.outputs[0].size == 1:
                sequence, (shape, strides, offset) = unchanged[pick.inputs[0]], pick.primitive.layout
                count = (sequence.size - 1 - pick.primitive.layout.reach()[1]) // stride + 1
                return trace.view(sequence, Layout((count, *shape), (stride, *strides), offset)), stride
    return None


def _stacked(nodes: Sequence[Node], stacked: dict[Value, Value]) -> dict[Value, Value]:
    """Adds each value that follows from the stacked ones and constants, with a first axis for the rounds."""
    for node in nodes:
        varying = [x for x in node.inputs if x.constant is None]
        if not varying or not all(x in stacked for x in varying) or len(node.outputs) != 1:
            continue
        (output,), first = node.outputs, stacked[varying[0]]
        count = first.shape[0]
        if count * output.size > MOST_ELEMENTS:
            continue
        match node.primitive:
            case View(Layout(shape, strides, offset)):
                stacked[output] = trace.view(first, Layout((count, *shape), (varying[0].size, *strides), offset))
            case Map():
                ranked = {
                    x: trace.reshape(stacked[x], (count, *[1] * (output.rank - x.rank), *x.shape)) for x in varying
                }
                (stacked[output],) = trace.emit(node.primitive, *(ranked.get(x, x) for x in node.inputs))
            case Reduce() | Contract() if varying == [node.inputs[0]]:
                (stacked[output],) = trace.emit(node.primitive, first, *node.inputs[1:])
    return stacked


def _picking(body: Graph, stacked: Mapping[Value, Value], offset: Value, stride: int) -> Graph:
    """The body with each hoisted value picked from its stack."""

    def rule(node: Node, _: Producers) -> Sequence[Value] | None:
        if not node.outputs or (output := node.outputs[0]) not in stacked:
            return None
        moved = trace.elementwise(lambda by: by / stride * output.size, trace.reshape(offset, ()))
        return [trace.gather(stacked[output], Layout.dense(output.shape), moved)]

    return rebuild(body, rule)
