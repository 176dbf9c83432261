"""The product of rows with a matrix of weights."""

import math
from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.format import ABSENT
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.quantization import ACTIVATION_RANGES, activate, requantize
from litejit.ops.layers.dynamic_range import blockwise_linear, channel_scales, linear
from litejit.ops.layers.padding import require_rank
from litejit.ops.layers.weighted import Rounding, float_bias, integer_layer, multipliers, round_once, round_twice


@operator("FULLY_CONNECTED", types="float32, int8, uint8, 16x8, int16, dynamic-range, int4, int2, blockwise, sparse")
def fully_connected(
    op: Context,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    fused_activation_function: str = "NONE",
    weights_format: str = "DEFAULT",
    keep_num_dims: bool = False,
    asymmetric_quantize_inputs: bool = False,
) -> Value | Sequence[Value]:
    """The weights are [units, depth]. The input is read as rows of that depth, whatever its shape."""
    require_rank(weights, 2, "weights")
    (units, depth), activation = weights.shape, fused_activation_function
    count = x.size // depth if depth else math.prod(x.shape[:-1])
    fits = count * depth == x.size and (not keep_num_dims or x.shape[-1:] == (depth,))
    require(fits, f"an input of shape {list(x.shape)} does not fit weights of shape {list(weights.shape)}")
    rows, shape = trace.reshape(x, (count, depth)), (*x.shape[:-1], units) if keep_num_dims else (count, units)
    require(x.dtype.kind == "f" or activation in ACTIVATION_RANGES, f"activation {activation} needs a float input")
    if weights_format != "DEFAULT":
        require(len(op.outputs) == 2, f"with shuffled weights it needs two outputs, not {len(op.outputs)}")
        workspace = trace.constant(np.zeros(op.outputs[1].shape, np.uint8))
        return trace.reshape(_shuffled(op.outputs[0], x, rows, weights, bias, activation), shape), workspace
    if x.dtype.kind != "f":
        return trace.reshape(_integer(op.output, x, rows, weights, bias, activation), shape)
    sums = _real(op, rows, weights, float_bias(bias, weights), asymmetric_quantize_inputs)
    return trace.reshape(trace.elementwise(lambda total: _activate_real(total, activation), sums), shape)


def _real(op: Context, rows: Value, weights: Tensor, bias: Value, asymmetric: bool) -> Value:
    quantization = weights.quantization
    if quantization is None or not quantization.block_size:
        return linear(rows, weights, bias, asymmetric)
    require_dtype(rows, np.float32)
    if quantization.zero_points_tensor != ABSENT:
        zero_points = trace.cast(op.tensor(quantization.zero_points_tensor), np.float32)
        trace.check(lambda zero: scalar.equal(zero, 0), zero_points, "a block's zero point must be 0, not {}")
    product = blockwise_linear(rows, weights, op.tensor(quantization.scales_tensor), quantization.block_size)
    return trace.elementwise(lambda total, offset: total + offset, product, bias)


def _activate_real(x: Expr, activation: str) -> Expr:
    if activation == "SIGN_BIT":
        return (x.bitcast(np.int32) < 0).cast(np.float32)
    return scalar.tanh(x) if activation == "TANH" else activate(x, activation)


def _integer(output: Tensor, x: Tensor, rows: Value, weights: Tensor, bias: Tensor | None, activation: str) -> Value:
    """LiteRT scales in double precision, except in its kernels for sparse and for 16-bit weights."""
    require_dtype(output, *([np.uint8, np.int16] if x.dtype == np.uint8 else [x.dtype]))
    scales = channel_scales(weights)
    rounding: Rounding = round_once
    if weights.dtype == np.int16:
        rounding = requantize
    elif weights.info.sparsity is not None and x.dtype == np.int8:
        rounding = round_twice
    real = multipliers(x, scales, output, np.float64 if rounding is round_once or scales.ndim else np.float32)
    layer = integer_layer(
        rows, x.zero_point, weights, weights.zero_point, bias, lambda sums: rounding(sums, real, output, activation)
    )
    return layer.contract(rows, weights)


def _shuffled(output: Tensor, x: Tensor, rows: Value, weights: Tensor, bias: Tensor | None, activation: str) -> Value:
    """The weights are signed bytes in tiles of 4 units by 16 inputs, and the input's zero point is 128."""
    for operand, dtype in (x, np.uint8), (weights, np.uint8), (output, np.int16):
        require_dtype(operand, dtype)
    units, depth = weights.shape
    require(units % 4 == 0 and depth % 16 == 0, f"weights of shape {list(weights.shape)} are not in tiles of 4 by 16")
    tiles = trace.transpose(trace.reshape(weights, (units // 4, depth // 16, 4, 16)), (0, 2, 1, 3))
    kernel = trace.elementwise(lambda w: w ^ 0x80, trace.reshape(tiles, weights.shape))
    real = multipliers(x, channel_scales(weights), output, np.float32)
    layer = integer_layer(rows, 128, kernel, 128, bias, lambda sums: round_twice(sums, real, output, activation))
    return layer.contract(rows, kernel)
