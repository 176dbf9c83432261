"""Functions of fixed-point numbers, bit for bit as gemmlowp and LiteRT compute them.

A number is an int16 or int32 expression. With `integer_bits` = m it covers [-2**m, 2**m). Where no
such count is given, m is 0, and 1 stands for the largest value.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from litejit.evaluate import evaluate_formula
from litejit.graph import scalar
from litejit.graph.scalar import Array, Expr, Term, select
from litejit.ops.core.quantization import round_away, saturate

LUT_ENTRIES = 513


def _fraction_bits(x: Expr, integer_bits: int = 0) -> int:
    return 8 * x.dtype.itemsize - 1 - integer_bits


def _largest(x: Expr) -> int:
    return (1 << _fraction_bits(x)) - 1


def fixed(real: float, like: Expr, integer_bits: int = 0) -> Expr:
    """A constant of the type of `like`."""
    raw = round(real * 2 ** _fraction_bits(like, integer_bits))
    return scalar.literal(min(raw, _largest(like)), like.dtype)


def high_multiply(a: Expr, b: Expr) -> Expr:
    """The product, whose integer bits are the sum of the factors'. Two int32s must not both be -2**31."""
    if a.dtype == np.int32:
        return scalar.rescale(a, b, 0)
    return scalar.minimum((a.cast(np.int32) * b.cast(np.int32) + (1 << 14)) >> 15, _largest(a)).cast(a.dtype)


def rounding_shift_right(x: Expr, shift: Term) -> Expr:
    """x / 2**shift, with ties away from zero."""
    mask = (scalar.literal(1, x.dtype) << shift) - 1
    return (x >> shift) + ((x & mask) > (mask >> 1) + (x < 0).cast(x.dtype)).cast(x.dtype)


def saturating_shift_left(x: Expr, shift: Term) -> Expr:
    limit = scalar.literal(_largest(x), x.dtype) >> shift
    return select(x > limit, _largest(x), select(x < -limit, ~_largest(x), x << shift))


def saturating_add(a: Expr, b: Expr) -> Expr:
    wide = f"int{16 * a.dtype.itemsize}"
    return saturate(a.cast(wide) + b.cast(wide), a.dtype)


def rounding_half_sum(a: Expr, b: Expr) -> Expr:
    """(a + b) / 2, with ties away from zero."""
    below = (a & b) + ((a ^ b) >> 1)
    return select(below < 0, below, below + ((a ^ b) & 1))


def convert(x: Expr, integer_bits: int, new_integer_bits: int) -> Expr:
    """The same number with another count of integer bits, rounded or saturated."""
    shift = integer_bits - new_integer_bits
    if shift == 0:
        return x
    return saturating_shift_left(x, shift) if shift > 0 else rounding_shift_right(x, -shift)


def _exp_on_last_quarter(a: Expr) -> Expr:
    """exp on [-1/4, 0), by four terms of its series around -1/8."""
    x = a + fixed(1 / 8, a)
    square = high_multiply(x, x)
    higher = rounding_shift_right(high_multiply(square, square), 2) + high_multiply(square, x)
    series = x + rounding_shift_right(high_multiply(higher, fixed(1 / 3, a)) + square, 1)
    centre = fixed(math.exp(-1 / 8), a)
    change = high_multiply(series, centre)
    return saturating_add(centre, change) if a.dtype == np.int16 else centre + change


def exp_on_negative_values(x: Expr, integer_bits: int) -> Expr:
    """exp(x) for x <= 0."""
    fraction_bits = _fraction_bits(x, integer_bits)
    quarter = 1 << (fraction_bits - 2)
    tail = (x & (quarter - 1)) - quarter
    result = _exp_on_last_quarter(tail << integer_bits)
    for power in range(-2, min(integer_bits, 5)):
        has_power = scalar.not_equal((tail - x) & (1 << (fraction_bits + power)), 0)
        result = select(has_power, high_multiply(result, fixed(math.exp(-(2.0**power)), x)), result)
    if integer_bits > 5:
        result = select(x < fixed(-32, x, integer_bits), 0, result)
    return select(scalar.equal(x, 0), _largest(x), result)


def _two_over_one_plus(x: Expr) -> Expr:
    """2 / (1 + x) with two integer bits, by three steps of Newton's method."""
    half_divisor = rounding_half_sum(x, fixed(1, x))
    quotient = fixed(48 / 17, x, 2) + high_multiply(half_divisor, fixed(-32 / 17, x, 2))
    for _ in range(3):
        error = fixed(1, x, 2) - high_multiply(half_divisor, quotient)
        quotient = quotient + convert(high_multiply(quotient, error), 4, 2)
    return quotient


def one_over_one_plus_x_for_x_in_0_1(x: Expr) -> Expr:
    return convert(_two_over_one_plus(x), 1, 0)


def logistic(x: Expr, integer_bits: int) -> Expr:
    upper = one_over_one_plus_x_for_x_in_0_1(exp_on_negative_values(select(x > 0, -x, x), integer_bits))
    return select(scalar.equal(x, 0), fixed(1 / 2, x), select(x > 0, upper, _largest(x) - upper))


def tanh(x: Expr, integer_bits: int) -> Expr:
    decay = exp_on_negative_values(select(x > 0, -x, x), integer_bits + 1)
    magnitude = convert(_two_over_one_plus(decay) - fixed(1, x, 2), 2, 0)
    return select(scalar.equal(x, 0), 0, select(x > 0, magnitude, -magnitude))


