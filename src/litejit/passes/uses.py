"""Who uses each value of a graph, seen through views."""

from collections import defaultdict

from litejit.graph.nodes import Graph, Node, Value, nested_nodes
from litejit.graph.primitives import Assemble, Gather, Host, Map, Read, Reduce, View, Write


class Uses:
    def __init__(self, graph: Graph) -> None:
        self.users: dict[Value, list[Node | None]] = defaultdict(list)
        """The nodes other than views that read a value or a view of it. None stands for the graph's caller."""
        self.live: list[Node] = []
        """The nodes that have an effect or a user, in order."""
        self.overwritten: set[Node] = set()
        """The reads of variables that are written before all that uses them has been computed."""
        self._next_writes: dict[str, int] = {}
        self._deadlines: dict[Node | None, int] = {None: len(graph.nodes)}
        """The position by which a node is computed, however long it is held back."""
        self._sinks: dict[Node, Node] = {}
        for output in graph.outputs:
            self.users[output].append(None)
        for position, node in reversed(list(enumerate(graph.nodes))):
            self._visit(position, node)
        self.live.reverse()

    def ends_in_one_kernel(self, node: Node) -> bool:
        """Whether the node's result can be left to be computed inside a later kernel."""
        return self._sinks[node] is not node

    def _visit(self, position: int, node: Node) -> None:
        primitive = node.primitive
        users = [user for output in node.outputs for user in self.users[output]]
        needed = isinstance(primitive, Host) or (primitive.has_effect and not isinstance(primitive, Read))
        if not users and not needed:
            return
        self.live.append(node)
        effects = (inner.primitive for inner in nested_nodes([node]))
        self._next_writes.update((effect.key, position) for effect in effects if isinstance(effect, Write))
        deadline = max((self._deadlines[user] for user in users), default=position)
        self._deadlines[node] = position if needed or isinstance(primitive, Assemble) else deadline
        if isinstance(primitive, Read) and self._next_writes.get(primitive.key, deadline + 1) <= deadline:
            self.overwritten.add(node)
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
