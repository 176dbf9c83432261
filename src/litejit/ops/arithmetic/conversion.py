"""Conversions between real and quantised values."""

import numpy as np

from litejit import trace
from litejit.format import ABSENT, Quantization
from litejit.graph import scalar
from litejit.graph.layout import Shape
from litejit.graph.nodes import Value, Variable, require
from litejit.graph.scalar import Array, Expr
from litejit.ops.arithmetic.elements import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    compute,
    reach,
    require_kind,
    require_scales,
    scale_ratio,
    scaled,
    store_whole,
    stored_range,
)
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.context import tensor_key
from litejit.ops.core.quantization import centered, round_away, saturate


@operator("QUANTIZE", types="floats, int8, uint8, int16, int32; also to int4 and uint4")
def quantize(op: Context, x: Tensor) -> Value:
    output = op.output
    require_kind(NUMBERS, x)
    require_dtype(output, np.int8, np.uint8, np.int16, np.int32)
    if x.dtype.kind in INTEGERS:
        return _requantize(x, output)
    scales, zero_points = _parameters(output, x.shape)
    require(output.quantization and np.all(scales >= 0), "the output needs quantisation scales that are not negative")

    def formula(real: Expr, scale: Expr, zero_point: Expr) -> Expr:
        return store_whole(real.cast(np.float32) / scale, zero_point, output, scalar.round_away)

    return trace.elementwise(formula, x, scales, zero_points)


def _requantize(x: Tensor, output: Tensor) -> Value:
    require_dtype(x, np.int8, np.uint8, np.int16, np.int32)
    require_scales(x, output)

    def formula(stored: Expr) -> Expr:
        steps = scaled(centered(stored, x), scale_ratio(output, x), reach(x))
        if x.dtype == np.int32:  # Adding the zero point could wrap.
            steps = steps.cast(np.int64)
        return saturate(steps + output.zero_point, output.dtype, *stored_range(output))

    return trace.elementwise(formula, x)


@operator("DEQUANTIZE", types="int2, int4, uint4, int8, uint8, int16, float8, float16, bfloat16")
def dequantize(op: Context, x: Tensor) -> Value:
    require_kind(NUMBERS, x)
    real = dequantize_values(op, x)
    return _only_at_first(op, real) if op.output.info.is_variable and x.constant is not None else real


def _only_at_first(op: Context, initial: Value) -> Value:
    """LiteRT dequantises a constant once. In a float16 model that starts an LSTM's state, which then carries on."""
    key = f"dequantised {tensor_key(op.subgraph, op.output.index)}"
    is_started = trace.read(key, Variable((), scalar.BOOL, fill=0))
    state = trace.elementwise(scalar.select, is_started, op.tensor(op.output.index), initial)
    trace.write(key, trace.constant(True))
    return state


@operator("FAKE_QUANT", types="floats")
def fake_quant(
    op: Context, x: Tensor, *, min: float = 0, max: float = 0, num_bits: int = 0, narrow_range: bool = False
) -> Value:
    """Rounds to evenly spaced levels from about `min` to `max`, which are moved so that 0 is one of them."""
    require(min < max, f"the range from {min} to {max} is empty")
    require(1 + narrow_range <= num_bits <= 16, f"it cannot quantise to {num_bits} bits")
    first, last = np.float32(narrow_range), np.float32(2**num_bits - 1)
    step = (np.float32(max) - np.float32(min)) / (last - first)
    zero = np.float32(round_away(np.clip(first - np.float32(min) / step, first, last)).item())
    low, high = (first - zero) * step, (last - zero) * step
    return compute(lambda v: scalar.round_away((scalar.clamp(v, low, high) - low) * (1 / step)) * step + low, FLOATS, x)


@operator("NumericVerify", types="int8, uint8, int16, float16")
def numeric_verify(
    op: Context, x: Tensor, reference: Tensor, *, tolerance: float = 0, log_if_failed: bool = False
) -> Value:
    """The error of quantised values. With `log_if_failed`, one of more than `tolerance` steps stops the run."""
    require_dtype(reference, np.float32)
    errors = trace.elementwise(lambda a, b: a - b, dequantize(op, x), trace.reshape(reference, x.shape))
    if log_if_failed and tolerance >= 0.1:
        limit = np.float32(tolerance) * x.scale
        trace.check(lambda error: ~(abs(error) > limit), errors, f"a value is off by {{}}, which is over {limit:g}")
    return errors


def dequantize_values(op: Context, x: Tensor) -> Value:
    """The float32 values that x stands for, with one scale, one for each channel or one for each block."""
    if x.dtype.kind not in INTEGERS:
        return trace.cast(x, np.float32)
    if x.quantization is not None and x.quantization.block_size:
        return _dequantize_blocks(op, x, x.quantization)
    return trace.elementwise(_real, x, *_parameters(x, x.shape))


def _real(stored: Expr, scale: Expr, zero_point: Expr) -> Expr:
    wide = np.promote_types(stored.dtype, np.int32)
    return (stored.cast(wide) - zero_point.cast(wide)).cast(np.float32) * scale.cast(np.float32)


def _parameters(x: Tensor, shape: Shape) -> tuple[Array, Array]:
    """The scales and zero points of x, shaped to be broadcast to its values."""
    quantization = x.quantization
    if quantization is None or len(quantization.scales) <= 1:
        return np.asarray(x.scale), np.asarray(x.zero_point, np.int32)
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
