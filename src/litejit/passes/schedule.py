"""Flattens a graph, with its control flow and state, into a list of steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from litejit.graph.layout import Layout
from litejit.graph.nodes import Graph, Node, Type, Value
from litejit.graph.primitives import Assemble, Check, Gather, Host, If, Map, Read, Scatter, View, While, Write
from litejit.graph.scalar import BOOL, Expr
from litejit.passes.fallback import is_movable
from litejit.passes.fuse import Fuser
from litejit.passes.steps import Access, Jump, Label, PythonCall, Step, Task
from litejit.passes.uses import Uses


@dataclass
class Schedule:
    inputs: tuple[Value, ...]
    python_parts: dict[Any, int]
    outputs: list[Value] = field(default_factory=list)
    variables: dict[str, Value] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    rewritten: set[Value] = field(default_factory=set)
    """The values of which some element is written more than once."""


def schedule(graph: Graph, python_parts: dict[Any, int]) -> Schedule:
    result = Schedule(graph.inputs, python_parts, [Value(*output.type) for output in graph.outputs])
    block = _Block(result)
    block.run(graph, [Access.whole(x) for x in graph.inputs])
    for value, output in zip(graph.outputs, result.outputs, strict=True):
        block.copy(value, Access.whole(output), "output")
    return result


class _Block:
    """Schedules one graph: the outermost, a branch, or a part of a loop."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.steps = schedule, schedule.steps
        self.fuser = Fuser(schedule.steps)
        self.owners: dict[Value, Value] = {}
        """For memory that nothing outside this graph reads, the value of the graph that it holds now."""

    def run(self, graph: Graph, inputs: Sequence[Access]) -> None:
        self.fuser.located.update(zip(graph.inputs, inputs, strict=True))
        uses = Uses(graph)
        for node in uses.live:
            self.owners.update((output, output) for output in node.outputs)
            self._add(node, uses)

    def copy(self, value: Value, destination: Access, origin: str) -> None:
        if value.size and is_movable(value.dtype):
            self.fuser.copy(value, destination, origin)
        else:
            self._move(self.fuser.stored(value), destination, origin)

    def _move(self, source: Access, destination: Access, origin: str) -> None:
        if not destination.layout.size or source == destination:
            return
        if is_movable(source.value.dtype):
            self.steps.append(Task(destination, source.load(), (origin,)))
        else:
            self.steps.append(PythonCall("copy", [source], [destination], origin))

    def _add(self, node: Node, uses: Uses) -> None:
        fuser, inputs, origin = self.fuser, node.inputs, node.origin
        results = [Access.whole(output) for output in node.outputs]
        match node.primitive:
            case View(layout):
                fuser.located[node.outputs[0]] = self._view(inputs[0], layout, origin)
            case Assemble(_, places):
                self._assemble(node, places)
            case Scatter() as scatter:
                self._scatter(node, scatter, uses)
            case Host(function, _, kernel):
                part, arguments = self.schedule.python_parts[function], [fuser.stored(x) for x in inputs]
                self.steps.append(PythonCall(part, arguments, results, origin, kernel=kernel))
            case Check(message):
                self._check(node, message)
            case Read(key, type_) if node not in uses.overwritten:
                fuser.located[node.outputs[0]] = self._variable(key, type_)
            case Read(key, type_):
                self._move(self._variable(key, type_), results[0], origin)
            case Write(key):
                self.copy(inputs[0], self._variable(key, inputs[0].type), origin)
            case If(when_true, when_false):
                self._branch(node, when_true, when_false, results)
            case While(condition, body):
                self._loop(node, condition, body, results)
            case primitive:
                # An element-wise result with one user may be computed straight into an Assemble or output.
                movable = isinstance(primitive, Map | Gather) and len(uses.users[node.outputs[0]]) == 1
                fuser.compute(node, hold_back=movable or uses.ends_in_one_kernel(node))

    def _view(self, x: Value, layout: Layout, origin: str) -> Access:
        if not is_movable(x.dtype) and not self.fuser.locate(x).through(layout):
            copy = Access.whole(Value(*x.type))
            self.copy(x, copy, origin)
            self.fuser.located[x] = copy
        return self.fuser.view(x, layout, origin)

    def _variable(self, key: str, type_: Type) -> Access:
        variable = self.schedule.variables.setdefault(key, Value(*type_))
        self.schedule.rewritten.add(variable)
        return Access.whole(variable)

    def _assemble(self, node: Node, places: Sequence[Layout]) -> None:
        (output,), whole = node.outputs, Layout.dense(node.outputs[0].shape)
        if len(node.inputs) > len(places):
            gaps = _margins(whole, places[0]) if len(places) == 1 else None
            if gaps is None:
                self.schedule.rewritten.add(output)
            fill = self.fuser.stored(node.inputs[-1])
            for gap in [whole] if gaps is None else gaps:
                self._move(fill.broadcast(gap.shape), Access(output, gap), node.origin)
        for part, place in zip(node.inputs, places, strict=False):
            self.copy(part, Access(output, place), node.origin)

    def _scatter(self, node: Node, scatter: Scatter, uses: Uses) -> None:
        x, (output,), layout = node.inputs[0], node.outputs, scatter.layout
        offsets, updates = (self.fuser.stored(value).broadcast(layout.shape).load() for value in node.inputs[1:])
        target = self.fuser.locate(x)
        if target.is_whole and target.value in self.owners and uses.users[self.owners[target.value]] == [node]:
            self.fuser.located[output], self.owners[target.value] = self.fuser.stored(x), output
        else:
            target = Access.whole(output)
            self.copy(x, target, node.origin)
        self.schedule.rewritten.add(target.value)
        formula = Expr("scatter", x.dtype, (updates, offsets), scatter.combiner)
        self.steps.append(Task(Access(target.value, layout), formula, (node.origin,)))

    def _check(self, node: Node, message: str) -> None:
        valid, values = map(self.fuser.stored, node.inputs)
        verdict, passed = valid, Label()
        if valid.layout.size != 1:
            verdict = Access.whole(Value((), BOOL))
            formula = Expr("reduce", BOOL, (valid.load(),), ("min", valid.layout.shape))
            self.steps.append(Task(verdict, formula, (node.origin,)))
        self.steps += [Jump(passed, verdict), PythonCall("fail", [valid, values], [], node.origin, message), passed]

    def _inner(self, graph: Graph, inputs: Sequence[Access], owned: Sequence[Access] = ()) -> "_Block":
        block = _Block(self.schedule)
        block.owners.update((access.value, value) for access, value in zip(owned, graph.inputs, strict=False))
        block.run(graph, inputs)
        return block

    def _branch(self, node: Node, when_true: Graph, when_false: Graph, results: list[Access]) -> None:
        condition, *inputs = map(self.fuser.stored, node.inputs)
        otherwise, end = Label(), Label()
        self.schedule.rewritten.update(node.outputs)
        self.steps.append(Jump(otherwise, condition, when=False))
        for graph, after in (when_true, otherwise), (when_false, end):
            block = self._inner(graph, inputs)
            for value, result in zip(graph.outputs, results, strict=True):
                block.copy(value, result, node.origin)
            self.steps += [Jump(end), after]

    def _loop(self, node: Node, condition: Graph, body: Graph, carried: list[Access]) -> None:
        for value, slot in zip(node.inputs, carried, strict=False):
            self.copy(value, slot, node.origin)
        gathered = {inner.inputs[0] for inner in body.nodes if isinstance(inner.primitive, Gather)}
        for value, inside in list(zip(node.inputs, body.inputs, strict=True))[len(carried) :]:
            if inside in gathered:  # A view would otherwise be copied in every round.
                self.fuser.located[value] = self.fuser.contiguous(value, node.origin)
        inputs = [*carried, *map(self.fuser.stored, node.inputs[len(carried) :])]
        top, end = Label(), Label()
        self.schedule.rewritten.update(node.outputs)
        self.steps.append(top)
        self.steps.append(Jump(end, self._inner(condition, inputs).fuser.stored(condition.outputs[0]), when=False))
        block = self._inner(body, inputs, owned=carried)
        results = [block.fuser.stored(value) for value in body.outputs]
        for position, result in enumerate(results):
            if result != carried[position] and result.value in node.outputs:  # It is about to be overwritten.
                results[position] = Access.whole(Value(result.layout.shape, result.value.dtype))
                self._move(result, results[position], node.origin)
        for result, slot in zip(results, carried, strict=True):
            self._move(result, slot, node.origin)
        self.steps += [Jump(top), end]


def _margins(whole: Layout, box: Layout) -> list[Layout] | None:
    """Layouts that cover exactly what lies outside a part, or None if the part is not a plain box."""
    if box.size == 0 or box.strides != whole.strides:
        return None
    runs = box.runs()
    if len(runs) == 2 and runs[1][1] == 1:  # Each row's margin adjoins the next row's.
        (rows, pitch), (length, _), end = *runs, box.reach()[1] + 1
        between = Layout((rows - 1, pitch - length), (pitch, 1), box.offset + length)
        if box.offset == whole.size - end:
            return [Layout((2, box.offset), (end, 1)), between]
        return [Layout((box.offset,), (1,)), between, Layout((whole.size - end,), (1,), end)]
    margins, inside = [], list[slice]()
    for extent, total, stride in zip(box.shape, whole.shape, whole.strides, strict=True):
        start = box.offset // stride % total
        margins += [whole.sliced([*inside, side]) for side in (slice(start), slice(start + extent, None))]
        inside.append(slice(start, start + extent))
    return margins
