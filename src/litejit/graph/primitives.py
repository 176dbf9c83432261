"""The primitives and their shape rules. A layout in a primitive addresses an array's row-major elements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from litejit.graph.layout import Layout, Shape, broadcast_shapes
from litejit.graph.nodes import Graph, Primitive, Type, Value, require
from litejit.graph.scalar import BOOL, Expr

Combiner: TypeAlias = Literal["add", "mul", "min", "max"]


def _require_within(layout: Layout, size: int) -> None:
    low, high = layout.reach()
    require(min(layout.shape, default=0) >= 0, f"shape {list(layout.shape)} has a negative dimension")
    require(layout.size == 0 or 0 <= low <= high < size, f"elements {low} to {high} of {size} do not exist")


def require_one_type(*values: Value) -> None:
    if len(dtypes := {value.dtype for value in values}) != 1:
        raise ValueError(f"the inputs must have one type, not {' and '.join(sorted(dtype.name for dtype in dtypes))}")


@dataclass(frozen=True)
class Map(Primitive):
    """A formula of the inputs' elements, which are broadcast together."""

    formula: Expr

    def infer(self, *inputs: Value) -> Sequence[Type]:
        return [Type(broadcast_shapes(*(x.shape for x in inputs)), self.formula.dtype)]


@dataclass(frozen=True)
class View(Primitive):
    """The input's elements at a layout: a reshape, transpose, slice, broadcast or sliding window."""

    layout: Layout

    def infer(self, x: Value) -> Sequence[Type]:
        _require_within(self.layout, x.size)
        return [Type(self.layout.shape, x.dtype)]


@dataclass(frozen=True)
class Assemble(Primitive):
    """Puts each input at its own place in a new array. One more input, a scalar, fills whatever is left."""

    shape: Shape
    places: tuple[Layout, ...]

    def infer(self, *inputs: Value) -> Sequence[Type]:
        require_one_type(*inputs)
        size = Layout.dense(self.shape).size
        for x, place in zip(inputs, self.places, strict=False):
            require(x.shape == place.shape, f"a part of shape {list(x.shape)} does not fit {list(place.shape)}")
            _require_within(place, size)
        filled = len(inputs) == len(self.places) + 1 and inputs[-1].size == 1
        require(filled or sum(x.size for x in inputs) == size, "the parts do not cover the result")
        return [Type(self.shape, inputs[0].dtype)]


@dataclass(frozen=True)
class Gather(Primitive):
    """A View in which each element's position is moved by an int32 offset. The offsets must be checked before."""

    layout: Layout

    def infer(self, x: Value, offsets: Value) -> Sequence[Type]:
        _require_within(self.layout, x.size)
        Layout.dense(offsets.shape).broadcast(self.layout.shape)
        return [Type(self.layout.shape, x.dtype)]


@dataclass(frozen=True)
class Scatter(Primitive):
    """The input with `updates` in the positions that a Gather would read, applied in row-major order.

    An update replaces the element, or is combined with it if there is a combiner.
    """

    layout: Layout
    combiner: Combiner | None = None

    def infer(self, x: Value, offsets: Value, updates: Value) -> Sequence[Type]:
        require_one_type(x, updates)
        Gather(self.layout).infer(x, offsets)
        require(updates.shape == self.layout.shape, f"updates of shape {list(updates.shape)} do not fit")
        return [x.type]


@dataclass(frozen=True)
class Reduce(Primitive):
    """Combines the elements along the last `depth` axes, in any order and in the input's type."""

    combiner: Combiner
    depth: int

    def infer(self, x: Value) -> Sequence[Type]:
        return [Type(x.shape[: x.rank - self.depth], x.dtype)]


@dataclass(frozen=True)
class Contract(Primitive):
    """Sums of products over the last `depth` axes: matrix products and, on windows, convolutions.

    result[*outer, n] = start + sum((x[*outer, *k] - x_zero) * (weights[*outer, n, *k] - weight_zero))

    `start` and the weights' outer axes are broadcast. The sum has the type of `start`.
    """

    depth: int
    x_zero: int = 0
    weight_zero: int = 0

    def infer(self, x: Value, weights: Value, start: Value) -> Sequence[Type]:
        outer, inner = x.shape[: -self.depth], x.shape[-self.depth :]
        fits = weights.rank > self.depth and weights.shape[-self.depth :] == inner
        require(fits, f"weights of shape {list(weights.shape)} do not fit an input that ends in {list(inner)}")
        shape = (*outer, weights.shape[-self.depth - 1])
        Layout.dense(weights.shape[: -self.depth]).broadcast(shape)
        return [_sum_type(self, shape, x, weights, start)]


@dataclass(frozen=True)
class Depthwise(Primitive):
    """As Contract, with one 2-D window for each channel.

    result[n, y, x, c] = start + sum((windows[n, y, x, c, i, j] - x_zero) * (weights[c, i, j] - weight_zero))
    """

    x_zero: int = 0
    weight_zero: int = 0

    def infer(self, windows: Value, weights: Value, start: Value) -> Sequence[Type]:
        fits = windows.rank == 6 and windows.shape[3:] == weights.shape
        require(fits, f"weights of shape {list(weights.shape)} do not fit windows of {list(windows.shape[3:])}")
        return [_sum_type(self, windows.shape[:4], windows, weights, start)]


def _sum_type(product: Contract | Depthwise, shape: Shape, x: Value, weights: Value, start: Value) -> Type:
    for zero in product.x_zero, product.weight_zero:
        require(abs(zero) <= 2**16, f"zero point {zero} is not a value of a quantised type")
    Layout.dense(start.shape).broadcast(shape)
    if not all(value.dtype.kind in "iu" for value in (x, weights, start)):
        require_one_type(x, weights, start)
    return Type(shape, start.dtype)


@dataclass(frozen=True)
class Host(Primitive):
    """A pure Python function from arrays to a sequence of arrays, which neither changes nor keeps its inputs."""

    function: Callable[..., Sequence[Any]]
    results: tuple[Type, ...]
    kernel: str = ""
    """The name of a kernel on strings that does the same."""

    def infer(self, *inputs: Value) -> Sequence[Type]:
        return self.results


@dataclass(frozen=True)
class Check(Primitive):
    """Stops the run unless all of `valid` is true. The first offending value replaces "{}" in the message."""

    message: str
    has_effect = True

    def infer(self, valid: Value, values: Value) -> Sequence[Type]:
        require(valid.type == (values.shape, BOOL), "a check needs a bool for each value")
        return []


@dataclass(frozen=True)
class Read(Primitive):
    key: str
    type: Type
    has_effect = True

    def infer(self) -> Sequence[Type]:
        return [self.type]


@dataclass(frozen=True)
class Write(Primitive):
    key: str
    has_effect = True

    def infer(self, x: Value) -> Sequence[Type]:
        return []


@dataclass(frozen=True)
class If(Primitive):
    """Runs one of two graphs, chosen by the first input, on the other inputs."""

    when_true: Graph
    when_false: Graph
    has_effect = True

    def infer(self, condition: Value, *inputs: Value) -> Sequence[Type]:
        return [output.type for output in self.when_true.outputs]

    @property
    def graphs(self) -> tuple[Graph, ...]:
        return self.when_true, self.when_false


@dataclass(frozen=True)
class While(Primitive):
    """Both graphs take all the inputs. The body's outputs replace the leading ones for the next round."""

    condition: Graph
    body: Graph
    has_effect = True

    def infer(self, *inputs: Value) -> Sequence[Type]:
        return [output.type for output in self.body.outputs]

    @property
    def graphs(self) -> tuple[Graph, ...]:
        return self.condition, self.body
