"""The product of rows with a matrix of weights."""

import math
from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.arithmetic.conversion import dequantize_values
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.quantization import ACTIVATION_RANGES, activate_real, requantize
from litejit.ops.layers.blockwise import blockwise_linear, four_bit_linear, is_blockwise, real_operands
from litejit.ops.layers.dynamic_range import channel_scales, linear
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
    quant_spec: bytes = b"",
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
        workspace = trace.broadcast_to(np.uint8(0), op.outputs[1].shape)
        return trace.reshape(_shuffled(op.outputs[0], x, rows, weights, bias, activation), shape), workspace
    if x.dtype.kind != "f":
        require(not quant_spec, "a quant_spec needs a float input")
        product = _integer_blocks if is_blockwise(weights) else _integer
        return trace.reshape(product(op, x, rows, weights, bias, activation), shape)
    require_dtype(x, np.float32, *[np.float16] * is_blockwise(weights))
    rows, start = trace.cast(rows, np.float32), _real_bias(x, bias, weights)
    if quant_spec or is_blockwise(weights):
        blocks = four_bit_linear(rows, weights, quant_spec) if quant_spec else blockwise_linear(op, rows, weights)
        sums = trace.elementwise(lambda total, offset: total + offset, blocks, start)
    else:
        sums = linear(rows, weights, start, asymmetric_quantize_inputs)
    return trace.reshape(trace.elementwise(lambda total: activate_real(total, activation).cast(x.dtype), sums), shape)


def _real_bias(x: Tensor, bias: Tensor | None, weights: Tensor) -> Value:
    return float_bias(trace.cast(bias, np.float32) if bias and bias.dtype == x.dtype else bias, weights)


def _integer_blocks(
    op: Context, x: Tensor, rows: Value, weights: Tensor, bias: Tensor | None, activation: str
) -> Value:
    real, kernel = real_operands(op, x, weights)
    start = trace.cast(float_bias(bias and dequantize_values(op, bias), weights), np.float64)
    sums = trace.contract(trace.reshape(real, rows.shape), kernel, start)
    return round_once(sums, np.asarray(1 / float(op.output.scale)), op.output, activation)


def _integer(op: Context, x: Tensor, rows: Value, weights: Tensor, bias: Tensor | None, activation: str) -> Value:
    """LiteRT scales in double precision, except in its kernels for sparse and for 16-bit weights."""
    output = op.output
    require_dtype(output, *([np.uint8, np.int16] if x.dtype == np.uint8 else [x.dtype]))
    scales = channel_scales(weights)
    rounding: Rounding = round_once
    if weights.dtype == np.int16:
        rounding = requantize
    elif weights.info.sparsity is not None and x.dtype == np.int8:
        rounding = round_twice
    real = multipliers(x, scales, output)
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
    real = multipliers(x, channel_scales(weights), output)
    layer = integer_layer(rows, 128, kernel, 128, bias, lambda sums: round_twice(sums, real, output, activation))
    return layer.contract(rows, kernel)
