"""Flex operators that move, count or accumulate elements by position."""

import math
from functools import partial

import numpy as np

from litejit import trace
from litejit.format.limits import check_shape
from litejit.graph import scalar
from litejit.graph.layout import Layout
from litejit.graph.nodes import Value, require
from litejit.graph.primitives import Combiner
from litejit.graph.scalar import Expr
from litejit.ops.arithmetic.elements import NUMBERS, compute, require_kind, require_one_shape
from litejit.ops.core import Context, Tensor, require_dtype
from litejit.ops.flex.attributes import flex_operator
from litejit.ops.flex.complex_numbers import in_numpy
from litejit.ops.movement.arguments import known_integer, known_integers, zero_of
from litejit.ops.movement.indices import row_numbers
from litejit.ops.movement.scattering import combine_rows


@flex_operator("Roll", runs="mixed")
def roll(op: Context, x: Tensor, shifts: Tensor, axes: Tensor) -> Value:
    totals, result = [0] * x.rank, x.plain
    for axis, shift in zip(
        known_integers(axes, "the axes"), known_integers(shifts, "the shifts", axes.size), strict=True
    ):
        totals[trace.axis_of(axis, x.rank)] += shift
    for axis, total in enumerate(totals):
        if x.size and (cut := -total % x.shape[axis]):
            result = trace.concatenate(
                [trace.slice_axis(result, axis, *ends) for ends in ((cut, None), (0, cut))], axis
            )
    return result


@flex_operator("MatrixBandPart")
def matrix_band_part(op: Context, x: Tensor, below: Tensor, above: Tensor) -> Value:
    """Keeps so many diagonals to each side of the main one, or all for a negative count."""
    require(x.rank >= 2, f"the input must have at least two axes, not shape {list(x.shape)}")
    lower, upper = (known_integer(count, "a count of diagonals") for count in (below, above))

    def formula(element: Expr, zero: Expr, i: Expr, j: Expr) -> Expr:
        return scalar.select((i - j > lower) & (lower >= 0) | (j - i > upper) & (upper >= 0), zero, element)

    rows, columns = (trace.arange(n, np.int64) for n in x.shape[-2:])
    return trace.elementwise(formula, x, zero_of(x), rows[:, None], columns)


def _scatter(combiner: Combiner | None, op: Context, x: Tensor, indices: Tensor, updates: Tensor) -> Value:
    require_kind(NUMBERS if combiner else NUMBERS + "bcO", x, updates)
    rows, row_shape = row_numbers(indices, x.shape)
    layout = Layout(rows.shape + row_shape, (0,) * rows.rank + Layout.dense(row_shape).strides)
    require(updates.shape == layout.shape, f"updates of shape {list(updates.shape)} are not {list(layout.shape)}")
    offsets = trace.elementwise(lambda row: row * math.prod(row_shape), rows)
    terms = compute(Expr.__neg__, NUMBERS, updates) if op.operator.name.endswith("Sub") else updates
    return trace.scatter(x, layout, trace.reshape(offsets, rows.shape + (1,) * len(row_shape)), terms, combiner)


flex_operator("TensorScatterUpdate")(partial(_scatter, None))
flex_operator("TensorScatterSub", types="floats, integers")(partial(_scatter, "add"))
flex_operator("TensorScatterMax", types="floats, integers")(partial(_scatter, "max"))
flex_operator("TensorScatterMin", types="floats, integers")(partial(_scatter, "min"))


@flex_operator("Bincount", "DenseBincount", types="float32, float64, int32, int64", runs="mixed")
def bincount(op: Context, x: Tensor, size: Tensor, weights: Tensor, *, binary_output: bool = False) -> Value:
    """DenseBincount counts each row of a matrix apart. Values from `size` up go to a spare bin, which is dropped."""
    require_dtype(x, np.int32, np.int64)
    require_dtype(weights, np.float32, np.float64, np.int32, np.int64)
    count, batch = known_integer(size, "the size"), x.shape[:-1] if op.operator.name == "FlexDenseBincount" else ()
    require(count >= 0, f"the size must not be negative, as {count} is")
    require(len(batch) <= 1, f"the input must have at most two axes, not shape {list(x.shape)}")
    trace.check(lambda value: value >= 0, x, "the negative value {} has no bin")
    terms = weights if weights.size and not binary_output else trace.broadcast_to(weights.dtype.type(1), x.shape)
    require_one_shape(x, terms)

    def position(value: Expr, row: Expr) -> Expr:
        return row * (count + 1) + scalar.minimum(value, count).cast(np.int32)

    check_shape((*batch, count + 1))
    zeros = trace.broadcast_to(weights.dtype.type(0), (*batch, count + 1))
    positions = trace.elementwise(position, x, trace.arange(batch[0], np.int32)[:, None] if batch else np.int32(0))
    return trace.slice_axis(combine_rows("max" if binary_output else "add", zeros, positions, terms), -1, 0, count)


@flex_operator("Cumprod", types="floats, integers, complex", runs="python")
def cumprod(op: Context, x: Tensor, axis: Tensor, *, exclusive: bool = False, reverse: bool = False) -> Value:
    require_kind(NUMBERS + "c", x)
    along, step = trace.axis_of(known_integer(axis, "the axis"), x.rank), -1 if reverse else 1
    factors = trace.slice_axis(x, along, None, None, step)
    if exclusive:
        factors = trace.slice_axis(trace.pad(factors, [(a == along, 0) for a in range(x.rank)], 1), along, 0, -1)
    products = in_numpy(partial(np.cumprod, axis=along, dtype=x.dtype), x.dtype, factors)
    return trace.slice_axis(products, along, None, None, step)
