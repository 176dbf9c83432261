"""Who uses each value of a graph, seen through views."""

from collections import defaultdict

from litejit.graph.nodes import Graph, Node, Value
from litejit.graph.primitives import Gather, Host, Map, Read, Reduce, View


class Uses:
    def __init__(self, graph: Graph) -> None:
        self.users: dict[Value, list[Node | None]] = defaultdict(list)
        """The nodes other than views that read a value or a view of it. None stands for the graph's caller."""
        self.live: list[Node] = []
        """The nodes that have an effect or a user, in order."""
        self._sinks: dict[Node, Node] = {}
        for output in graph.outputs:
            self.users[output].append(None)
        for node in reversed(graph.nodes):
            self._visit(node)
        self.live.reverse()

    def ends_in_one_kernel(self, node: Node) -> bool:
        """Whether the node's result can be left to be computed inside a later kernel."""
        return self._sinks[node] is not node

    def _visit(self, node: Node) -> None:
        primitive = node.primitive
        users = [user for output in node.outputs for user in self.users[output]]
        needed = isinstance(primitive, Host) or (primitive.has_effect and not isinstance(primitive, Read))
        if not users and not needed:
            return
        self.live.append(node)
        for x in node.inputs:
            self.users[x] += users if isinstance(primitive, View) else [node]
        sinks = {self._sink_through(node, user) for user in users}
        sink = sinks.pop() if len(sinks) == 1 else None
        self._sinks[node] = sink or node

    def _sink_through(self, node: Node, user: Node | None) -> Node | None:
        if user is None or not isinstance(user.primitive, Map | Gather | Reduce):
            return None
        if isinstance(user.primitive, Map) and user.outputs[0].size > sum(output.size for output in node.outputs):
            return None  # What is broadcast is computed once, in memory.
        return self._sinks[user] if isinstance(user.primitive, Map) else user
