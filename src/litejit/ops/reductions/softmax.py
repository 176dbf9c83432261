"""Softmax and its logarithm, along the last axis."""

import math

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, select
from litejit.ops.core import Context, Tensor, fixed_point, operator, require_dtype
from litejit.ops.core.quantization import Multiplier, saturate, tabulate

_EXPONENT_BITS = 5
"""The integer bits of the fixed-point argument of exp."""
_SUM_BITS = 12
"""The integer bits of a sum of exponentials, if it is an int32."""


@operator("SOFTMAX", types="float32, float16, float64, int8, uint8, int16")
def softmax(op: Context, x: Tensor, *, beta: float = 0.0) -> Value:
    require_dtype(x, np.float32, np.float16, np.float64, np.int8, np.uint8, np.int16)
    if x.dtype.kind == "f":
        factor = min(beta * math.log2(math.e), float(np.finfo(np.float32).max))
        powers = trace.elementwise(lambda d: scalar.exp2(d * factor), _below_maximum(x))
        shares = trace.elementwise(lambda total: 1 / total, _row_sums(powers))
        return trace.elementwise(lambda power, share: (power * share).cast(x.dtype), powers, shares)
    require(beta >= 0, f"beta must not be negative, as {beta} is")
    if x.dtype == np.int16:
        require(x.zero_point == 0, f"the zero point must be 0, not {x.zero_point}")
        require_output_quantization(op.output, 1 / 32768, 0)
        return _softmax_16_bit(x, beta)
    require_dtype(op.output, x.dtype, np.int16)
    if op.output.dtype == np.int8:
        require_output_quantization(op.output, 1 / 256, -128)
    return _softmax_8_bit(x, beta, op.output)


@operator("LOG_SOFTMAX", types="float32, float64, int8, uint8")
def log_softmax(op: Context, x: Tensor) -> Value:
    require_dtype(x, np.float32, np.float64, np.int8, np.uint8)
    if x.dtype.kind == "f":
        differences = _below_maximum(x)
        logarithms = trace.elementwise(scalar.log, _row_sums(trace.elementwise(scalar.exp, differences)))
        return trace.elementwise(lambda difference, logarithm: difference - logarithm, differences, logarithms)
    top = int(np.iinfo(x.dtype.name).max)
    require_output_quantization(op.output, 1 / 16, top)
    gaps, multiplier = _gaps(x), _exponent_multiplier(x, 1)
    logarithms = trace.elementwise(_logarithm, _fixed_sums(_fixed_powers(gaps, multiplier)))
    exponents = tabulate(lambda gap: select(_counts(gap, multiplier), _exponent(gap, multiplier), -(2**31)), gaps)

    def formula(exponent: Expr, logarithm: Expr) -> Expr:
        # Whatever lies 16 or more below zero saturates, so the floor only prevents a wrap.
        difference = scalar.maximum(exponent, -(2**30)) - scalar.minimum(logarithm, 2**30)
        return saturate(fixed_point.rounding_shift_right(difference, 31 - _EXPONENT_BITS - 4) + top, x.dtype)

    return trace.elementwise(formula, exponents, logarithms)


def require_output_quantization(output: Tensor, scale: float, zero_point: int) -> None:
    fits = math.isclose(output.scale, scale, rel_tol=1e-3) and output.zero_point == zero_point
    given = f"{output.scale} and {output.zero_point}"
    require(fits, f"the output's scale and zero point must be {scale} and {zero_point}, not {given}")


def _row_sums(x: Value) -> Value:
    return trace.reduce("add", x, [-1], keep_dims=True)


def _row_maxima(x: Value) -> Value:
    return trace.reduce("max", x, [-1], keep_dims=True)


def _below_maximum(x: Tensor) -> Value:
    real = trace.cast(x, np.promote_types(x.dtype, np.float32))
    return trace.elementwise(lambda element, top: element - top, real, _row_maxima(real))


def _gaps(x: Tensor) -> Value:
    """How far each stored value lies below its row's maximum, as an unsigned integer of the same width."""
    return trace.elementwise(lambda element, top: (top - element).bitcast(f"u{x.dtype.itemsize}"), x, _row_maxima(x))


def _exponent_multiplier(x: Tensor, beta: float) -> Multiplier:
    return Multiplier.of(min(beta * float(x.scale) * 2 ** (31 - _EXPONENT_BITS), 2**31 - 1))


def _counts(gap: Expr, multiplier: Multiplier) -> Expr:
    """Whether `_exponent` can express the gap. The exponential of a larger one is taken as 0."""
    radius: int = (2**_EXPONENT_BITS - 1) << (31 - _EXPONENT_BITS) >> int(multiplier.left)
    return gap.cast(np.int32) <= radius


