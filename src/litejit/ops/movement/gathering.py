"""Operators that read at indices, or find them."""

import math
from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph.layout import Layout
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import clamp
from litejit.ops.core import Context, Tensor, operator
from litejit.ops.movement.indices import pair_window_axes, row_numbers, stablehlo_starts, total


@operator("GATHER")
def gather(op: Context, x: Tensor, indices: Tensor, *, axis: int = 0, batch_dims: int = 0) -> Value:
    shared = batch_dims + indices.rank if batch_dims < 0 else batch_dims
    require(shared <= indices.rank, f"indices of rank {indices.rank} do not have {shared} batch dimensions")
    return trace.take(x, indices, axis, shared)


@operator("GATHER_ND")
def gather_nd(op: Context, x: Tensor, indices: Tensor) -> Value:
    rows, row_shape = row_numbers(indices, x.shape)
    width = math.prod(row_shape)
    offsets = trace.elementwise(lambda row: row * width, trace.expand_dims(rows, -1))
    taken = trace.gather(x, Layout((*rows.shape, width), (0,) * rows.rank + (1,)), offsets)
    return trace.reshape(taken, rows.shape + row_shape)


@operator("STABLEHLO_GATHER")
def stablehlo_gather(
    op: Context,
    x: Tensor,
    indices: Tensor,
    *,
    offset_dims: Sequence[int] = (),
    collapsed_slice_dims: Sequence[int] = (),
    start_index_map: Sequence[int] = (),
    index_vector_dim: int = 0,
    slice_sizes: Sequence[int] = (),
) -> Value:
    """Each start is clamped so that its slice fits."""
    starts, batch = stablehlo_starts(indices, index_vector_dim, start_index_map, x.rank, offset_dims)
    result_axes = pair_window_axes(offset_dims, collapsed_slice_dims, x.rank)
    misfit = f"slices of shape {list(slice_sizes)} do not fit in {list(x.shape)}"
    require(len(slice_sizes) == x.rank, misfit)
    whole, shape, strides = Layout.dense(x.shape), list(batch), [0] * len(batch)
    for axis, size in enumerate(slice_sizes):
        require(0 <= size <= x.shape[axis] and (axis in result_axes or size == 1), misfit)
        if axis in result_axes:
            shape[result_axes[axis]], strides[result_axes[axis]] = size, whole.strides[axis]

    def offset(axis: int) -> Value:
        last = x.shape[axis] - slice_sizes[axis]
        return trace.elementwise(lambda i: clamp(i, 0, last).cast(np.int32) * whole.strides[axis], starts[axis])

    return trace.gather(x, Layout(tuple(shape), tuple(strides)), total([offset(axis) for axis in starts], batch))


@operator("WHERE", types="any but string", runs="python")
def where(op: Context, condition: Tensor) -> Value:
    require(condition.rank > 0, "the condition must not be a scalar")
    return trace.constant(np.argwhere(trace.known(condition)), np.int64)
