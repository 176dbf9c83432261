"""Products of stacks of matrices."""

import numpy as np

from litejit import trace
from litejit.graph.layout import broadcast_shapes
from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.quantization import requantize
from litejit.ops.layers.blockwise import is_blockwise, real_operands
from litejit.ops.layers.dynamic_range import channel_scales, quantize_rows
from litejit.ops.layers.weighted import multipliers, round_once, round_twice, sum_type


def _swapped(x: Value) -> Value:
    return trace.transpose(x, (*range(x.rank - 2), -1, -2))


def matrix_product(rows: Value, columns: Value, start: np.generic, row_zero: int = 0, column_zero: int = 0) -> Value:
    """The products of [..., m, depth] and [..., n, depth], whose leading axes are broadcast together."""
    batch = broadcast_shapes(rows.shape[:-2], columns.shape[:-2])
    stacked = trace.broadcast_to(rows, (*batch, *rows.shape[-2:]))
    return trace.contract(stacked, trace.expand_dims(columns, -3), start, 1, row_zero, column_zero)


@operator(
    "BATCH_MATMUL",
    types="float32, float64, complex64, int32, int64, int8, int8 to int32, int16, 16x8, dynamic-range, blockwise",
)
def batch_matmul(
    op: Context,
    a: Tensor,
    b: Tensor,
    *,
    adj_x: bool = False,
    adj_y: bool = False,
    asymmetric_quantize_inputs: bool = False,
) -> Value:
    """`a @ b`, after `adj_x` has transposed the matrices of a and `adj_y` those of b."""
    mismatch = f"shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied as matrices"
    require(min(a.rank, b.rank) >= 2, mismatch)
    left, right = real_operands(op, a, b) if is_blockwise(b) else (a, b)
    rows, columns = _swapped(left) if adj_x else left, right if adj_y else _swapped(right)
    require(rows.shape[-1] == columns.shape[-1], mismatch)
    if is_blockwise(b):
        sums = matrix_product(rows, columns, np.float64(0))
        return round_once(sums, np.asarray(1 / float(op.output.scale)), op.output, "NONE")
    if a.dtype in (np.float64, np.complex64, np.int32, np.int64):  # These come from Flex operators.
        require_dtype(b, a.dtype)
        return matrix_product(rows, columns, a.dtype.type(0))
    require_dtype(a, np.float32, np.int8, np.int16)
    require_dtype(b, *{a.dtype, np.dtype(np.int8)})
    if b.dtype == np.float32:
        return matrix_product(rows, columns, np.float32(0))
    if a.dtype == np.float32:
        quantized = quantize_rows(rows, asymmetric_quantize_inputs)
        sums = matrix_product(quantized.steps, columns, np.int32(0))
        return quantized.restore(sums, trace.expand_dims(columns, -3), channel_scales(b, -2 if adj_y else -1))
    if a.dtype == np.int8 and op.output.dtype == np.int32:
        return matrix_product(rows, columns, np.int32(0))
    require_dtype(op.output, a.dtype)
    start = sum_type(a, a.zero_point, b, b.zero_point, rows.shape[-1])(0)
    sums = matrix_product(rows, columns, start, a.zero_point, b.zero_point)
    real = multipliers(a, channel_scales(b, -2 if adj_y else -1), op.output)
    return (requantize if a.dtype == np.int16 else round_twice)(sums, real, op.output, "NONE")