def _exponent(gap: Expr, multiplier: Multiplier) -> Expr:
    return multiplier.apply(-gap.cast(np.int32))


def _fixed_powers(gaps: Value, multiplier: Multiplier) -> Value:
    def power(gap: Expr) -> Expr:
        exponential = fixed_point.exp_on_negative_values(_exponent(gap, multiplier), _EXPONENT_BITS)
        return select(_counts(gap, multiplier), exponential, 0)

    return tabulate(power, gaps)


def _fixed_sums(powers: Value) -> Value:
    """int64 if a row is long enough to overflow an int32."""
    dtype = np.int32 if powers.shape[-1] < 2**_SUM_BITS else np.int64
    return _row_sums(trace.elementwise(lambda power: (((power >> (_SUM_BITS - 1)) + 1) >> 1).cast(dtype), powers))


def _narrowed(total: Expr) -> tuple[Expr, Expr]:
    """A positive sum as an int32, and the count of low bits that were dropped to make it fit."""
    if total.dtype == np.int32:
        return total, scalar.literal(0, np.int32)
    dropped = scalar.maximum(33 - scalar.leading_zeros(total), 0)
    return (total >> dropped).cast(np.int32), dropped.cast(np.int32)


def _logarithm(total: Expr) -> Expr:
    narrow, dropped = _narrowed(total)
    log_2 = fixed_point.fixed(math.log(2), narrow, _EXPONENT_BITS)
    return fixed_point.log_from_one(narrow, _SUM_BITS, _EXPONENT_BITS) + dropped * log_2


def _softmax_8_bit(x: Tensor, beta: float, output: Tensor) -> Value:
    """As in LiteRT, the probabilities span the output's type, whatever its declared scale."""
    limits = np.iinfo(output.dtype.name)

    def share(total: Expr) -> tuple[Expr, Expr]:
        narrow, dropped = _narrowed(total)
        fraction, shift = fixed_point.reciprocal(narrow, _SUM_BITS)
        shift = shift + dropped + (31 - limits.bits)
        return select(shift > 31, 0, fraction), scalar.minimum(shift, 31)

    def formula(power: Expr, fraction: Expr, shift: Expr) -> Expr:
        product = scalar.rescale(power, fraction, 0)  # It is not negative, so ties round upward.
        return saturate((((product >> (shift - 1)) + 1) >> 1) + limits.min, output.dtype)

    powers = _fixed_powers(_gaps(x), _exponent_multiplier(x, beta))
    sums = _fixed_sums(powers)
    fractions, shifts = trace.elementwise(lambda s: share(s)[0], sums), trace.elementwise(lambda s: share(s)[1], sums)
    return trace.elementwise(formula, powers, fractions, shifts)


def _softmax_16_bit(x: Tensor, beta: float) -> Value:
    """Interpolates in tables of exp on [-10, 0] and of 1 / (1 + x) on [0, 1]."""
    span = 65535
    exponentials = fixed_point.lut_populate(scalar.exp, 10 / span, 32767, 2 / span, 0, np.float64)
    reciprocals = fixed_point.lut_populate(lambda v: 1 / (1 + v), 1 / span, -32768, 2 / span, 0, np.float64)
    multiplier = Multiplier.of(min(float(x.scale * np.float32(beta)) / (10 / span), span))
    # A larger gap falls off the table too, and could wrap.
    largest_gap = 2**17 >> int(multiplier.left)

    def power(gap: Expr) -> Expr:
        exponent = multiplier.apply(-scalar.minimum(gap.cast(np.int32), largest_gap))
        return fixed_point.lut_lookup(exponentials, scalar.maximum(exponent + 32767, -32768))

    def fraction(total: Expr) -> Expr:
        narrow, _ = _narrowed(total)
        one_to_two = (((narrow << ((scalar.leading_zeros(narrow) - 1) & 31)) >> 13) + 1) >> 1
        return fixed_point.lut_lookup(reciprocals, scalar.minimum(one_to_two - 3 * 2**15, 32767)).cast(np.int32)

    def shift(total: Expr) -> Expr:
        return scalar.clamp(8 * total.dtype.itemsize - 1 - scalar.leading_zeros(total).cast(np.int32), 1, 31)

    def formula(power: Expr, fraction: Expr, shift: Expr) -> Expr:
        return saturate((power.cast(np.int32) * fraction + (1 << (shift - 1))) >> shift, np.int16, low=0)

    powers = trace.elementwise(power, _gaps(x))
    sums = _row_sums(trace.cast(powers, np.int32 if x.shape[-1] <= 2**16 else np.int64))
    return trace.elementwise(formula, powers, trace.elementwise(fraction, sums), trace.elementwise(shift, sums))
