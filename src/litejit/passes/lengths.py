"""Lets a graph that was built for longer inputs stand in for one built for shorter ones.

The two graphs are compared node by node. They match if each short value is a known part of the long one,
provided that what lies outside that part is masked wherever elements are combined or used as indices.

Along an axis, a long value has some equal runs, and the short value is the beginning of each.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from litejit import trace
from litejit.evaluate import identity_of, strided
from litejit.graph import scalar
from litejit.graph.layout import Layout, Shape
from litejit.graph.nodes import Graph, Node, Value
from litejit.graph.primitives import Assemble, Check, Contract, Depthwise, Gather, Map, Reduce, View
from litejit.graph.scalar import Number
from litejit.passes.winograd import is_3x3

Runs: TypeAlias = tuple[int, ...]
"""The number of runs along each axis."""


class Mask(NamedTuple):
    node: int
    input: int
    axis: int
    runs: int


class Match(NamedTuple):
    limits: dict[Mask, int]
    """How much of each run is real."""
    outputs: list[Layout]
    """Where each short output lies in the long one."""


class _Mismatch(Exception):
    pass


def match(short: Graph, long: Graph) -> Match | None:
    """Each short input is taken to lie at the beginning of the long one."""
    matcher = _Matcher()
    try:
        _expect(len(short.nodes) == len(long.nodes) and len(short.outputs) == len(long.outputs))
        for x, y in zip(short.inputs, long.inputs, strict=True):
            matcher.define(x, y, (1,) * y.rank)
        for position, nodes in enumerate(zip(short.nodes, long.nodes, strict=True)):
            matcher.compare(position, *nodes)
        pairs = list(zip(short.outputs, long.outputs, strict=True))
        return Match(matcher.limits, [_part(Layout.dense(y.shape), x.shape, matcher.runs_of(x, y)) for x, y in pairs])
    except _Mismatch:
        return None


def masked(long: Graph, masks: Sequence[Mask]) -> Graph:
    """The graph with one more input: the limit of each mask."""
    limits = Value((len(masks),), np.dtype(np.int32))
    numbered = {node: list(group) for node, group in itertools.groupby(enumerate(masks), lambda pair: pair[1].node)}
    with trace.recording(trace.Recorder()) as recorder:
        for position, node in enumerate(long.nodes):
            inputs, recorder.origin = list(node.inputs), node.origin
            for number, (_, which, axis, runs) in numbered.get(position, ()):
                x, limit = inputs[which], trace.reshape(trace.slice_axis(limits, 0, number, number + 1), ())
                places = np.arange(x.shape[axis], dtype=np.int32) % (x.shape[axis] // runs)
                formula = functools.partial(_unless_beyond, _neutral(node, which))
                inputs[which] = trace.elementwise(formula, x, places.reshape(-1, *[1] * (x.rank - axis - 1)), limit)
            recorder.nodes.append(Node(node.primitive, tuple(inputs), node.outputs, node.origin))
    return Graph((*long.inputs, limits), recorder.nodes, long.outputs)


def _unless_beyond(neutral: Number, x: scalar.Expr, place: scalar.Expr, limit: scalar.Expr) -> scalar.Expr:
    return scalar.select(place < limit, x, neutral)


def _neutral(node: Node, which: int) -> Number:
    match node.primitive:
        case Reduce(combiner):
            identity: Number = identity_of(combiner, node.inputs[0].dtype)
            return identity
        case Contract(_, x_zero, weight_zero):
            return weight_zero if which else x_zero
    return isinstance(node.primitive, Check)


def _expect(condition: object) -> None:
    if not condition:
        raise _Mismatch


class _Matcher:
    def __init__(self) -> None:
        self.limits: dict[Mask, int] = {}
        self._known: dict[Value, tuple[Value, Runs]] = {}

    def define(self, x: Value, y: Value, runs: Runs) -> None:
        _expect((x.dtype, x.rank) == (y.dtype, y.rank) and all(map(int.__le__, x.shape, y.shape)) and x.size)
        self._known[y] = x, runs

    def runs_of(self, x: Value, y: Value, wanted: Runs | None = None) -> Runs:
        """Constants can be compared in any way, so they take the runs that are wanted."""
        if x.constant is None or y.constant is None:
            _expect(y in self._known and self._known[y][0] is x and wanted in (None, self._known[y][1]))
            return self._known[y][1]
        runs = wanted or (1,) * y.rank
        self.define(x, y, runs)
        if x.shape == y.shape and x.constant.__array_interface__ == y.constant.__array_interface__:
            return runs
        part = strided(y.constant.ravel(), _part(Layout.dense(y.shape), x.shape, runs))
        _expect(not x.dtype.hasobject and part.tobytes() == x.constant.tobytes())
        return runs

    def compare(self, position: int, short: Node, long: Node) -> None:
        _expect(type(short.primitive) is type(long.primitive) and len(short.inputs) == len(long.inputs))
        pairs = list(zip(short.inputs, long.inputs, strict=True))
        _expect(all(x.rank == y.rank for x, y in pairs + list(zip(short.outputs, long.outputs, strict=False))))
        match short.primitive, long.primitive:
            case View(view), View(long_view):
                ((x, y),) = pairs
                runs = _runs_of_view(_part(Layout.dense(y.shape), x.shape, self.runs_of(x, y)), view, long_view)
                _expect(runs is not None)
                self.define(short.outputs[0], long.outputs[0], runs or ())
            case Assemble(shape, places), Assemble(long_shape, long_places):
                ones = (1,) * len(shape)
                whole = _part(Layout.dense(long_shape), shape, ones)
                # The parts take the axes that differ whole, so no part's excess covers another's place.
                for place, long_place in zip(places, long_places, strict=True):
                    extents = zip(place.shape, long_place.shape, shape, long_shape, strict=True)
                    _expect(all((a, b) == (n, m) or (a, n) == (b, m) for a, b, n, m in extents))
                    _expect(_runs_of_view(whole, place, long_place) == ones)
                for x, y in pairs:
                    self.runs_of(x, y, (1,) * y.rank)
                self.define(short.outputs[0], long.outputs[0], ones)
            case Gather(layout), Gather(long_layout):
                _expect(pairs[0][0].shape == pairs[0][1].shape and layout[1:] == long_layout[1:])
                _expect(all(a == b or not step for a, b, step in zip(layout.shape, *long_layout[:2], strict=True)))
                self.runs_of(*pairs[0])
                self._align(short, long, [(1, pairs[1][1].rank, 0)])
                self._mask(position, 1, *pairs[1], range(pairs[1][1].rank))
            case _:
                _expect(short.primitive == long.primitive)
                self._compare_equal(position, short, long, pairs)

    def _compare_equal(self, position: int, short: Node, long: Node, pairs: list[tuple[Value, Value]]) -> None:
        ranks = [x.rank for x in long.inputs]
        match long.primitive:
            case Map():
                self._align(short, long, [(which, rank, 0) for which, rank in enumerate(ranks)])
            case Reduce(_, depth):
                self._align(short, long, [(0, ranks[0] - depth, 0)])
                self._mask(position, 0, *pairs[0], range(ranks[0] - depth, ranks[0]))
            case Contract(depth) as contract:
                # In Winograd's form, a NaN or a huge float beyond the image's edge would reach the rest of its tile.
                if long.inputs[0].dtype.kind == "f" and is_3x3(contract, *long.inputs[:2]):
                    _expect(short.inputs[0].shape[1:] == long.inputs[0].shape[1:])
                self._align(short, long, [(0, ranks[0] - depth, 1), (1, ranks[1] - depth, 0), (2, ranks[2], 0)])
                _expect(self._known[pairs[0][1]][1][-depth:] == self._known[pairs[1][1]][1][-depth:])
                for which in 0, 1:
                    self._mask(position, which, *pairs[which], range(ranks[which] - depth, ranks[which]))
            case Depthwise() if pairs[1][0].shape == pairs[1][1].shape:
                self._align(short, long, [(0, 4, 0), (1, 0, 0), (2, ranks[2], 0)])
            case Check():
                self.runs_of(*pairs[1], self.runs_of(*pairs[0]))
                self._mask(position, 0, *pairs[0], range(ranks[0]))
            case _:
                raise _Mismatch

    def _align(self, short: Node, long: Node, spans: list[tuple[int, int, int]]) -> None:
        """In each span, so many leading axes of an input are broadcast to the output's, but for its last few."""
        (output,), (long_output,) = short.outputs, long.outputs
        runs, inputs = [1] * output.rank, []
        for which, count, last in spans:
            x, y, first = short.inputs[which], long.inputs[which], output.rank - last - count
            shared = {axis: first + axis for axis in range(count) if y.shape[axis] != 1}
            _expect(all(x.shape[axis] == output.shape[other] for axis, other in shared.items()))
            own = self.runs_of(x, y) if y.constant is None else (1,) * y.rank
            for axis, other in shared.items():
                runs[other] = max(runs[other], own[axis])
            inputs.append((x, y, shared, own))
        for x, y, shared, own in inputs:
            self.runs_of(x, y, tuple(runs[shared[axis]] if axis in shared else n for axis, n in enumerate(own)))
        self.define(output, long_output, tuple(runs))

    def _mask(self, position: int, which: int, x: Value, y: Value, axes: range) -> None:
        for axis in axes:
            if x.shape[axis] != y.shape[axis]:
                runs = self._known[y][1][axis]
                self.limits[Mask(position, which, axis, runs)] = x.shape[axis] // runs


@functools.lru_cache(maxsize=256)
def _part(layout: Layout, shape: Shape, runs: Runs) -> Layout:
    """The part of a layout that holds a short value, with two axes for each: the run, and the place in it."""
    axes = [
        axis
        for extent, stride, short, count in zip(layout.shape, layout.strides, shape, runs, strict=True)
        for axis in ((count, extent // count * stride), (short // count, stride))
    ]
    return Layout(tuple(n for n, _ in axes), tuple(stride if n > 1 else 0 for n, stride in axes), layout.offset)


@functools.lru_cache(maxsize=256)
def _runs_of_view(source: Layout, view: Layout, long_view: Layout) -> Runs | None:
    """The runs with which a view of a short value, which lies at `source`, is part of the long one's view."""
    options = [
        [n for n in range(1, min(math.gcd(a, b), 1024) + 1) if a % n == b % n == 0] if a != b else [1]
        for a, b in zip(view.shape, long_view.shape, strict=True)
    ]
    for runs in itertools.islice(itertools.product(*options), 256):
        composed = source.compose(_part(view, view.shape, runs))
        if composed == _part(long_view, view.shape, runs):
            return runs
    return None
