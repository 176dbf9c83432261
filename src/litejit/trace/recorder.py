"""Records primitives into the graph under construction, folding those whose inputs are constant."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from litejit.evaluate import State, evaluate_node
from litejit.graph.nodes import Node, Primitive, Value, Variable, require
from litejit.graph.primitives import Check, View
from litejit.graph.scalar import Array

Operand: TypeAlias = Value | Array | np.generic
"""NumPy arrays and scalars stand for constants."""

MAX_ELEMENTS = 2**31 - 1


class NeedsRunTime(Exception):
    """The operator's shapes depend on data, so it is to be called during the run, on constants."""


@dataclass
class Recorder:
    variables: dict[str, Variable] = field(default_factory=dict)
    """The variables whose types are known."""
    state: State | None = None
    """Set during a run, when all values are constants and effects take place at once."""
    nodes: list[Node] = field(default_factory=list)
    origin: str = ""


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


def emit(primitive: Primitive, *operands: Operand) -> tuple[Value, ...]:
    recorder, inputs = current(), tuple(map(as_value, operands))
    types = primitive.infer(*inputs)
    for shape, _ in types:
        fits = math.prod(shape) <= MAX_ELEMENTS or (isinstance(primitive, View) and len(shape) > inputs[0].rank)
        require(fits, f"a result of shape {list(shape)} has more than {MAX_ELEMENTS} elements")
    node = Node(primitive, inputs, tuple(Value(*type_) for type_ in types), recorder.origin)
    arrays = [x.constant for x in inputs if x.constant is not None]
    if len(arrays) == len(inputs) and (recorder.state is not None or not primitive.has_effect):
        return tuple(map(constant, evaluate_node(node, arrays, recorder.state or State())))
    if isinstance(primitive, Check) and inputs[0].constant is not None and inputs[0].constant.all():
        return ()
    if isinstance(primitive, Check) and len(arrays) == len(inputs):
        evaluate_node(node, arrays, State())
    if not primitive.has_effect and all(output.size == 0 for output in node.outputs):
        return tuple(constant(np.empty(*type_)) for type_ in types)
    recorder.nodes.append(node)
    return node.outputs
