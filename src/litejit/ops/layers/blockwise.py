"""Matrix products in which each block of a row, of the weights or of the input, has its own scale."""

import math

import numpy as np

from litejit import trace
from litejit.format import ABSENT, read_flexbuffer
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr
from litejit.ops.arithmetic.conversion import dequantize_values
from litejit.ops.core import Context, Tensor, require_dtype
from litejit.ops.layers.dynamic_range import channel_scales, quantize_rows

INPUT_BLOCK = 32
_WEIGHT_SHIFTS = {"int2_fp32_int4_e8m0_drq": 0, "cint2_fp32_int4_e8m0_drq": 1}
"""The half steps that each `quant_spec` adds to a weight. With one, the four values are centred on zero."""


def is_blockwise(x: Tensor) -> bool:
    return x.quantization is not None and x.quantization.block_size > 0


def _blocks(matrix: Value, size: int) -> Value:
    """[blocks, rows, size]."""
    rows, depth = matrix.shape
    require(depth % size == 0, f"rows of {depth} cannot be divided into blocks of {size}")
    return trace.transpose(trace.reshape(matrix, (rows, depth // size, size)), (1, 0, 2))


def blockwise_linear(op: Context, x: Value, weights: Tensor) -> Value:
    """`x @ weights.T` for float32 rows, each quantised by its own range, and blockwise weights."""
    rows, blocks = quantize_rows(x, asymmetric=True), weights.quantization
    if blocks is None or blocks.zero_points_tensor != ABSENT or weights.dtype != np.int8:
        return trace.contract(rows.real(), dequantize_values(op, weights), np.float32(0))
    kernel = trace.expand_dims(_blocks(weights, blocks.block_size), 1)
    scales = trace.reshape(trace.cast(op.tensor(blocks.scales_tensor), np.float32), (weights.shape[0], kernel.shape[0]))
    sums = trace.contract(_blocks(rows.steps, blocks.block_size), kernel, np.int32(0))
    return trace.reduce("add", rows.restore(sums, kernel, trace.expand_dims(trace.transpose(scales, (1, 0)), 1)), [0])


def real_operands(op: Context, x: Tensor, weights: Tensor) -> tuple[Value, Value]:
    """The float64 values of an int8 input and of blockwise weights, whose sums share no integer scale."""
    require_dtype(x, np.int8)
    require_dtype(op.output, np.int8)
    require(x.scale > 0 and op.output.scale > 0, f"the scales {x.scale} and {op.output.scale} must be positive")
    real = trace.elementwise(lambda e: (e.cast(np.float64) - x.zero_point) * x.scale, x)
    return real, trace.cast(dequantize_values(op, weights), np.float64)


def four_bit_linear(x: Value, weights: Tensor, quant_spec: bytes) -> Value:
    """`x @ weights.T` for int2 weights. Each block of x is rounded to int4, with a power of two as its scale."""
    spec = read_flexbuffer(quant_spec)
    name, headroom = spec.get("spec"), spec.get("act_dilation")
    require(name in _WEIGHT_SHIFTS, f"quant_spec {name!r} is not known")
    if not isinstance(headroom, int | float) or not 0 <= headroom < math.inf:
        raise ValueError(f"act_dilation must be a finite number that is not negative, not {headroom!r}")
    require(weights.info.type == "INT2", f"quant_spec {name} needs INT2 weights, not {weights.info.type}")
    blocks = _blocks(x, INPUT_BLOCK)
    largest = trace.reduce("max", trace.elementwise(abs, blocks), [2], keep_dims=True)
    scales = trace.elementwise(lambda reach: _power_of_two_above(reach / (7 + headroom)), largest)
    steps = trace.elementwise(lambda e, s: scalar.round_even(scalar.clamp(e / s, -8, 7)).cast(np.int8), blocks, scales)
    halves = trace.elementwise(lambda w: w * 2 + _WEIGHT_SHIFTS[str(name)], weights)
    sums = trace.contract(steps, trace.expand_dims(_blocks(halves, INPUT_BLOCK), 1), np.int32(0))
    total = trace.reduce("add", trace.elementwise(lambda s, scale: s.cast(np.float32) * scale, sums, scales), [0])
    return trace.elementwise(lambda t, scale: t * scale, total, channel_scales(weights) / np.float32(2))


def _power_of_two_above(x: Expr) -> Expr:
    """The least normal float32 power of two that is at least x. Infinity and NaN stay."""
    bits = scalar.maximum(x, np.finfo(np.float32).tiny).bitcast(np.int32)
    return scalar.select(x < np.inf, ((bits + 0x007FFFFF) & 0x7F800000).bitcast(np.float32), x)
