"""Operators that make a tensor from a few values."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from operator import add

import numpy as np

from litejit import trace
from litejit.format.limits import MAX_ELEMENTS
from litejit.graph.layout import Layout
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array, equal, select
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import known_integer, known_shape, require_integers, single, zero_of

_ROW = 1024
"""A longer range is computed in rows, so that the indices that it reads stay in the cache."""


@operator("RANGE", types="float32, float64, int32, int64", runs="mixed")
def range_(op: Context, start: Tensor, limit: Tensor, delta: Tensor) -> Value:
    require_dtype(start, np.float32, np.float64, np.int32, np.int64)
    for x in (start, limit, delta):
        require_dtype(x, start.dtype)
        require(x.rank == 0, f"start, limit and delta must be scalars, not of shape {list(x.shape)}")
    (length,) = trace.host(_range_length, [start, limit, delta], [((), np.int64)])
    count = int(trace.option(length))
    trace.reserve([count])
    if start.dtype.kind == "f":
        return trace.host(partial(_repeated_sums, count), [start, delta], [((count,), start.dtype)])[0]

    def terms(*indices: Array) -> Value:
        return trace.elementwise(lambda first, step, *parts: first + step * reduce(add, parts), start, delta, *indices)

    if count <= _ROW:
        return terms(np.arange(count, dtype=start.dtype))
    whole, columns = count - count % _ROW, np.arange(_ROW, dtype=start.dtype)
    rows = trace.reshape(terms(np.arange(0, whole, _ROW, dtype=start.dtype)[:, None], columns), [whole])
    return trace.concatenate([rows, terms(columns[: count - whole] + whole)], 0)


def _range_length(*bounds: Array) -> Sequence[int]:
    first, stop, step = (x[()] for x in bounds)
    if not ((step > 0 and first <= stop) or (step < 0 and first >= stop)):
        raise ValueError(f"a delta of {step} does not lead from {first} to {stop}")
    count = (stop - first) / step if first.dtype.kind == "f" else -((int(first) - int(stop)) // int(step))
    require(count <= MAX_ELEMENTS, f"a range of {count} elements is too long")
    return [math.ceil(count)]


def _repeated_sums(count: int, first: Array, step: Array) -> Sequence[Array]:
    """LiteRT adds the delta repeatedly, which decides how floats round."""
    terms = np.full(count, step)
    terms[:1] = first
    return [np.cumsum(terms, dtype=first.dtype)]


@operator("FILL", runs="mixed")
def fill(op: Context, shape: Tensor, value: Tensor) -> Value:
    return trace.broadcast_to(single(value, "the value"), known_shape(shape))


@operator("ZEROS_LIKE")
def zeros_like(op: Context, x: Tensor) -> Value:
    return trace.broadcast_to(zero_of(x), x.shape)


@operator("ONE_HOT", types="any but string", runs="mixed")
def one_hot(op: Context, indices: Tensor, depth: Tensor, on: Tensor, off: Tensor, *, axis: int = 0) -> Value:
    require_integers(indices, "the indices")
    axis, count = trace.axis_of(axis, indices.rank + 1), known_integer(depth, "the depth")
    require(count >= 0, f"the depth {count} must not be negative")
    require_dtype(off, on.dtype)
    wide = np.promote_types(indices.dtype, np.int32)
    classes = trace.arange(count, wide).reshape((count,) + (1,) * (indices.rank - axis))
    chosen = trace.elementwise(equal, trace.expand_dims(trace.cast(indices, wide), axis), classes)
    return trace.elementwise(select, chosen, single(on, "the on value"), single(off, "the off value"))


@operator("MATRIX_DIAG", types="any but string")
def matrix_diag(op: Context, diagonal: Tensor) -> Value:
    require(diagonal.rank >= 1, "the diagonal must not be a scalar")
    return _with_diagonal(trace.broadcast_to(zero_of(diagonal), diagonal.shape + diagonal.shape[-1:]), diagonal)


@operator("MATRIX_SET_DIAG", types="any but string")
def matrix_set_diag(op: Context, matrices: Tensor, diagonal: Tensor) -> Value:
    fits = matrices.rank >= 2 and diagonal.shape == (*matrices.shape[:-2], min(matrices.shape[-2:]))
    require(fits, f"a diagonal of shape {list(diagonal.shape)} does not fit matrices of {list(matrices.shape)}")
    return _with_diagonal(matrices, diagonal)


@operator("DENSIFY")
def densify(op: Context, x: Tensor) -> Value:
    """Sparse constants are made dense as they are read."""
    return x


def _with_diagonal(matrices: Value, diagonal: Value) -> Value:
    columns = matrices.shape[-1]
    strides = (*Layout.dense(matrices.shape).strides[:-2], columns + 1)
    return trace.scatter(matrices, Layout(diagonal.shape, strides), trace.constant(0, np.int32), diagonal)
