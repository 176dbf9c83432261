"""Divides each element by a norm of its neighbours along the last axis."""

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, select
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.fixed_point import inverse_sqrt_multiplier
from litejit.ops.core.quantization import centered, store
from litejit.ops.reductions.softmax import require_output_quantization


@operator("L2_NORMALIZATION", types="float32, int8, uint8")
def l2_normalization(op: Context, x: Tensor, *, fused_activation_function: str = "NONE") -> Value:
    require_dtype(x, np.float32, np.int8, np.uint8)
    require(fused_activation_function == "NONE", f"the activation {fused_activation_function} cannot be fused")
    if x.dtype == np.float32:
        shares = trace.elementwise(lambda total: 1 / scalar.maximum(scalar.sqrt(total), 1e-6), _sum_of_squares(x))
        return trace.elementwise(lambda element, share: element * share, x, shares)
    require(op.output.dtype == x.dtype, f"the output must be {x.dtype}, not {op.output.dtype}")
    require_output_quantization(op.output, 1 / 128, 128 if x.dtype == np.uint8 else 0)
    steps = trace.elementwise(lambda element: centered(element, x), x)
    sums = _sum_of_squares(steps if x.shape[-1:] <= (2**15,) else trace.cast(steps, np.int64))
    significands = trace.elementwise(lambda total: _inverse_norm(total)[0], sums)
    shifts = trace.elementwise(lambda total: _inverse_norm(total)[1], sums)

    def formula(step: Expr, significand: Expr, shift: Expr) -> Expr:
        # LiteRT multiplies a uint8 by 128 first. For an int8 it cancels what it can against the shift.
        cancelled = scalar.minimum(shift, 7) if x.dtype == np.int8 else 0
        return store(scalar.rescale(step << (7 - cancelled), significand, shift - cancelled), op.output)

    return trace.elementwise(formula, steps, significands, shifts)


@operator("LOCAL_RESPONSE_NORMALIZATION", types="float32")
def local_response_normalization(
    op: Context, x: Tensor, *, radius: int = 0, bias: float = 0.0, alpha: float = 0.0, beta: float = 0.0
) -> Value:
    require_dtype(x, np.float32)
    require(radius >= 0, f"the radius must not be negative, as {radius} is")
    channels = x.shape[trace.axis_of(-1, x.rank)]
    if not x.size:
        return x
    reach = min(radius, channels - 1)
    squares = trace.elementwise(lambda element: element * element, trace.reshape(x, (-1, channels, 1)))
    windows = trace.windows(trace.pad(squares, [(0, 0), (reach, reach), (0, 0)]), [2 * reach + 1], [1], [1])
    sums = trace.reshape(trace.reduce("add", windows, [2]), x.shape)
    return trace.elementwise(lambda element, total: element * scalar.power(bias + alpha * total, -beta), x, sums)


def _sum_of_squares(x: Value) -> Value:
    return trace.reduce("add", trace.elementwise(lambda element: element * element, x), [-1], keep_dims=True)


def _inverse_norm(total: Expr) -> tuple[Expr, Expr]:
    """`inverse_sqrt_multiplier`, also of an int64 below 2**47."""
    if total.dtype == np.int32:
        return inverse_sqrt_multiplier(total)
    is_large = total >= 2**31
    significand, shift = inverse_sqrt_multiplier(select(is_large, total >> 16, total).cast(np.int32))
    return significand, shift + 8 * is_large.cast(np.int32)
