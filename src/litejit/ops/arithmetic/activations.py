"""Curved activation functions."""

import math
from collections.abc import Callable

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, select
from litejit.ops.arithmetic import sigmoid_int16
from litejit.ops.arithmetic.elements import (
    FLOATS,
    compute,
    is_quantized,
    real_function,
    require_scales,
    through_table,
)
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.fixed_point import high_multiply, rounding_shift_right
from litejit.ops.core.quantization import Multiplier, centered, saturate, store

_TYPES = "floats, quantised"


def logistic(x: Expr) -> Expr:
    return 1 / (1 + scalar.exp(-x))


@operator("LOGISTIC", types=_TYPES)
def logistic_(op: Context, x: Tensor) -> Value:
    return sigmoid_int16.logistic(x, op.output) if x.dtype == np.int16 else real_function(logistic, x, op.output)


@operator("TANH", types=_TYPES)
def tanh(op: Context, x: Tensor) -> Value:
    return sigmoid_int16.tanh(x, op.output) if x.dtype == np.int16 else real_function(scalar.tanh, x, op.output)


def _in_double(function: Callable[[Expr], Expr], x: Expr) -> Expr:
    """For tables, whose entries must not suffer from cancellation."""
    return function(x.cast(np.float64)).cast(x.dtype)


@operator("ELU", types=_TYPES)
def elu(op: Context, x: Tensor) -> Value:
    def exact(v: Expr) -> Expr:
        return select(v < 0, scalar.exp(v) - 1, v)

    def without_cancellation(v: Expr) -> Expr:
        series = v * (1 + v * (1 / 2 + v * (1 / 6 + v * (1 / 24))))
        return select((v < 0) & (v > -1 / 16), series, exact(v))

    if is_quantized(x):
        return through_table(lambda v: _in_double(exact, v), x, op.output)
    return compute(without_cancellation, FLOATS, x)


@operator("GELU", types=_TYPES)
def gelu(op: Context, x: Tensor, *, approximate: bool = False) -> Value:
    def doubled_share(v: Expr) -> Expr:
        """Twice the share of the normal distribution that lies below v."""
        if approximate:
            return 1 + scalar.tanh(math.sqrt(2 / math.pi) * (v + 0.044715 * v * v * v))
        argument = v * math.sqrt(1 / 2)
        return _in_double(lambda a: 1 + scalar.erf(a), argument) if is_quantized(x) else 1 + scalar.erf(argument)

    def formula(v: Expr) -> Expr:
        bounded = scalar.maximum(v, -10)  # The share is 0 from here on, and -inf * 0 would be NaN.
        return 0.5 * bounded * doubled_share(bounded)

    return real_function(formula, x, op.output)


@operator("HARD_SWISH", types="floats, quantised 8-bit")
def hard_swish(op: Context, x: Tensor) -> Value:
    def formula(v: Expr) -> Expr:
        bounded = scalar.maximum(v, -3)
        return bounded * (scalar.minimum(bounded + 3, 6) * (1 / 6))

    if not is_quantized(x):
        return compute(formula, FLOATS, x)
    require_dtype(x, np.int8, np.uint8)
    require_scales(x, op.output)
    return trace.elementwise(lambda v: _quantized_hard_swish(v, x, op.output), x)


def _int16_multiplier(real: np.float32) -> tuple[Expr, int, int]:
    """The significand, left shift and right shift."""
    significand, left, right = map(int, Multiplier.of(real))
    return scalar.literal(min((significand + 2**15) >> 16, 2**15 - 1), np.int16), left, right


def _quantized_hard_swish(stored: Expr, x: Tensor, output: Tensor) -> Expr:
    """The input times a gate from 0 to 1, both in int16."""
    fine, fine_scale = centered(stored, x) << 7, x.scale / 128

    significand, left, right = _int16_multiplier(fine_scale / np.float32(3 / 2**15))
    third = high_multiply(saturate(fine << min(max(left - 1, 0), 15), np.int16), significand).cast(np.int32)
    third = scalar.clamp(third << 1, -(2**15), 2**15 - 1) if left else rounding_shift_right(third, right)
    gate = (third + 2**15) >> 1

    significand, left, right = _int16_multiplier(fine_scale / output.scale)
    require(left == 0, f"the input's scale {x.scale} must be less than 128 times the output's {output.scale}")
    product = gate * high_multiply(fine.cast(np.int16), significand).cast(np.int32)
    return store(rounding_shift_right(product / 2**15, right), output)
