"""Conversions between real and quantised values."""

import numpy as np

from litejit import trace
from litejit.format import ABSENT, Quantization
from litejit.graph.layout import Shape
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr
from litejit.ops.core import Context, Tensor
from litejit.trace import Operand


def dequantize_values(op: Context, x: Tensor) -> Value:
    """The float32 values that x stands for, with one scale, one for each channel or one for each block."""
    if x.dtype.kind not in "iu":
        return trace.cast(x, np.float32)
    if x.quantization is not None and x.quantization.block_size:
        return _dequantize_blocks(op, x, x.quantization)
    return trace.elementwise(_real, x, *_parameters(x, x.shape))


def _real(stored: Expr, scale: Expr, zero_point: Expr) -> Expr:
    wide = np.promote_types(stored.dtype, np.int32)
    return (stored.cast(wide) - zero_point.cast(wide)).cast(np.float32) * scale.cast(np.float32)


def _parameters(x: Tensor, shape: Shape) -> tuple[Operand, Operand]:
    """The scales and zero points of x, shaped to be broadcast to its values."""
    quantization = x.quantization
    if quantization is None or len(quantization.scales) <= 1:
        return x.scale, np.int64(x.zero_point).astype(np.int32)
    count, axis = len(quantization.scales), quantization.axis
    require(shape[axis : axis + 1] == (count,), f"{count} scales do not fit axis {axis} of shape {list(shape)}")
    along = (count,) + (1,) * (len(shape) - axis - 1)
    return quantization.scales.reshape(along), quantization.zero_points.astype(np.int32).reshape(along)


def _dequantize_blocks(op: Context, x: Tensor, quantization: Quantization) -> Value:
    """Blocks run along the last axis."""
    size = quantization.block_size
    require(x.rank and x.shape[-1] % size == 0, f"shape {list(x.shape)} is not made of blocks of {size}")
    blocks = (*x.shape[:-1], x.shape[-1] // size)
    scales = trace.reshape(op.tensor(quantization.scales_tensor), (*blocks, 1))
    zero_points = trace.constant(0, np.int32)
    if quantization.zero_points_tensor != ABSENT:
        zero_points = trace.reshape(op.tensor(quantization.zero_points_tensor), (*blocks, 1))
    return trace.reshape(trace.elementwise(_real, trace.reshape(x, (*blocks, size)), scales, zero_points), x.shape)
