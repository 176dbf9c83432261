"""Mathematical functions of one input."""

from collections.abc import Callable
from functools import partial

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array, Expr, select
from litejit.ops.arithmetic.elements import (
    FLOATS,
    NUMBERS,
    compute,
    is_quantized,
    reach,
    real_function,
    real_value,
    require_kind,
    require_scales,
    scale_ratio,
    scaled,
    store_whole,
    stored_range,
    through_table,
)
from litejit.ops.core import Context, Tensor, operator
from litejit.ops.core.fixed_point import inverse_sqrt_multiplier
from litejit.ops.core.quantization import centered, store


@operator("ABS", types="floats, integers, quantised")
def absolute(op: Context, x: Tensor) -> Value:
    if not is_quantized(x):
        return compute(abs, FLOATS + "i", x)
    output = op.output
    require_scales(x, output)
    ratio = scale_ratio(output, x)
    return trace.elementwise(lambda v: store(scaled(abs(centered(v, x)), ratio, reach(x)), output), x)


@operator("NEG", types="floats, integers")
def negative(op: Context, x: Tensor) -> Value:
    return compute(lambda v: -v, NUMBERS, x)


@operator("SIGN", types="floats, integers")
def sign(op: Context, x: Tensor) -> Value:
    def formula(v: Expr) -> Expr:
        return select(v > 0, 1, select(v < 0, -1, abs(v)))

    return compute(formula, FLOATS + "i", x)


@operator("SQUARE", types="floats, integers")
def square(op: Context, x: Tensor) -> Value:
    require(not is_quantized(x), "a quantised input is not supported")
    return compute(lambda v: v * v, NUMBERS, x)


_OF_FLOATS = {
    "CEIL": scalar.ceil,
    "FLOOR": scalar.floor,
    "ROUND": scalar.round_even,
    "SIN": scalar.sin,
    "COS": scalar.cos,
}


def _of_floats(function: Callable[[Expr], Expr], op: Context, x: Tensor) -> Value:
    return compute(function, FLOATS, x)


for _name, _function in _OF_FLOATS.items():
    operator(_name, types="floats")(partial(_of_floats, _function))


@operator("EXP", types="floats, quantised")
def exp(op: Context, x: Tensor) -> Value:
    return real_function(scalar.exp, x, op.output)


@operator("LOG", types="floats, quantised")
def log(op: Context, x: Tensor) -> Value:
    """A quantised value that is not positive gives the lowest output."""
    if not is_quantized(x):
        return compute(scalar.log, FLOATS, x)
    output = op.output
    lowest = np.float32(stored_range(output)[0] - output.zero_point) * output.scale
    return through_table(lambda v: select(v <= 0, lowest, scalar.log(v)), x, output)


def _check_not_negative(x: Tensor, output: Tensor) -> None:
    require_scales(x, output)
    trace.check(lambda v: centered(v, x) >= 0, x, "the stored value {} is negative, so it has no square root")


@operator("SQRT", types="floats, quantised")
def sqrt(op: Context, x: Tensor) -> Value:
    """As in LiteRT, a quantised root is rounded down."""
    if not is_quantized(x):
        return compute(scalar.sqrt, FLOATS, x)
    output = op.output
    _check_not_negative(x, output)
    return trace.elementwise(
        lambda v: store_whole(scalar.sqrt(real_value(v, x)) / output.scale, output.zero_point, output), x
    )


@operator("RSQRT", types="floats, quantised")
def rsqrt(op: Context, x: Tensor) -> Value:
    """A quantised zero gives the highest output."""
    if not is_quantized(x):
        return compute(scalar.rsqrt, FLOATS, x)
    output, fraction_bits = op.output, 20
    _check_not_negative(x, output)
    highest = stored_range(output)[1]
    if x.dtype == np.int16:
        return through_table(lambda v: select(v <= 0, highest * output.scale, 1 / scalar.sqrt(v)), x, output)
    multiplier = 1 / float(np.sqrt(x.scale) * output.scale) / 2**fraction_bits

    def formula(v: Expr) -> Expr:
        significand, shift = inverse_sqrt_multiplier(centered(v, x))
        root = scalar.rescale(1 << (fraction_bits - shift), significand, 0)
        return select(centered(v, x) > 0, store(scaled(root, multiplier, 2**fraction_bits), output), highest)

    return trace.elementwise(formula, x)


def _of_complex(function: Callable[[Array], Array], x: Tensor) -> Value:
    require_kind("c", x)
    return trace.host(lambda array: [function(array)], [x], [(x.shape, f"f{x.dtype.itemsize // 2}")])[0]


def _half_of(x: Tensor, shift: int) -> Value:
    """The float32 that lies so many bits up in a complex64."""
    return trace.elementwise(lambda z: (z.bitcast(np.uint64) >> shift).cast(np.uint32).bitcast(np.float32), x)


@operator("REAL", types="complex", runs="mixed")
def real(op: Context, x: Tensor) -> Value:
    return _half_of(x, 0) if x.dtype == np.complex64 else _of_complex(lambda array: array.real.copy(), x)


@operator("IMAG", types="complex", runs="mixed")
def imag(op: Context, x: Tensor) -> Value:
    return _half_of(x, 32) if x.dtype == np.complex64 else _of_complex(lambda array: array.imag.copy(), x)


@operator("COMPLEX_ABS", types="complex", runs="mixed")
def complex_abs(op: Context, x: Tensor) -> Value:
    def formula(*parts: Expr) -> Expr:
        """The squares cannot overflow a float64. As in C, an infinite part outweighs a NaN."""
        a, b = (abs(part).cast(np.float64) for part in parts)
        return select((a > 1e99) | (b > 1e99), np.inf, scalar.sqrt(a * a + b * b)).cast(np.float32)

    if x.dtype != np.complex64:
        return _of_complex(np.abs, x)
    return trace.elementwise(formula, _half_of(x, 0), _half_of(x, 32))
