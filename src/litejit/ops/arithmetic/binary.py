"""Sums, products and quotients of two inputs, broadcast together."""

from collections.abc import Callable
from functools import reduce
from typing import TypeAlias

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, select
from litejit.ops.arithmetic.elements import (
    INTEGERS,
    NUMBERS,
    compute,
    is_quantized,
    power_of_two,
    reach,
    require_kind,
    require_one_shape,
    require_scales,
    scale_ratio,
    scaled,
)
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.fixed_point import high_multiply, reciprocal, rounding_shift_right
from litejit.ops.core.quantization import Multiplier, activate, centered, store

Combine: TypeAlias = Callable[[Expr, Expr], Expr]

_TYPES = "floats, integers, quantised, complex (in NumPy)"


@operator("ADD", types=_TYPES)
def add(
    op: Context, a: Tensor, b: Tensor, *, fused_activation_function: str = "NONE", pot_scale_int16: bool = False
) -> Value:
    return _sum(lambda x, y: x + y, a, b, op.output, fused_activation_function, pot_scale_int16)


@operator("SUB", types=_TYPES)
def sub(
    op: Context, a: Tensor, b: Tensor, *, fused_activation_function: str = "NONE", pot_scale_int16: bool = False
) -> Value:
    return _sum(lambda x, y: x - y, a, b, op.output, fused_activation_function, pot_scale_int16)


@operator("MUL", types=_TYPES)
def mul(op: Context, a: Tensor, b: Tensor, *, fused_activation_function: str = "NONE") -> Value:
    output, activation = op.output, fused_activation_function
    if not is_quantized(output):
        return compute(lambda x, y: activate(x * y, activation), _kinds(activation), a, b)
    _require_quantized(a, b, output)

    def fractions(x: Expr, y: Expr) -> Expr:
        """From int16 to 8 bits, LiteRT takes each type to span [-1, 1), whatever the scales."""
        return store(rounding_shift_right(high_multiply(x, y).cast(np.int32), 8), output, activation)

    def steps(x: Expr, y: Expr) -> Expr:
        product = centered(x, a) * centered(y, b)
        return store(scaled(product, scale_ratio(output, a, b), reach(a) * reach(b)), output, activation)

    return trace.elementwise(fractions if a.dtype == np.int16 and output.dtype.itemsize == 1 else steps, a, b)


@operator("DIV", types=_TYPES)
def div(op: Context, a: Tensor, b: Tensor, *, fused_activation_function: str = "NONE") -> Value:
    output, activation = op.output, fused_activation_function
    if not is_quantized(output):
        check_divisor(b)
        return compute(lambda x, y: activate(x / y, activation), _kinds(activation), a, b)
    _require_quantized(a, b, output)
    trace.check(lambda y: scalar.not_equal(centered(y, b), 0), b, "division by zero, which is stored as {}")
    significand, left, right = map(int, Multiplier.of(float(a.scale) / (float(b.scale) * float(output.scale))))

    def formula(x: Expr, y: Expr) -> Expr:
        divisor = centered(y, b)
        dividend = select(divisor < 0, -centered(x, a), centered(x, a))
        inverse, inverse_shift = reciprocal(abs(divisor), 31)
        headroom = scalar.leading_zeros(dividend ^ (dividend >> 31)) - 1
        shift = inverse_shift + headroom + (right - left)
        steps = scalar.rescale(high_multiply(dividend << headroom, inverse), significand, scalar.clamp(shift, 1, 31))
        return store(select(shift > 31, 0, steps), output, activation)

    return trace.elementwise(formula, a, b)


@operator("SQUARED_DIFFERENCE", types="floats, integers, quantised 8-bit")
def squared_difference(op: Context, a: Tensor, b: Tensor) -> Value:
    output, headroom = op.output, 7
    if not is_quantized(output):
        return compute(lambda x, y: (x - y) * (x - y), NUMBERS, a, b)
    _require_quantized(a, b, output)
    require_dtype(a, np.int8, np.uint8)
    multiplier = _common_scale(a, b) ** 2 / (float(output.scale) * 4**headroom)

    def formula(x: Expr, y: Expr) -> Expr:
        first, second = _on_common_scale(x, y, a, b, headroom)
        return store(scaled((first - second) * (first - second), multiplier, 2**30), output)

    return trace.elementwise(formula, a, b)


@operator("ADD_N", types="floats, integers")
def add_n(op: Context, first: Tensor, *others: Tensor) -> Value:
    require_one_shape(first, *others)
    require(not is_quantized(first), "quantised inputs are not supported")
    return reduce(lambda total, x: compute(lambda a, b: a + b, NUMBERS, total, x), others, first.plain)


def _kinds(activation: str) -> str:
    """Complex numbers cannot be clamped."""
    return NUMBERS + "c" * (activation == "NONE")


def check_divisor(divisor: Value) -> None:
    if divisor.dtype.kind in INTEGERS:
        trace.check(lambda y: scalar.not_equal(y, 0), divisor, "an integer is divided by {}")


def _require_quantized(a: Tensor, b: Tensor, output: Tensor) -> None:
    require_kind(INTEGERS, a, b)
    require_dtype(a, np.int8, np.uint8, np.int16)
    require_scales(a, b, output)
    if a.dtype == np.int16:
        zero_points = a.zero_point, b.zero_point
        require(not any(zero_points), f"int16 inputs must have zero points of 0, not {zero_points}")


def _common_scale(a: Tensor, b: Tensor) -> float:
    return 2 * float(max(a.scale, b.scale))


def _on_common_scale(x: Expr, y: Expr, a: Tensor, b: Tensor, headroom: int) -> list[Expr]:
    """Elements of a and b, in steps of the common scale divided by 2**headroom."""
    return [
        Multiplier.of(float(tensor.scale) / _common_scale(a, b)).apply(centered(element, tensor) << headroom)
        for element, tensor in ((x, a), (y, b))
    ]


def _shifts_to_output(a: Tensor, b: Tensor, output: Tensor) -> tuple[int, int] | None:
    """If all scales are powers of two, one input has the output's and the other a finer one: how to shift each."""
    first, second, result = (power_of_two(x.scale) for x in (a, b, output))
    if first is None or second is None or result != max(first, second):
        return None
    return min(result - first, 31), min(result - second, 31)


def _sum(combine: Combine, a: Tensor, b: Tensor, output: Tensor, activation: str, may_shift: bool) -> Value:
    if not is_quantized(output):
        return compute(lambda x, y: activate(combine(x, y), activation), _kinds(activation), a, b)
    _require_quantized(a, b, output)
    shifts = _shifts_to_output(a, b, output) if may_shift and a.dtype == np.int16 else None
    headroom = 15 if a.dtype == np.int16 else 20
    multiplier = _common_scale(a, b) / (float(output.scale) * 2**headroom)

    def steps(x: Expr, y: Expr) -> Expr:
        if shifts:
            return combine(*map(rounding_shift_right, (centered(x, a), centered(y, b)), shifts))
        return scaled(combine(*_on_common_scale(x, y, a, b, headroom)), multiplier, 2**30)

    return trace.elementwise(lambda x, y: store(steps(x, y), output, activation), a, b)
