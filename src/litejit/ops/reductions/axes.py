"""Sums, means, products and extremes over whole axes."""

import math
from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.primitives import Combiner
from litejit.graph.scalar import BOOL, Expr
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.fixed_point import rounding_shift_right
from litejit.ops.core.quantization import Multiplier, centered, multiply, round_away, saturate, store
from litejit.ops.reductions.rows import fold_rows

_NUMBERS = "float32", "float64", "int32", "int64", "int8", "uint8", "int16", "uint16", "uint32"
_TYPES = ", ".join(_NUMBERS)


@operator("SUM", types=_TYPES)
def sum_(op: Context, x: Tensor, axis: Tensor, *, keep_dims: bool = False) -> Value:
    axes = _axes(x, axis)
    if _is_quantized(x):
        return _scaled_sum(x, axes, keep_dims, Multiplier.of(np.float64(x.scale) / op.output.scale), op.output)
    return _combine("add", x, axes, keep_dims)


@operator("MEAN", types=_TYPES)
def mean(op: Context, x: Tensor, axis: Tensor, *, keep_dims: bool = False) -> Value:
    require_dtype(x, *_NUMBERS)
    axes = _axes(x, axis)
    count = _count(x, axes)
    if _is_quantized(x):
        multiplier = _divided(Multiplier.of(np.float64(x.scale) / op.output.scale), max(count, 1))
        return _scaled_sum(x, axes, keep_dims, multiplier, op.output)
    sums = trace.reduce("add", x if x.dtype.kind == "f" else trace.cast(x, np.int64), axes, keep_dims)
    return trace.elementwise(lambda total: (total / count).cast(x.dtype), sums)


@operator("REDUCE_PROD", types=_TYPES)
def reduce_prod(op: Context, x: Tensor, axis: Tensor, *, keep_dims: bool = False) -> Value:
    axes = _axes(x, axis)
    if not _is_quantized(x):
        return _combine("mul", x, axes, keep_dims)
    shape = [1 if a in axes else n for a, n in enumerate(x.shape) if keep_dims or a not in axes]
    reduced_first = trace.transpose(x, sorted(range(x.rank), key=lambda a: a not in axes))
    return _scaled_product(trace.reshape(reduced_first, (_count(x, axes), *shape)), x, op.output)


@operator("REDUCE_MAX", types=f"{_TYPES}, bool")
def reduce_max(op: Context, x: Tensor, axis: Tensor, *, keep_dims: bool = False) -> Value:
    _require_same_quantization(x, op.output)
    return _combine("max", x, _axes(x, axis), keep_dims)


@operator("REDUCE_MIN", types=f"{_TYPES}, bool")
def reduce_min(op: Context, x: Tensor, axis: Tensor, *, keep_dims: bool = False) -> Value:
    _require_same_quantization(x, op.output)
    return _combine("min", x, _axes(x, axis), keep_dims)


@operator("REDUCE_ANY", types="bool")
def reduce_any(op: Context, x: Tensor, axis: Tensor, *, keep_dims: bool = False) -> Value:
    require_dtype(x, BOOL)
    return trace.reduce("max", x, _axes(x, axis), keep_dims)


@operator("REDUCE_ALL", types="bool")
def reduce_all(op: Context, x: Tensor, axis: Tensor, *, keep_dims: bool = False) -> Value:
    require_dtype(x, BOOL)
    return trace.reduce("min", x, _axes(x, axis), keep_dims)


def combiner_for(combiner: Combiner, x: Value) -> Combiner:
    """The sum of bools is whether any is true, and their product whether all are."""
    logical: dict[Combiner, Combiner] = {"add": "max", "mul": "min"}
    return logical.get(combiner, combiner) if x.dtype == BOOL else combiner


def _combine(combiner: Combiner, x: Tensor, axes: Sequence[int], keep_dims: bool) -> Value:
    require_dtype(x, *_NUMBERS, BOOL)
    return trace.reduce(combiner_for(combiner, x), x, axes, keep_dims)


