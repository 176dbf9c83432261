"""Functions of two inputs, broadcast together, that take no account of quantisation."""

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value
from litejit.graph.scalar import Expr, select
from litejit.ops.arithmetic.binary import check_divisor
from litejit.ops.arithmetic.elements import FLOATS, INTEGERS, NUMBERS, compute
from litejit.ops.core import Context, Tensor, operator

_LARGEST_UNROLLED_EXPONENT = 16


@operator("MAXIMUM", types="floats, integers, quantised")
def maximum(op: Context, a: Tensor, b: Tensor) -> Value:
    return compute(scalar.maximum, NUMBERS, a, b)


@operator("MINIMUM", types="floats, integers, quantised")
def minimum(op: Context, a: Tensor, b: Tensor) -> Value:
    return compute(scalar.minimum, NUMBERS, a, b)


@operator("ATAN2", types="floats")
def atan2(op: Context, y: Tensor, x: Tensor) -> Value:
    return compute(scalar.atan2, FLOATS, y, x)


@operator("POW", types="floats, integers")
def power(op: Context, base: Tensor, exponent: Tensor) -> Value:
    fixed = exponent.constant.item() if exponent.constant is not None and exponent.size == 1 else 0
    if fixed in range(1, _LARGEST_UNROLLED_EXPONENT + 1):
        return compute(lambda x, _: _repeated_product(x, int(fixed)), NUMBERS, base, exponent)
    if exponent.dtype.kind not in INTEGERS:
        return compute(scalar.power, FLOATS, base, exponent)
    trace.check(lambda n: n >= 0, exponent, "an integer cannot be raised to the negative power {}")
    return compute(_integer_power, INTEGERS, base, exponent)


def _repeated_product(x: Expr, count: int) -> Expr:
    return x if count == 1 else _repeated_product(x, count // 2) * _repeated_product(x, count - count // 2)


def _integer_power(x: Expr, exponent: Expr) -> Expr:
    result = scalar.literal(1, x.dtype)
    for bit in range(8 * x.dtype.itemsize):
        result, x = select(scalar.equal((exponent >> bit) & 1, 0), result, result * x), x * x
    return result


def _was_rounded_up(remainder: Expr, divisor: Expr) -> Expr:
    """Whether the division toward zero that left this remainder gave more than the floor."""
    return scalar.not_equal(remainder, 0) & ((remainder < 0) ^ (divisor < 0))


@operator("FLOOR_DIV", types="floats, integers")
def floor_div(op: Context, a: Tensor, b: Tensor) -> Value:
    def formula(x: Expr, y: Expr) -> Expr:
        if x.dtype.kind in FLOATS:  # A float32 quotient may round up to a whole number.
            return scalar.floor(x.cast("float64") / y.cast("float64"))
        return x / y - _was_rounded_up(x - x / y * y, y).cast(x.dtype)

    check_divisor(b)
    return compute(formula, NUMBERS, a, b)


@operator("FLOOR_MOD", types="floats, integers")
def floor_mod(op: Context, a: Tensor, b: Tensor) -> Value:
    def formula(x: Expr, y: Expr) -> Expr:
        remainder = scalar.remainder(x, y)
        return select(_was_rounded_up(remainder, y), remainder + y, remainder)

    check_divisor(b)
    return compute(formula, NUMBERS, a, b)


@operator("BITWISE_XOR", types="integers")
def bitwise_xor(op: Context, a: Tensor, b: Tensor) -> Value:
    return compute(lambda x, y: x ^ y, INTEGERS, a, b)


@operator("RIGHT_SHIFT", types="integers")
def right_shift(op: Context, a: Tensor, b: Tensor) -> Value:
    return compute(lambda x, amount: x >> scalar.clamp(amount, 0, 8 * x.dtype.itemsize - 1), INTEGERS, a, b)
