"""Operators that give or take bools: comparisons, logic and selection."""

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import BOOL, Expr
from litejit.ops.arithmetic.binary import Combine
from litejit.ops.arithmetic.elements import (
    INTEGERS,
    NUMBERS,
    compute,
    is_quantized,
    reach,
    real_value,
    require_kind,
    require_one_shape,
    require_scales,
    scaled,
)
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.quantization import centered

_ORDERED = "floats, integers, quantised"


def _in_256ths(stored: Expr, x: Tensor) -> Expr:
    """LiteRT compares quantised values after rounding them to multiples of 1/256."""
    return scaled(centered(stored, x) << 8, x.scale, reach(x) << 8)


def _compare(relation: Combine, a: Tensor, b: Tensor, kinds: str = NUMBERS) -> Value:
    if not (is_quantized(a) and is_quantized(b)):
        return compute(relation, kinds, a, b)
    require_kind(INTEGERS, a, b)
    require_scales(a, b)

    def formula(x: Expr, y: Expr) -> Expr:
        first, second = _in_256ths(x, a), _in_256ths(y, b)
        common = np.promote_types(first.dtype, second.dtype)
        return relation(first.cast(common), second.cast(common))

    return trace.elementwise(formula, a, b)


def _order(relation: Combine, a: Tensor, b: Tensor) -> Value:
    """As in LiteRT, int16 values are ordered without rounding."""
    if a.dtype == b.dtype == np.int16 and is_quantized(a) and is_quantized(b):
        require_scales(a, b)
        if (a.scale, a.zero_point) == (b.scale, b.zero_point):
            return compute(relation, INTEGERS, a, b)
        return trace.elementwise(lambda x, y: relation(real_value(x, a), real_value(y, b)), a, b)
    return _compare(relation, a, b)


@operator("EQUAL", types=f"{_ORDERED}, bool, string", runs="mixed")
def equal(op: Context, a: Tensor, b: Tensor) -> Value:
    return _compare(scalar.equal, a, b, NUMBERS + "bO")


@operator("NOT_EQUAL", types=f"{_ORDERED}, bool, string", runs="mixed")
def not_equal(op: Context, a: Tensor, b: Tensor) -> Value:
    return _compare(scalar.not_equal, a, b, NUMBERS + "bO")


@operator("LESS", types=_ORDERED)
def less(op: Context, a: Tensor, b: Tensor) -> Value:
    return _order(lambda x, y: x < y, a, b)


@operator("LESS_EQUAL", types=_ORDERED)
def less_equal(op: Context, a: Tensor, b: Tensor) -> Value:
    return _order(lambda x, y: x <= y, a, b)


@operator("GREATER", types=_ORDERED)
def greater(op: Context, a: Tensor, b: Tensor) -> Value:
    return less(op, b, a)


@operator("GREATER_EQUAL", types=_ORDERED)
def greater_equal(op: Context, a: Tensor, b: Tensor) -> Value:
    return less_equal(op, b, a)


@operator("LOGICAL_AND", types="bool")
def logical_and(op: Context, a: Tensor, b: Tensor) -> Value:
    return compute(lambda x, y: x & y, "b", a, b)


@operator("LOGICAL_OR", types="bool")
def logical_or(op: Context, a: Tensor, b: Tensor) -> Value:
    return compute(lambda x, y: x | y, "b", a, b)


@operator("LOGICAL_NOT", types="bool")
def logical_not(op: Context, x: Tensor) -> Value:
    return compute(lambda element: ~element, "b", x)


@operator("SELECT")
def select(op: Context, condition: Tensor, a: Tensor, b: Tensor) -> Value:
    """The condition has the inputs' shape, or holds one bool for each row, or is a scalar."""
    if condition.size == a.size == b.size == 1:
        return select_v2(op, condition, a, b)
    require_one_shape(a, b)
    fits = condition.shape in (a.shape, a.shape[:1], ())
    require(fits, f"a condition of shape {list(condition.shape)} does not fit inputs of shape {list(a.shape)}")
    return select_v2(op, trace.reshape(condition, condition.shape + (1,) * (a.rank - condition.rank)), a, b)


@operator("SELECT_V2")
def select_v2(op: Context, condition: Value, a: Tensor, b: Tensor) -> Value:
    require_dtype(condition, BOOL)
    require_kind(NUMBERS + "bcO", a, b)
    result = trace.elementwise(scalar.select, condition, a, b)
    # Converters mix scalars with one-element arrays here, and LiteRT keeps the shape that they declare.
    return trace.reshape(result, op.output.shape) if result.size == op.output.size == 1 else result