def _axes(x: Tensor, axis: Tensor) -> list[int]:
    """Axes may repeat, and those of a scalar are ignored."""
    require_dtype(axis, np.int32, np.int64)
    return sorted({trace.axis_of(a, x.rank) for a in trace.option(axis).ravel().tolist()}) if x.rank else []


def _count(x: Tensor, axes: Sequence[int]) -> int:
    return math.prod(x.shape[axis] for axis in axes)


def _is_quantized(x: Tensor) -> bool:
    return x.dtype in (np.int8, np.uint8, np.int16) and x.quantization is not None


def _require_same_quantization(x: Tensor, output: Tensor) -> None:
    given, wanted = ((float(tensor.scale), tensor.zero_point) for tensor in (x, output))
    require(given == wanted or not _is_quantized(x), f"the scale and zero point must stay {given}, not be {wanted}")


def _divided(multiplier: Multiplier, count: int) -> Multiplier:
    """The multiplier of a mean, truncated as LiteRT truncates it."""
    exponent = int(multiplier.left - multiplier.right)
    shift = min(count.bit_length() - 1, 31 + exponent)
    fields = (int(multiplier.significand) << shift) // count, max(exponent - shift, 0), max(shift - exponent, 0)
    return Multiplier(*(np.asarray(field, np.int32) for field in fields))


def _scaled_sum(x: Tensor, axes: Sequence[int], keep_dims: bool, multiplier: Multiplier, output: Tensor) -> Value:
    count, limits = _count(x, axes), np.iinfo(x.dtype.name)
    largest = count * max(limits.max, limits.max - x.zero_point, x.zero_point - limits.min)
    is_narrow = largest << int(multiplier.left) < 2**31 - 2**16

    def formula(total: Expr) -> Expr:
        steps = total - count * x.zero_point
        return store(multiplier.apply(steps) if is_narrow else _multiply_wide(steps, multiplier), output)

    sums = trace.reduce("add", trace.cast(x, np.int32 if is_narrow else np.int64), axes, keep_dims)
    return trace.elementwise(formula, sums)


def _multiply_wide(x: Expr, multiplier: Multiplier) -> Expr:
    """Scales an int64 with the roundings of an int32."""
    significand, left, right = map(int, multiplier)
    shifted = scalar.clamp(x, -(2 ** (61 - left)), 2 ** (61 - left)) << left
    product = (shifted >> 31) * significand + (((shifted & (2**31 - 1)) * significand + 2**30) >> 31)
    return rounding_shift_right(product, right)


def _scaled_product(factors: Value, x: Tensor, output: Tensor) -> Value:
    """The product along the first axis. Each factor brings an equal share of the scaling, so the order matters."""
    require(x.scale > 0 and output.scale > 0, f"the scales {x.scale} and {output.scale} must be positive")
    if not factors.shape[0]:
        steps = trace.cast(round_away(1 / output.scale), np.int32)
        return trace.broadcast_to(trace.elementwise(lambda one: store(one, output), steps), factors.shape[1:])
    multiplier = Multiplier.of(float(x.scale) / float(output.scale) ** (1 / factors.shape[0]))

    def extend(product: Value, factor: Value) -> Value:
        return trace.elementwise(scaled, product, factor, *multiplier)

    def scaled(product: Expr, factor: Expr, *parts: Expr) -> Expr:
        return saturate(multiply(product.cast(np.int64) * centered(factor, x).cast(np.int64), *parts), np.int32)

    first = trace.reshape(trace.slice_axis(factors, 0, 0, 1), factors.shape[1:])
    start = trace.elementwise(lambda factor: centered(factor, x), first)
    products = trace.cast(fold_rows(extend, start, trace.slice_axis(factors, 0, 1, None)), np.int64)
    return trace.elementwise(lambda product, *parts: store(multiply(product, *parts), output), products, *multiplier)
