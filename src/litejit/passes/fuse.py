"""Fuses the nodes that compute elements into tasks.

A node's formula is held back until its value is needed in memory. A Map or Reduce that uses it takes
the formula in instead, so chains of Maps become one loop, inside the reduction or after the product
next to them. Views become the layouts of loads, and cost nothing.
"""

from dataclasses import dataclass

import numpy as np

from litejit.graph import scalar
from litejit.graph.layout import Layout, Shape
from litejit.graph.nodes import Node, Value
from litejit.graph.primitives import Gather, Map, Reduce
from litejit.graph.scalar import Expr
from litejit.passes.elementary import is_expanded
from litejit.passes.products import PackedContract, PackedDepthwise
from litejit.passes.steps import Access, Step, Task, constant_access, core_of, map_reads, reads_of
from litejit.passes.winograd import Transform

MAX_FORMULA_SIZE = 160


@dataclass(frozen=True)
class Pending:
    """How to compute a value's elements, in row-major order, over a shape that need not be its own."""

    formula: Expr
    shape: Shape
    origins: tuple[str, ...]
    core: Expr | None = None


class Fuser:
    """Knows where each value of one graph is, or how to compute it. Appends the tasks that become necessary."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.located: dict[Value, Access] = {}
        self._pending: dict[Value, Pending] = {}

    def locate(self, value: Value) -> Access:
        """Where the value is, or will be once it is computed."""
        if value not in self.located:
            array = None if value.dtype.hasobject else value.constant
            self.located[value] = Access.whole(value) if array is None else constant_access(array)
        return self.located[value]

    def stored(self, value: Value) -> Access:
        """Where the value is, after the tasks that compute it."""
        return self._store(self.locate(value))

    def contiguous(self, value: Value, origin: str) -> Access:
        access = self.locate(value)
        if not access.layout.is_contiguous:
            if value.constant is not None:
                return Access.whole(value)
            access = Access.whole(Value(*value.type))
            self.copy(value, access, origin)
            self.located[value] = access
        return self._store(access)

    def view(self, value: Value, layout: Layout, origin: str) -> Access:
        access = self.locate(value).through(layout) or self.contiguous(value, origin).through(layout)
        assert access is not None
        return access

    def copy(self, value: Value, destination: Access, origin: str) -> None:
        """Appends a task that puts the value in the destination, computing it there if it can."""
        source = self.locate(value)
        pending = self._pending.get(source.value)
        inlined = None if pending is None or pending.core is not None else self._inline(source)
        formula = self._store(source).load() if inlined is None else inlined
        origins = pending.origins if pending and inlined is not None else ()
        self.steps.append(Task(destination, formula, (*origins, origin)))

    def compute(self, node: Node, hold_back: bool) -> None:
        (output,) = node.outputs
        pending = self._describe(node)
        self._pending[output] = pending
        if not hold_back or _size(pending.formula) > MAX_FORMULA_SIZE or _gathers_much(pending.formula):
            self.stored(output)

    def _describe(self, node: Node) -> Pending:
        shape, dtype = node.outputs[0].type
        match node.primitive:
            case Map(formula):
                return self._map(node, formula)
            case Gather(layout):
                source = self.contiguous(node.inputs[0], node.origin).through(layout)
                offsets = self.stored(node.inputs[1]).broadcast(shape).load()
                return Pending(Expr("gather", dtype, (offsets,), source), shape, (node.origin,))
            case Reduce(combiner, depth):
                element, origins = self._element(self.locate(node.inputs[0]))
                core = Expr("reduce", dtype, (element,), (combiner, node.inputs[0].shape[-depth:]))
                return Pending(core, shape, (*origins, node.origin), core)
            case Transform(formulas):
                core = Expr("transform", dtype, (self.stored(node.inputs[0]).load(),), formulas)
                return Pending(core, shape, (node.origin,), core)
        x, weights, start = (self.stored(x) for x in node.inputs)
        if isinstance(node.primitive, PackedContract):
            depth = node.primitive.depth
            weights = weights.broadcast(shape[:-1] + weights.layout.shape[-depth - 3 :])
            core = Expr("product", dtype, (x.load(), weights.load(), start.broadcast(shape).load()), depth)
        else:
            assert isinstance(node.primitive, PackedDepthwise)
            heavy = scalar.literal(node.primitive.heavy, np.int64)
            core = Expr("depthwise", dtype, (x.load(), weights.load(), start.broadcast(shape).load(), heavy))
        return Pending(core, shape, (node.origin,), core)

    def _map(self, node: Node, formula: Expr) -> Pending:
        shape = node.outputs[0].shape
        accesses = [self.locate(x).broadcast(shape) for x in node.inputs]
        cored = [p for a in accesses if (p := self._pending.get(a.value)) and p.core is not None and a.is_whole]
        if cored and (epilogue := self._epilogue(node, formula, accesses, cored[-1])):
            return epilogue
        elements, origins = zip(*map(self._element, accesses), strict=True)
        return Pending(scalar.substitute(formula, elements), shape, _joined(*origins, (node.origin,)))

    def _epilogue(self, node: Node, formula: Expr, accesses: list[Access], host: Pending) -> Pending | None:
        """The Map as a continuation of a core, if its other inputs can be read in the core's shape."""
        elements, origins = [], [host.origins]
        for access in accesses:
            pending = self._pending.get(access.value)
            if pending and pending.core is host.core and access.is_whole:
                element, origin = pending.formula, pending.origins
            else:
                element, origin = self._element(access)
                if (viewed := _viewed(element, Layout.dense(host.shape))) is None:
                    return None
                element = viewed
            elements.append(element)
            origins.append(origin)
        return Pending(scalar.substitute(formula, elements), host.shape, _joined(*origins, (node.origin,)), host.core)

    def _element(self, access: Access) -> tuple[Expr, tuple[str, ...]]:
        """A formula without a core for the elements of an access, and the operators that it takes in."""
        array = access.value.constant
        if array is not None and array.size and _is_uniform(array):
            return Expr("literal", array.dtype, (), array.flat[:1].tobytes()), ()
        pending = self._pending.get(access.value)
        if pending and pending.core is None and (inlined := self._inline(access)) is not None:
            return inlined, pending.origins
        return self._store(access).load(), ()

    def _inline(self, access: Access) -> Expr | None:
        """An element that is read several times is computed once, in memory."""
        repeats = access.layout.size > access.value.size
        return None if repeats else _viewed(self._pending[access.value].formula, access.layout)

    def _store(self, access: Access) -> Access:
        if pending := self._pending.pop(access.value, None):
            self.steps.append(Task(Access(access.value, Layout.dense(pending.shape)), pending.formula, pending.origins))
        return access


def _size(formula: Expr) -> int:
    """Parts that are expanded later count for more. So the limit also bounds how deep the code generator recurses."""
    return sum(16 if is_expanded(part) else 1 for part in scalar.walk(formula))


def _gathers_much(formula: Expr) -> bool:
    """Several gathers are quick only along the rows that they were written for."""
    parts = scalar.walk(formula)
    return len(parts) > 16 and sum(part.op == "gather" for part in parts) > 1


def _viewed(formula: Expr, view: Layout) -> Expr | None:
    """The formula for a view of what it computes, if strides can express that."""
    assert core_of(formula) is None
    composed = {access: access.through(view) for access in reads_of(formula)}
    return None if None in composed.values() else map_reads(formula, lambda access: composed[access] or access)


def _is_uniform(array: scalar.Array) -> bool:
    if array.flat[:1].tobytes() != array.flat[-1:].tobytes():
        return False
    bits = np.ascontiguousarray(array).view(f"u{array.itemsize}")
    return bool((bits == bits.flat[0]).all())


def _joined(*origins: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(origin for group in origins for origin in group))
