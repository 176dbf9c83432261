"""Records primitives into the graph under construction, folding those whose inputs are constant."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from litejit.evaluate import State, evaluate_node
from litejit.format import limits
from litejit.graph.nodes import Node, Primitive, Type, Value, Variable
from litejit.graph.primitives import Check, Contract, Gather, Host, Map, Scatter, View
from litejit.graph.scalar import Array

Operand: TypeAlias = Value | Array | np.generic
"""NumPy arrays and scalars stand for constants."""

SMALL_FOLD = 256
"""So few elements are always folded, since shapes are computed from them."""


class NeedsRunTime(Exception):
    """The operator's shapes depend on data, so it is to be called during the run, on constants."""

    def __init__(self, question: Value | None = None) -> None:
        self.question = question
        """A value that would let the tracing go on, if it were known."""


class _Withheld(Host):
    """Hands over a constant only in the run, so that no pass folds what the budget could not afford."""

    folds = False


@dataclass
class Budget:
    """How many more elements may be folded. The branches and loops of a graph share it."""

    work: float = math.inf
    has_refused: bool = False


@dataclass
class Recorder:
    variables: dict[str, Variable] = field(default_factory=dict)
    """The variables whose types are known."""
    state: State | None = None
    """Set during a run, when all values are constants and effects take place at once."""
    nodes: list[Node] = field(default_factory=list)
    origin: str = ""
    budget: Budget = field(default_factory=Budget)
    answers: list[bytes] | None = None
    """The elements of the values that `option` is going to be asked for. Within a branch or loop, none is asked."""

    def affords(self, work: int) -> bool:
        """Whether so many elements may be computed now. If so, they are charged to the budget."""
        if work > max(self.budget.work, SMALL_FOLD):
            self.budget.has_refused = True
            return False
        self.budget.work -= work
        return True


_current: ContextVar[Recorder] = ContextVar("recorder")
current = _current.get


@contextmanager
def recording(recorder: Recorder) -> Iterator[Recorder]:
    token = _current.set(recorder)
    try:
        yield recorder
    finally:
        _current.reset(token)


def constant(array: ArrayLike, dtype: DTypeLike | None = None) -> Value:
    data = np.asarray(array, dtype)
    return Value(data.shape, data.dtype, data)


def as_value(operand: Operand) -> Value:
    return operand.plain if isinstance(operand, Value) else constant(operand)


def known(value: Value) -> Array:
    """The value's elements, for an operator whose shapes depend on them.

    If they are not constant, the graph ends before this operator. The operator is then called anew in
    each run, with all its inputs as constants, and what follows is compiled for the shapes it gave.
    """
    if value.constant is None:
        raise NeedsRunTime
    return value.constant


def option(value: Value) -> Array:
    """As `known`, for a few integers that decide shapes: a size, an axis, a padding.

    If the same ones come again and again, the operator is compiled for them.
    """
    answers = current().answers
    if (
        value.constant is not None
        or answers is None
        or value.size > limits.MAX_WORKING_RANK
        or value.dtype.kind not in "iu"
    ):
        return known(value)
    if not answers:
        # What this budget could not fold, the next may. The answer would then go to another question.
        raise NeedsRunTime(None if current().budget.has_refused else value.plain)
    return np.frombuffer(answers.pop(0), value.dtype).reshape(value.shape)


def reserve(shape: Sequence[int]) -> None:
    """Comes before an operator makes an array with NumPy whose size the model only states. A large one waits."""
    limits.check_shape(shape)
    if not current().affords(math.prod(shape)):
        raise NeedsRunTime


def arange(count: int, dtype: DTypeLike) -> Array:
    """numpy.arange, for a count that the model states."""
    reserve([count])
    return np.arange(count, dtype=np.dtype(dtype))


def _check_sizes(primitive: Primitive, inputs: Sequence[Value], types: Sequence[Type]) -> None:
    """Only views and formulas, which need not be stored, may be larger than an array."""
    most = limits.MAX_WINDOW_ELEMENTS if isinstance(primitive, View | Map) else limits.MAX_ELEMENTS
    for shape, _ in types:
        limits.check_shape(shape, limits.MAX_WORKING_RANK, most)
    if isinstance(primitive, Gather | Scatter):
        limits.check_shape(inputs[0].shape, limits.MAX_WORKING_RANK)


def _folding_work(node: Node, arrays: Sequence[Array]) -> int:
    work = max(x.size for x in (*node.inputs, *node.outputs)) if node.inputs or node.outputs else 0
    match node.primitive:
        case View() if arrays[0].flags.c_contiguous and work == arrays[0].size:
            return 0
        case Contract(depth):
            return work + node.outputs[0].size * math.prod(arrays[0].shape[-depth:]) // 16
    return work


def emit(primitive: Primitive, *operands: Operand) -> tuple[Value, ...]:
    recorder, inputs = current(), tuple(map(as_value, operands))
    types = primitive.infer(*inputs)
    _check_sizes(primitive, inputs, types)
    node = Node(primitive, inputs, tuple(Value(*type_) for type_ in types), recorder.origin)
    arrays = [x.constant for x in inputs if x.constant is not None]
    foldable = len(arrays) == len(inputs) and primitive.folds and not primitive.has_effect
    if recorder.state is not None or (foldable and recorder.affords(_folding_work(node, arrays))):
        return tuple(map(constant, evaluate_node(node, arrays, recorder.state or State())))
    if isinstance(primitive, Check) and inputs[0].constant is not None and inputs[0].constant.all():
        return ()
    if isinstance(primitive, Check) and len(arrays) == len(inputs):
        evaluate_node(node, arrays, State())
    if not primitive.has_effect and all(output.size == 0 for output in node.outputs):
        return tuple(constant(np.empty(*type_)) for type_ in types)
    if foldable and (first := next((x for x in inputs if x.size), None)):
        (withheld,) = emit(_Withheld(lambda x: [x], (first.type,)), first)
        node.inputs = tuple(withheld if x is first else x for x in inputs)
    recorder.nodes.append(node)
    return node.outputs
