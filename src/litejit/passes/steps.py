"""The steps of a plan.

A task's formula is a scalar expression with more kinds of node:

load       The element of an access.
gather     The element of an access, moved by its argument, which is a load of int32.
scatter    At the root only: stores the first argument, moved by the second. The detail is the combiner or None.
reduce     Combines its argument, whose loads have extra last axes. The detail is (combiner, their shape).
product    PackedContract of three loads. The detail is the number of depth axes.
depthwise  PackedDepthwise of three loads, and its `heavy` as a literal.
transform  Transform of one load. The detail is its formulas.
scale      The whole part of x * high + (x * low + offset): see `requantize`. The low term may be absent.
add_pairs  The first argument plus the products of the 16-bit halves of the other two.

Reduce, product, depthwise and transform are cores. A formula has at most one, and the rest is its epilogue.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from litejit.graph.layout import Layout, Shape
from litejit.graph.nodes import Value
from litejit.graph.scalar import Array, Expr, rewrite, walk

CORES = frozenset({"reduce", "product", "depthwise", "transform"})
READS = frozenset({"load", "gather"})


class Access(NamedTuple):
    """A view of a value that is in memory."""

    value: Value
    layout: Layout

    @staticmethod
    def whole(value: Value) -> "Access":
        return Access(value, Layout.dense(value.shape))

    @property
    def is_whole(self) -> bool:
        """Whether it is the value, at most reshaped."""
        return self.layout.size == self.value.size and self.layout.is_contiguous

    def through(self, view: Layout) -> "Access | None":
        composed = self.layout.compose(view)
        return composed and Access(self.value, composed)

    def broadcast(self, shape: tuple[int, ...]) -> "Access":
        return Access(self.value, self.layout.broadcast(shape))

    def load(self) -> Expr:
        return Expr("load", self.value.dtype, (), self)


@dataclass(eq=False, frozen=True)
class Task:
    """One call of a kernel. The output overlaps nothing that the formula reads."""

    output: Access
    formula: Expr
    origins: tuple[str, ...]

    @functools.cached_property
    def accesses(self) -> list[Access]:
        return [self.output, *reads_of(self.formula)]

    @property
    def shape(self) -> Shape:
        return self.output.layout.shape


class Band(NamedTuple):
    """The first band of a task, and how many elements on each access lies in the next, by its value and offset."""

    task: Task
    advances: dict[tuple[Value, int], int]


@dataclass(eq=False)
class Chain:
    """Tasks that take turns on each of `count` bands. Nothing else touches the private values."""

    bands: list[Band]
    count: int
    private: set[Value]
    shape: Shape
    """Of the last task's whole output."""

    @property
    def origins(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(origin for band in self.bands for origin in band.task.origins))

    @property
    def accesses(self) -> list[Access]:
        return [access for band in self.bands for access in band.task.accesses]


@dataclass(eq=False)
class PythonCall:
    """A step that the native code leaves to Python: a Host function by its position, "copy", or "fail"."""

    function: int | str
    inputs: list[Access]
    outputs: list[Access]
    origin: str
    message: str = ""
    kernel: str = ""

    @property
    def accesses(self) -> list[Access]:
        return self.inputs + self.outputs


class Label:
    accesses = ()


@dataclass(eq=False)
class Jump:
    """Goes to the label, always or if the condition has the value `when`."""

    label: Label
    condition: Access | None = None
    when: bool = True

    @property
    def accesses(self) -> list[Access]:
        return [self.condition] if self.condition else []


Step: TypeAlias = Task | Chain | PythonCall | Label | Jump


def reads_of(formula: Expr) -> list[Access]:
    return list(dict.fromkeys(part.detail for part in walk(formula) if part.op in READS))


def core_of(formula: Expr) -> Expr | None:
    return next((part for part in walk(formula) if part.op in CORES), None)


def map_reads(formula: Expr, change: Callable[[Access], Access]) -> Expr:
    return rewrite(formula, lambda e: Expr(e.op, e.dtype, e.args, change(e.detail)) if e.op in READS else e)


def constant_access(array: Array) -> Access:
    """A constant, without the copies that broadcasting made of its elements."""
    compact = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
    return Access.whole(Value(compact.shape, compact.dtype, compact)).broadcast(array.shape)
