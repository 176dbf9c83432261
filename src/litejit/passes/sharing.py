"""Computes once what several operators compute alike, such as the padding or quantisation of a common input."""

from collections.abc import Hashable, Sequence

from litejit.graph.nodes import Graph, Node, Value
from litejit.graph.primitives import Assemble, Map, Reduce, View
from litejit.passes.rebuild import Producers, rebuild


def share_equal_nodes(graph: Graph) -> Graph:
    seen: dict[Hashable, Sequence[Value]] = {}

    def rule(node: Node, producers: Producers) -> Sequence[Value] | None:
        if not isinstance(node.primitive, Map | View | Reduce | Assemble):
            return None
        # An inner graph has producers of its own, and cannot use the values of the graph around it.
        outputs = seen.setdefault((producers, node.primitive, *map(_identity, node.inputs)), node.outputs)
        return None if outputs is node.outputs else outputs

    return rebuild(graph, rule)


def _identity(x: Value) -> Hashable:
    if x.constant is None or x.size > 1 or x.dtype.hasobject:
        return x
    return x.type, x.constant.tobytes()
