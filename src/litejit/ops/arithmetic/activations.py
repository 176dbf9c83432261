"""Curved activation functions."""

import math
from collections.abc import Callable, Sequence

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
    return 1 / (1 + scalar.exp2(x * -math.log2(math.e)))


@operator("LOGISTIC", types=_TYPES)
def logistic_(op: Context, x: Tensor) -> Value:
    if x.dtype == np.int16:
        return sigmoid_int16.logistic(x, op.output)
    # A table's entries are rounded at the same steps as LiteRT's.
    return real_function((lambda v: 1 / (1 + scalar.exp(-v))) if is_quantized(x) else logistic, x, op.output)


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

    if is_quantized(x) or x.dtype == np.float64:
        return real_function(formula, x, op.output)
    return compute(lambda v: _fitted_gelu(v, *_GELU_TAILS[approximate]), FLOATS, x)


# fmt: off
_GELU_TAILS = {
    False: (5.75, (0.146242871, -0.00373824226, -0.00937571789, -8.33066054e-4, 5.28508569e-4, 7.74278606e-5,
                   -3.71488457e-5, 3.20332553e-6)),
    True: (5.625, (0.149492726, -0.00324396654, -0.00949542961, -8.38379918e-4, 5.09046226e-4, 1.45947251e-4,
                   -9.59382256e-5, 1.9063e-5, -1.37642698e-6)),
}
"""For the exact and the approximate form: where the tail ends, and a fit of tail(a) ** (1 / 4) / (end - a)."""
# fmt: on


def _fitted_gelu(x: Expr, end: float, coefficients: Sequence[float]) -> Expr:
    """max(x, 0) - |x| * tail(|x|), to within 7e-7 * min(|x|, 1). It takes half the multiplications of erf or tanh."""
    size = scalar.minimum(abs(x), end)
    root = (end - size) * scalar.polynomial(size, coefficients)
    return scalar.fma(-size, (root * root) * (root * root), scalar.maximum(x, 0))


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
