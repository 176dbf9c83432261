"""Operators that write at indices."""

import math
from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.layout import Layout
from litejit.graph.nodes import Value, require
from litejit.graph.primitives import Combiner
from litejit.graph.scalar import Expr
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import known_shape, single, zero_of
from litejit.ops.movement.indices import pair_window_axes, row_numbers, stablehlo_starts

_COMPUTATIONS: dict[str, Combiner] = {
    "STABLEHLO_ADD": "add",
    "STABLEHLO_MULTIPLY": "mul",
    "STABLEHLO_MINIMUM": "min",
    "STABLEHLO_MAXIMUM": "max",
    "ADD": "add",
    "MUL": "mul",
    "MINIMUM": "min",
    "MAXIMUM": "max",
}


@operator("SCATTER_ND", types="any but string", runs="mixed")
def scatter_nd(op: Context, indices: Tensor, updates: Tensor, shape: Tensor) -> Value:
    """Updates at one index are added."""
    extents = known_shape(shape)
    rows, row_shape = row_numbers(indices, extents)
    needed = rows.shape + row_shape
    require(updates.shape == needed, f"the updates must have shape {list(needed)}, not {list(updates.shape)}")
    return combine_rows("add", trace.broadcast_to(zero_of(updates), extents), rows, updates)


@operator("SPARSE_TO_DENSE", runs="mixed")
def sparse_to_dense(op: Context, indices: Tensor, shape: Tensor, values: Tensor, default: Tensor) -> Value:
    extents = known_shape(shape)
    vectors = trace.reshape(indices, (indices.size, 1)) if indices.rank < 2 else indices
    fits = vectors.shape[1:] == (len(extents),)
    require(fits, f"indices of shape {list(indices.shape)} do not fit a result of {list(extents)}")
    positions, _ = row_numbers(vectors, extents)
    fits = values.shape in ((), positions.shape)
    require(fits, f"values of shape {list(values.shape)} do not fit {positions.size} indices")
    background = trace.broadcast_to(single(default, "the default value"), extents)
    return _replace(background, positions, trace.broadcast_to(values, positions.shape))


@operator("STABLEHLO_SCATTER", runs="mixed")
def stablehlo_scatter(
    op: Context,
    x: Tensor,
    indices: Tensor,
    updates: Tensor,
    *,
    update_window_dims: Sequence[int] = (),
    inserted_window_dims: Sequence[int] = (),
    scatter_dims_to_operand_dims: Sequence[int] = (),
    index_vector_dim: int = 0,
    update_computation_subgraph_index: int,
) -> Value:
    """Updates that fall outside x are dropped: they go to a spare element after its end."""
    combiner = _combiner_of(op, update_computation_subgraph_index)
    starts, batch = stablehlo_starts(
        indices, index_vector_dim, scatter_dims_to_operand_dims, x.rank, update_window_dims
    )
    update_axes = pair_window_axes(update_window_dims, inserted_window_dims, x.rank)
    fits = batch == tuple(1 if axis in update_window_dims else n for axis, n in enumerate(updates.shape))
    require(fits, f"updates of shape {list(updates.shape)} do not fit indices of {list(indices.shape)}")
    trace.reserve([sum(updates.shape)])
    steps = np.indices(updates.shape, np.int64, sparse=True)

    def advanced(position: Value, axis: int) -> Value:
        def formula(outer: Expr, start: Expr, step: Expr) -> Expr:
            inside = (outer >= 0) & (start >= -step) & (start < x.shape[axis] - step)
            return scalar.select(inside, outer * x.shape[axis] + (start + step).cast(np.int32), -1)

        step = steps[update_axes[axis]] if axis in update_axes else np.int64(0)
        return trace.elementwise(formula, position, starts.get(axis, np.int64(0)), step)

    positions = trace.broadcast_to(np.int32(0), updates.shape)
    for axis in range(x.rank):
        positions = advanced(positions, axis)
    positions = trace.elementwise(lambda position: scalar.select(position < 0, x.size, position), positions)
    flat = trace.pad(trace.reshape(x, [x.size]), [(0, 1)], zero_of(x))
    result = combine_rows(combiner, flat, positions, updates) if combiner else _replace(flat, positions, updates)
    return trace.reshape(trace.slice_axis(result, 0, 0, x.size), x.shape)


def combine_rows(combiner: Combiner, x: Value, rows: Value, updates: Value) -> Value:
    """x with each update combined, in order, into its row. The int32 row numbers must have been checked.

    The updates have the shape of `rows` followed by that of a row.
    """
    require_dtype(updates, x.dtype)
    require(not x.dtype.hasobject, "strings cannot be combined")
    if updates.size == 0 or x.size == 0:
        return x
    width = math.prod(updates.shape[rows.rank :])
    layout = Layout((rows.size, width), (0, 1))
    offsets = trace.elementwise(lambda row: row * width, trace.reshape(rows, (rows.size, 1)))
    return trace.scatter(x, layout, offsets, trace.reshape(updates, layout.shape), combiner)


def _replace(x: Value, positions: Value, updates: Value) -> Value:
    """x with an update at each row-major position."""
    return trace.scatter(x, Layout(positions.shape, (0,) * positions.rank), positions, updates)


def _combiner_of(op: Context, subgraph: int) -> Combiner | None:
    """None for a computation without operators, which takes the update."""
    require(0 <= subgraph < len(op.model.subgraphs), f"subgraph {subgraph} does not exist")
    nodes = op.model.subgraphs[subgraph].operators
    names = [node.name for node in nodes]
    is_plain = all(node.options.get("fused_activation_function", "NONE") == "NONE" for node in nodes)
    require(is_plain, "the computation must have no activation")
    fits = len(names) <= 1 and set(names) <= _COMPUTATIONS.keys()
    require(fits, f"the computation must be empty or one of {', '.join(_COMPUTATIONS)}, not {names}")
    return _COMPUTATIONS[names[0]] if names else None
