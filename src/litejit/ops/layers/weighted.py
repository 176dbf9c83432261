"""What layers with weights share: for each kind of number, how their sums start and how they end."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array, Expr
from litejit.ops.core import Tensor, require_dtype
from litejit.ops.core.quantization import Multiplier, activate, requantize, store
from litejit.ops.layers.dynamic_range import channel_scales, quantize_rows, signed_weights
from litejit.ops.layers.padding import Margins

Rounding: TypeAlias = Callable[[Value, Array, Tensor, str], Value]
"""Turns integer sums into the output, given the real multipliers, the output and the activation."""

TYPES = "float32, int8, uint8, 16x8, dynamic-range, int4 weights"


class Layer(NamedTuple):
    """The operands of a sum of products, with the output's channels first in the weights."""

    x: Value
    weights: Value
    start: trace.Operand
    x_zero: int
    weight_zero: int
    finish: Callable[[Value, Value], Value]
    """The output for the sums, given the part of the weights that they were made with."""

    def contract(self, x: Value, weights: Value, depth: int = 1) -> Value:
        """The output for a view of `self.x` and a view of `self.weights`."""
        return self.finish(trace.contract(x, weights, self.start, depth, self.x_zero, self.weight_zero), weights)


def float_layer(x: Value, weights: Value, bias: Value | None, activation: str, margins: Margins = ()) -> Layer:
    for operand in x, weights:
        require_dtype(operand, np.float32)

    def finish(sums: Value, _: Value) -> Value:
        return trace.elementwise(lambda total: activate(total, activation), sums)

    return Layer(trace.pad(x, margins) if margins else x, weights, float_bias(bias, weights), 0, 0, finish)


def dynamic_range_layer(
    x: Value, weights: Value, scales: Array, bias: Value | None, activation: str, margins: Margins, asymmetric: bool
) -> Layer:
    """Each item of the batch is quantised as a whole."""
    rows, offsets = quantize_rows(x, asymmetric, x.rank - 1, margins), float_bias(bias, weights)

    def finish(sums: Value, used: Value) -> Value:
        real = rows.restore(sums, used, scales, used.rank - 1)
        return trace.elementwise(lambda total, offset: activate(total + offset, activation), real, offsets)

    return Layer(rows.steps, signed_weights(weights), np.int32(0), 0, 0, finish)


def integer_layer(
    x: Value,
    x_zero: int,
    weights: Value,
    weight_zero: int,
    bias: Value | None,
    scale: Callable[[Value], Value],
    margins: Margins = (),
) -> Layer:
    require_dtype(x, np.int8, np.uint8, np.int16)
    require_dtype(weights, *((np.int8, np.int16) if x.dtype == np.int16 else (x.dtype,)))
    start = _bias_vector(bias, weights, np.int32)
    require_dtype(start, np.int32, np.int64)
    dtype = np.promote_types(start.dtype, sum_type(x, x_zero, weights, weight_zero, math.prod(weights.shape[1:])))
    padded = trace.pad(x, margins, x_zero) if margins else x
    return Layer(padded, weights, trace.cast(start, dtype), x_zero, weight_zero, lambda sums, _: scale(sums))


def sum_type(x: Value, x_zero: int, weights: Value, weight_zero: int, depth: int) -> type[np.signedinteger]:
    """int64 for 16-bit inputs, and for so many products of bytes that they could overflow int32."""
    largest = depth
    for operand, zero in (x, x_zero), (weights, weight_zero):
        limits = np.iinfo(operand.dtype.name)
        require(limits.min <= zero <= limits.max, f"zero point {zero} is not a value of {operand.dtype}")
        largest *= max(limits.max - zero, zero - limits.min)
    return np.int64 if x.dtype == np.int16 or largest >= 2**31 else np.int32


