"""Computes new elements: formulas, reductions, products, and functions that run in Python."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from litejit.evaluate import identity_of
from litejit.graph.nodes import Type, Value
from litejit.graph.primitives import Check, Combiner, Contract, Depthwise, Host, Map, Reduce
from litejit.graph.scalar import Expr, argument
from litejit.trace.movement import axis_of, broadcast_to, reshape, transpose
from litejit.trace.recorder import Operand, as_value, emit


def elementwise(formula: Callable[..., Expr], *operands: Operand) -> Value:
    """Applies a Python function of scalar expressions to the operands, broadcast together."""
    traced = formula(*(argument(position, x.dtype) for position, x in enumerate(operands)))
    if len(operands) == 1 and traced.op == "argument":
        return as_value(operands[0])
    return emit(Map(traced), *operands)[0]


def cast(x: Operand, dtype: DTypeLike) -> Value:
    return elementwise(lambda element: element.cast(dtype), x)


def reduce(combiner: Combiner, x: Value, axes: Iterable[int], keep_dims: bool = False) -> Value:
    """Combines along the axes, in x's own type. For bools, "min" is all and "max" is any."""
    reduced = sorted({axis_of(axis, x.rank) for axis in axes})
    kept = [axis for axis in range(x.rank) if axis not in reduced]
    if reduced and not x.size:  # The result may still be large.
        result = broadcast_to(identity_of(combiner, x.dtype), [x.shape[axis] for axis in kept])
    else:
        result = emit(Reduce(combiner, len(reduced)), transpose(x, kept + reduced))[0] if reduced else x.plain
    return reshape(result, [1 if axis in reduced else n for axis, n in enumerate(x.shape)]) if keep_dims else result


def contract(
    x: Value, weights: Operand, start: Operand, depth: int = 1, x_zero: int = 0, weight_zero: int = 0
) -> Value:
    """Sums of products: see `Contract`."""
    return emit(Contract(depth, x_zero, weight_zero), x, weights, start)[0]


def depthwise(windows: Value, weights: Operand, start: Operand, x_zero: int = 0, weight_zero: int = 0) -> Value:
    """Sums of products for each channel: see `Depthwise`."""
    return emit(Depthwise(x_zero, weight_zero), windows, weights, start)[0]


def host(
    function: Callable[..., Sequence[Any]],
    operands: Sequence[Operand],
    results: Iterable[tuple[Sequence[int], DTypeLike]],
    kernel: str = "",
) -> tuple[Value, ...]:
    """Calls a pure NumPy function in each run. It returns an array for each (shape, dtype), or raises ValueError."""
    types = tuple(Type(tuple(map(int, shape)), np.dtype(dtype)) for shape, dtype in results)
    return emit(Host(function, types, kernel), *operands)


def check(is_valid: Callable[[Expr], Expr], values: Value, message: str) -> None:
    """Fails, at once or in the run, if a value is not valid. The value replaces "{}" in the message."""
    emit(Check(message), elementwise(is_valid, values), values)
