"""Activation functions that are made of straight lines."""

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.layout import broadcast_shapes
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, select
from litejit.ops.arithmetic.elements import FLOATS, compute, is_quantized, reach, require_scales, scale_ratio, scaled
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.quantization import activate, centered, store

_TYPES = "floats, quantised"


def _unchanged(stored: Expr, x: Tensor, output: Tensor) -> Expr:
    """An element of x in the output's steps."""
    return scaled(centered(stored, x), scale_ratio(output, x), reach(x))


def _clamped(x: Tensor, output: Tensor, activation: str) -> Value:
    if not is_quantized(x):
        return compute(lambda v: activate(v, activation), FLOATS + "i", x)
    require_scales(x, output)
    return trace.elementwise(lambda v: store(_unchanged(v, x, output), output, activation), x)


@operator("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", types=_TYPES)
def relu(op: Context, x: Tensor) -> Value:
    return _clamped(x, op.output, op.operator.name)


def _sloped(v: Expr, slope: Expr) -> Expr:
    return select(v < 0, v * slope, v)


def _store_sloped(stored: Expr, x: Tensor, output: Tensor, when_negative: Expr) -> Expr:
    otherwise = _unchanged(stored, x, output)
    common = np.promote_types(when_negative.dtype, otherwise.dtype)
    return store(select(centered(stored, x) < 0, when_negative.cast(common), otherwise.cast(common)), output)


@operator("LEAKY_RELU", types=_TYPES)
def leaky_relu(op: Context, x: Tensor, *, alpha: float = 0.0) -> Value:
    if not is_quantized(x):
        return compute(lambda v: _sloped(v, scalar.literal(alpha, v.dtype)), FLOATS, x)
    output = op.output
    require_scales(x, output)

    def formula(v: Expr) -> Expr:
        steps = scaled(centered(v, x), float(x.scale) * abs(alpha) / float(output.scale), reach(x))
        return _store_sloped(v, x, output, -steps if alpha < 0 else steps)

    return trace.elementwise(formula, x)


@operator("PRELU", types=_TYPES)
def prelu(op: Context, x: Tensor, alpha: Tensor) -> Value:
    fits = broadcast_shapes(x.shape, alpha.shape) == x.shape
    require(fits, f"slopes of shape {list(alpha.shape)} do not fit an input of shape {list(x.shape)}")
    if not is_quantized(x):
        return compute(_sloped, FLOATS, x, alpha)
    output = op.output
    require_scales(x, alpha, output)
    require_dtype(alpha, np.int8, x.dtype)

    def formula(v: Expr, slope: Expr) -> Expr:
        product = centered(v, x) * centered(slope, alpha)
        steps = scaled(product, scale_ratio(output, x, alpha), reach(x) * reach(alpha))
        return _store_sloped(v, x, output, steps)

    return trace.elementwise(formula, x, alpha)