def _fits_int32(weights: Value, bias: Value | None) -> bool:
    """Whether the constants show that no sum for 16-bit inputs needs more."""
    offsets = _bias_vector(bias, weights, np.int32).constant
    if weights.constant is None or offsets is None:
        return False
    totals = np.abs(weights.constant, dtype=np.int64).sum(tuple(range(1, weights.rank)))
    return bool((totals * 2**15 + np.abs(offsets, dtype=np.int64) < 2**31).all())


def float_bias(bias: Value | None, weights: Value) -> Value:
    vector = _bias_vector(bias, weights, np.float32)
    require_dtype(vector, np.float32)
    return vector


def _bias_vector(bias: Value | None, weights: Value, dtype: type[np.generic]) -> Value:
    channels = weights.shape[0]
    if bias is None:
        return trace.constant(np.zeros(channels, dtype))
    require(bias.size == channels, f"a bias of shape {list(bias.shape)} does not fit {channels} output channels")
    return trace.reshape(bias, (channels,))


def multipliers(x: Tensor, scales: Array, output: Tensor) -> Array:
    """The output's steps in one step of a sum. LiteRT's wheel forms the product of the scales in double precision."""
    require(x.scale > 0 and output.scale > 0, f"the scales {x.scale} and {output.scale} must be positive")
    return np.asarray(scales.astype(np.float64) * np.float64(x.scale) / np.float64(output.scale))


def round_once(sums: Value, real: Array, output: Tensor, activation: str) -> Value:
    """Scales in double precision."""
    require(np.isfinite(real).all(), "a quantisation scale is not finite")

    def formula(total: Expr, scale: Expr) -> Expr:
        steps = scalar.round_away(total.cast(np.float64) * scale)
        # A saturated int32 would wrap when the zero point is added.
        return store(
            (scalar.clamp(steps, -(2**30), 2**30) if may_saturate else steps).cast(np.int32), output, activation
        )

    may_saturate = np.abs(real).max(initial=0) >= 1
    return trace.elementwise(formula, sums, real)


def round_twice(sums: Value, real: Array, output: Tensor, activation: str) -> Value:
    """Rounds as LiteRT rounds int32 sums, even if these are int64."""
    if sums.dtype == np.int32:
        return requantize(sums, real, output, activation)

    def formula(total: Expr, significand: Expr, left: Expr, right: Expr) -> Expr:
        total = total << left
        high = (total >> 31) * significand + (((total & (2**31 - 1)) * significand + 2**30) >> 31)
        magnitude = (abs(high) + ((1 << right) >> 1)) >> right
        return store(scalar.select(high < 0, -magnitude, magnitude), output, activation)

    return trace.elementwise(formula, sums, *(part.astype(np.int64) for part in Multiplier.of(real)))


def convolution_layer(
    output: Tensor,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    activation: str,
    margins: Margins,
    *,
    asymmetric: bool,
    bias_type: str = "INT64",
    channel_axis: int = 0,
    view: Callable[[Value], Value] = lambda x: x,
) -> Layer:
    """The layer for any types. `view` is applied to x before it is padded."""
    kernel = trace.transpose(weights, [channel_axis, *(a for a in range(weights.rank) if a != channel_axis)])
    if weights.dtype.kind == "f":
        return float_layer(view(x), kernel, bias, activation, margins)
    scales = channel_scales(weights, channel_axis)
    if x.dtype == np.float32:
        return dynamic_range_layer(view(x), kernel, scales, bias, activation, margins, asymmetric)
    require_dtype(output, x.dtype)
    unsigned = x.dtype == np.uint8
    real = multipliers(x, scales, output)
    short_significand = x.dtype == np.int16 and (bias.info.type if bias else bias_type) != "INT32"
    rounding: Rounding = requantize if short_significand else round_twice
    narrow = x.dtype == np.int16 and not short_significand and not x.zero_point and _fits_int32(kernel, bias)

    def scale(sums: Value) -> Value:
        return rounding(trace.cast(sums, np.int32) if narrow else sums, real, output, activation)

    return integer_layer(view(x), x.zero_point, kernel, weights.zero_point if unsigned else 0, bias, scale, margins)
