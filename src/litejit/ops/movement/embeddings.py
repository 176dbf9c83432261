"""Operators that look rows up in a table of embeddings."""

import math

import numpy as np

from litejit import trace
from litejit.format import ABSENT, Quantization
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, select, sqrt
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import known_shape
from litejit.ops.movement.indices import row_numbers
from litejit.ops.movement.scattering import combine_rows


@operator("EMBEDDING_LOOKUP", types="any; int8, uint8, int4 or int2 to float32 or float16")
def embedding_lookup(op: Context, ids: Tensor, table: Tensor) -> Value:
    rows, dtype = _rows(table, ids), op.output.dtype
    if table.dtype == dtype:
        return rows
    require_dtype(table, np.int8, np.uint8)
    require_dtype(op.output, np.float32, np.float16)
    if table.quantization is None:
        raise ValueError("the table has no scale")
    scales, zero_points = _parameters(op, table.quantization)
    width = math.prod(table.shape[1:])
    block_size = table.quantization.block_size or width
    count = width // block_size if width else 1
    require(count * block_size == width, f"rows of {width} cannot be divided into blocks of {block_size}")

    def for_each_block(parameter: Value) -> Value:
        if parameter.size == 1:
            return trace.reshape(parameter, ())
        return trace.take(trace.reshape(parameter, (table.shape[0], count, 1)), ids, 0)

    # Old converters declared symmetric int8 weights as uint8.
    stored = table.dtype if zero_points else np.int8

    def dequantize(element: Expr, scale: Expr, *zero_point: Expr) -> Expr:
        steps = element.bitcast(stored).cast(np.float32)
        steps = steps - zero_point[0].cast(np.float32) if zero_point else steps
        return (steps * scale.cast(np.float32)).cast(dtype)

    parameters = [scales, zero_points] if zero_points else [scales]
    blocks = trace.reshape(rows, (ids.size, count, block_size))
    return trace.reshape(trace.elementwise(dequantize, blocks, *map(for_each_block, parameters)), rows.shape)


@operator("EMBEDDING_LOOKUP_SPARSE", types="float32", runs="mixed")
def embedding_lookup_sparse(
    op: Context,
    ids: Tensor,
    indices: Tensor,
    dense_shape: Tensor,
    weights: Tensor,
    table: Tensor,
    *,
    combiner: str = "SUM",
) -> Value:
    """Combines the weighted rows whose indices differ only in their last entry."""
    require_dtype(table, np.float32)
    require_dtype(weights, np.float32)
    require(combiner in ("SUM", "MEAN", "SQRTN"), f"the combiner {combiner} does not exist")
    rows, groups = _rows(table, ids), known_shape(dense_shape)[:-1]
    fits = weights.shape == ids.shape and indices.shape == (ids.size, len(groups) + 1)
    require(fits, f"weights {list(weights.shape)} and indices {list(indices.shape)} do not fit {ids.size} ids")
    numbers, _ = row_numbers(trace.slice_axis(indices, 1, 0, -1), groups)
    column = trace.reshape(weights, ids.shape + (1,) * (table.rank - 1))

    def summed(terms: Value) -> Value:
        return combine_rows("add", trace.broadcast_to(np.float32(0), groups + terms.shape[1:]), numbers, terms)

    sums = summed(trace.elementwise(lambda x, weight: x * weight, rows, column))
    if combiner == "SUM":
        return sums
    mean = combiner == "MEAN"
    totals = summed(trace.elementwise(lambda weight: weight if mean else weight * weight, column))
    counts = summed(trace.broadcast_to(np.float32(1), column.shape))
    divisors = trace.elementwise(lambda total, n: select(n > 0, total if mean else sqrt(total), 1), totals, counts)
    return trace.elementwise(lambda x, divisor: x / divisor, sums, divisors)


def _rows(table: Value, ids: Value) -> Value:
    require(ids.rank == 1, f"the ids must be a vector, not of shape {list(ids.shape)}")
    require(table.rank >= 2, f"the table must have rank 2 or more, not shape {list(table.shape)}")
    return trace.take(table, ids, 0)


def _parameters(op: Context, quantization: Quantization) -> tuple[Value, Value | None]:
    """The scales, and the zero points if there are any: one for the table, for each row, or for each block."""
    if quantization.block_size:
        require(quantization.scales_tensor != ABSENT, "the table has no scale")
        has_zero_points = quantization.zero_points_tensor != ABSENT
        zero_points = op.tensor(quantization.zero_points_tensor) if has_zero_points else None
        return op.tensor(quantization.scales_tensor), zero_points
    by_row = quantization.scales.size == 1 or quantization.axis == 0
    require(by_row, f"the table must be quantised along axis 0, not {quantization.axis}")
    offsets = quantization.zero_points
    return trace.constant(quantization.scales), trace.constant(offsets, np.float32) if offsets.any() else None
