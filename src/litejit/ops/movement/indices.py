"""Turns vectors of indices into positions in a tensor."""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.format.limits import MAX_RANK, check_count
from litejit.graph.layout import Layout, Shape
from litejit.graph.nodes import Value, require
from litejit.ops.movement.arguments import require_integers


def components(vectors: Value, axis: int = -1) -> list[Value]:
    """Each entry of the index vectors that lie along the axis."""
    require_integers(vectors, "the indices")
    axis = trace.axis_of(axis, vectors.rank)
    check_count("entries in an index", vectors.shape[axis], MAX_RANK)
    shape = vectors.shape[:axis] + vectors.shape[axis + 1 :]
    return [trace.reshape(trace.slice_axis(vectors, axis, i, i + 1), shape) for i in range(vectors.shape[axis])]


def total(offsets: Sequence[trace.Operand], shape: Shape) -> Value:
    """The sum of any number of int32 offsets, broadcast to the shape."""
    return trace.broadcast_to(trace.elementwise(lambda zero, *terms: sum(terms, zero), np.int32(0), *offsets), shape)


def row_numbers(vectors: Value, shape: Shape) -> tuple[Value, Shape]:
    """Checks index vectors into the leading axes of a shape, and gives each as one row-major number.

    The second result is the shape of a row: the axes that the vectors leave out.
    """
    entries = components(vectors)
    require(len(entries) <= len(shape), f"indices with {len(entries)} entries do not fit shape {list(shape)}")
    leading = Layout.dense(shape[: len(entries)])
    offsets = list(map(trace.checked_offsets, entries, leading.shape, leading.strides))
    return total(offsets, vectors.shape[:-1]), shape[len(entries) :]


def stablehlo_starts(
    indices: Value, vector_axis: int, operand_axes: Sequence[int], rank: int, window_axes: Sequence[int]
) -> tuple[dict[int, Value], Shape]:
    """The int64 start of each window along the operand's axes, and the shape of the batch of windows.

    That shape, which the starts share, has a 1 at each of `window_axes`.
    """
    require(0 <= vector_axis <= indices.rank, f"axis {vector_axis} does not exist in indices of rank {indices.rank}")
    vectors = trace.expand_dims(indices, -1) if vector_axis == indices.rank else indices
    entries = components(vectors, vector_axis)
    other_axes(operand_axes, rank)
    require(len(entries) == len(operand_axes), f"indices of {len(entries)} entries do not fit axes {operand_axes}")
    whole_rank = vectors.rank - 1 + len(window_axes)
    batch = vectors.shape[:vector_axis] + vectors.shape[vector_axis + 1 :]
    extents = dict(zip(other_axes(window_axes, whole_rank), batch, strict=True))
    shape = tuple(extents.get(axis, 1) for axis in range(whole_rank))
    starts = (trace.reshape(trace.cast(entry, np.int64), shape) for entry in entries)
    return dict(zip(operand_axes, starts, strict=True)), shape


def pair_window_axes(window_axes: Sequence[int], dropped: Sequence[int], rank: int) -> dict[int, int]:
    """Maps each axis of the operand that is not dropped to its axis among the windows' elements."""
    kept = other_axes(dropped, rank)
    fits = len(kept) == len(window_axes) and sorted(window_axes) == list(window_axes)
    require(fits, f"window axes {list(window_axes)} do not fit the operand's axes {kept}")
    return dict(zip(kept, window_axes, strict=True))


def other_axes(axes: Sequence[int], rank: int) -> list[int]:
    others = [axis for axis in range(rank) if axis not in axes]
    require(len(others) + len(axes) == rank, f"{list(axes)} are not distinct axes at rank {rank}")
    return others