def reciprocal(x: Expr, integer_bits: int) -> tuple[Expr, Expr]:
    """(fraction, shift) with 1 / x = fraction / 2**shift, for a positive int32."""
    zeros = scalar.leading_zeros(x)
    return one_over_one_plus_x_for_x_in_0_1((x << (zeros & 31)) & _largest(x)), integer_bits - zeros


def inverse_sqrt_multiplier(x: Expr) -> tuple[Expr, Expr]:
    """(significand, right shift) of 1 / sqrt(x) for a whole int32, as `scalar.rescale` takes them. Below 2 it is 1."""
    positive = scalar.maximum(x, 1)
    pairs = ((scalar.leading_zeros(positive) - 1) >> 1) - 1
    normalised = select(pairs < 0, positive >> 2, positive << 2 * scalar.maximum(pairs, 0))
    half = rounding_shift_right(normalised >> 1, 1)
    root = fixed(1, x, 3)
    for _ in range(5):
        cube = convert(high_multiply(high_multiply(root, root), root), 9, 3)
        root = convert(high_multiply(root, fixed(1.5, x, 3)) - high_multiply(half, cube), 6, 3)
    significand = high_multiply(root, fixed(math.sqrt(1 / 2), x)) << scalar.maximum(pairs - 11, 0)
    return select(x > 1, significand, _largest(x)), select(x > 1, scalar.maximum(11 - pairs, 0), 0)


def log_from_one(x: Expr, integer_bits: int, result_integer_bits: int) -> Expr:
    """log(x) for an int32 x >= 1: a count of half octaves, plus a rational function of the ratio that remains."""
    working_bits, root_half, step = result_integer_bits + 1, fixed(math.sqrt(1 / 2), x), 2 ** (1 / 4)
    zeros = scalar.leading_zeros(x)
    lower_zeros = scalar.leading_zeros(high_multiply(x, root_half)) - 1
    lower = saturating_shift_left(high_multiply(x << ((zeros - 1) & 31), root_half), 1)
    ratio = scalar.minimum(lower, saturating_shift_left(x, lower_zeros))
    quarter_octaves = scalar.maximum(4 * (integer_bits - zeros) + 1, 4 * (integer_bits - lower_zeros) - 1)
    mean, gap = rounding_half_sum(ratio, fixed(1 / step, x)), 2 * (ratio - fixed(1 / step, x))
    square = high_multiply(gap, gap)
    numerator = high_multiply(gap, ratio) + high_multiply(high_multiply(gap, square), fixed(11 / 240 * step, x))
    factor = fixed(2 / step - step, x) + gap + high_multiply(square, fixed(step / 20, x))
    inverse = one_over_one_plus_x_for_x_in_0_1(high_multiply(mean, factor) + high_multiply(gap, fixed(step / 4, x)))
    coarse = high_multiply(quarter_octaves << (29 - working_bits), fixed(math.log(2), x))
    fine = high_multiply(convert(numerator, 0, working_bits), inverse)
    return convert(coarse + fine, working_bits, result_integer_bits)


def lut_populate(
    function: Callable[[Expr], Expr],
    input_scale: float | np.float32,
    input_zero_point: int,
    output_scale: float | np.float32,
    output_zero_point: int,
    precision: DTypeLike = np.float32,
) -> Array:
    """The table with which `lut_lookup` follows a real formula from int16 to int16, computed in `precision`.

    Each entry is moved by half of the error that interpolation makes at the midpoint after it. As
    in LiteRT, the output's zero point is not added.
    """
    ends = np.array([-32768, 32767])
    first, last = np.array(input_scale, precision) * (ends - input_zero_point).astype(precision)
    lowest, highest = np.array(output_scale, precision) * (ends - output_zero_point).astype(precision)
    step = (last - first) / (LUT_ENTRIES - 1)
    points = first + np.arange(LUT_ENTRIES).astype(precision) * step
    steps_per_unit = 65536 / (highest - lowest)
    formula = function(scalar.argument(0, precision)) * steps_per_unit
    at_points, at_midpoints, at_last = (evaluate_formula(formula, [x]) for x in (points, points[:-1] + step / 2, last))
    samples = round_away(at_points[:-1])
    with np.errstate(invalid="ignore"):
        error = round_away((at_points[1:] + samples) / 2) - round_away(at_midpoints)
        if np.isfinite(steps_per_unit):  # Infinite samples saturate. If the scale itself is too small, entries are 0.
            error = np.where(np.isfinite(error), error, 0)
        entries = np.append(samples - round_away(error / 2), round_away(at_last))
    return evaluate_formula(scalar.argument(0, precision).cast(np.int16), [entries])


def lut_interpolate(x: Expr, base: Expr, following: Expr) -> Expr:
    """The int16 at x between the entry at `lut_index(x)` and the next."""
    slope = (following - base).cast(np.int32)
    return base + ((slope * (x.cast(np.int32) & 127) + 64) >> 7).cast(np.int16)


def lut_index(x: Expr) -> Expr:
    return (x.cast(np.int32) >> 7) + LUT_ENTRIES // 2


def lut_lookup(table: Array, x: Expr) -> Expr:
    """The int16 that a table from `lut_populate` gives for an integer in int16's range."""
    pairs = table[:-1].view(np.uint16).astype(np.int32) | table[1:].astype(np.int32) << 16
    pair = scalar.lookup(pairs, lut_index(x))
    return lut_interpolate(x, pair.cast(np.int16), (pair >> 16).cast(np.int16))
