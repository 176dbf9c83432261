"""Reads and writes at positions that are data."""

from collections.abc import Sequence

import numpy as np

from litejit.graph.layout import Layout
from litejit.graph.nodes import Value, require
from litejit.graph.primitives import Combiner, Gather, Scatter
from litejit.graph.scalar import clamp
from litejit.trace.arithmetic import check, elementwise
from litejit.trace.movement import axis_of, reshape, view
from litejit.trace.recorder import Operand, as_value, constant, emit


def checked_offsets(indices: Operand, extent: int, stride: int) -> Value:
    """indices * stride as int32, after a check that each index lies in range(extent)."""
    require(indices.dtype.kind in "iu", f"indices must be integers, not {indices.dtype}")
    last = min(extent - 1, int(np.iinfo(indices.dtype.name).max))
    message = f"index {{}} is out of range for an axis of length {extent}"
    check(lambda i: (i >= 0) & (i <= last) if extent else i < i, as_value(indices), message)
    return elementwise(lambda i: i.cast(np.int32) * stride, indices)


def gather(x: Value, layout: Layout, offsets: Value) -> Value:
    """A view whose positions are moved by int32 offsets, which the caller has checked or clamped."""
    if offsets.constant is not None and offsets.size == 1:
        return view(x, layout._replace(offset=layout.offset + offsets.constant.item()))
    return emit(Gather(layout), x, offsets)[0]


def scatter(x: Value, layout: Layout, offsets: Value, updates: Value, combiner: Combiner | None = None) -> Value:
    """x with the updates where `gather` would read. A combiner joins each, in order, to what is there."""
    return emit(Scatter(layout, combiner), x, offsets, updates)[0] if layout.size else x.plain


def take(x: Value, indices: Operand, axis: int, batch_dims: int = 0) -> Value:
    """As numpy.take, with checked indices. The first `batch_dims` axes are shared by x and the indices."""
    axis, whole = axis_of(axis, x.rank), Layout.dense(x.shape)
    batch, picks = indices.shape[:batch_dims], indices.shape[batch_dims:]
    fits = 0 <= batch_dims <= axis and batch == x.shape[:batch_dims]
    require(fits, f"shapes {list(x.shape)} and {list(indices.shape)} do not share {batch_dims} batch dimensions")
    offsets = checked_offsets(indices, x.shape[axis], whole.strides[axis])
    offsets = reshape(offsets, batch + (1,) * (axis - batch_dims) + picks + (1,) * (x.rank - axis - 1))
    shape = x.shape[:axis] + picks + x.shape[axis + 1 :]
    strides = whole.strides[:axis] + (0,) * len(picks) + whole.strides[axis + 1 :]
    return gather(x, Layout(shape, strides), offsets)


def dynamic_slice(x: Value, starts: Sequence[Value | int], sizes: Sequence[int]) -> Value:
    """The block at a scalar start for each axis. The starts are clamped so that the block fits."""
    return gather(x, *_block(x, starts, sizes))


def dynamic_update(x: Value, starts: Sequence[Value | int], block: Value) -> Value:
    """x with the block where `dynamic_slice` would read it."""
    return scatter(x, *_block(x, starts, block.shape), block)


def _block(x: Value, starts: Sequence[Value | int], sizes: Sequence[int]) -> tuple[Layout, Value]:
    fits = len(starts) == len(sizes) == x.rank and all(0 <= size <= n for size, n in zip(sizes, x.shape, strict=True))
    require(fits, f"a block of shape {list(sizes)} at {len(starts)} indices does not fit in {list(x.shape)}")
    strides, offset = Layout.dense(x.shape).strides, constant(0, np.int32)
    for start, size, extent, stride in zip(starts, sizes, x.shape, strides, strict=True):
        if size < extent and all(sizes):
            offset = _advanced(offset, start if isinstance(start, Value) else constant(start), extent - size, stride)
    return Layout(tuple(map(int, sizes)), strides), offset


def _advanced(offset: Value, start: Value, last: int, stride: int) -> Value:
    index = reshape(start, ())
    return elementwise(lambda o, i: o + clamp(i.cast(np.int64), 0, last).cast(np.int32) * stride, offset, index)
