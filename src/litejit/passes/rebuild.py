"""Rewrites a graph node by node."""

import dataclasses
from collections.abc import Callable, Sequence

from litejit import trace
from litejit.graph.layout import Layout
from litejit.graph.nodes import Graph, Node, Value
from litejit.graph.primitives import Map, View
from litejit.graph.scalar import argument


class Producers:
    """Finds the node that gave a value, among those recorded so far."""

    def __init__(self, nodes: list[Node]) -> None:
        self._nodes, self._seen = nodes, 0
        self._by_output: dict[Value, Node] = {}
        self._unviewed: dict[Value, tuple[Value, Layout]] = {}

    def __call__(self, value: Value) -> Node | None:
        self._by_output.update((output, node) for node in self._nodes[self._seen :] for output in node.outputs)
        self._seen = len(self._nodes)
        return self._by_output.get(value)

    def unview(self, value: Value) -> tuple[Value, Layout]:
        """The earliest value of which this one is a view, and that view."""
        source, layout = value, Layout.dense(value.shape)
        while (node := self(source)) and isinstance(node.primitive, View):
            earlier, view = self._unviewed.get(source, (source, layout))
            if earlier is source or (composed := view.compose(layout)) is None:
                earlier, composed = node.inputs[0], node.primitive.layout.compose(layout)
            if composed is None:
                break
            source, layout = earlier, composed
        self._unviewed[value] = source, layout
        return source, layout


Rule = Callable[[Node, Producers], Sequence[Value] | None]


def rebuild(graph: Graph, rule: Rule) -> Graph:
    """The rule traces the values that replace a node's outputs, or returns None to keep the node."""
    replaced: dict[Value, Value] = {}
    with trace.recording(trace.Recorder()) as recorder:
        producers = Producers(recorder.nodes)
        for old in graph.nodes:
            node = with_inner_graphs(old, lambda inner: rebuild(inner, rule))
            node = Node(node.primitive, tuple(replaced.get(x, x) for x in node.inputs), node.outputs, node.origin)
            recorder.origin = node.origin
            outputs = rule(node, producers)
            if outputs is None:
                recorder.nodes.append(node)
            else:
                replaced.update(zip(node.outputs, outputs, strict=True))
    return Graph(graph.inputs, recorder.nodes, tuple(replaced.get(x, x) for x in graph.outputs))


def with_inner_graphs(node: Node, transform: Callable[[Graph], Graph]) -> Node:
    if not node.primitive.graphs:
        return node
    return dataclasses.replace(node, primitive=type(node.primitive)(*map(transform, node.primitive.graphs)))


def copied(x: Value) -> Value:
    """x in memory of its own, in row-major order."""
    return trace.emit(Map(argument(0, x.dtype)), x)[0]
