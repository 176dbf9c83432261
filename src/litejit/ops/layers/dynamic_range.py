"""Float inputs with integer weights. Each row of the input is quantised to int8 by its own range, in each run."""

from typing import NamedTuple

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array, Expr
from litejit.ops.core import Tensor, require_dtype
from litejit.ops.layers.padding import Margins, require_rank


class QuantizedRows(NamedTuple):
    """x is about `scale * (steps - zero_point)`. The scale and the int32 zero point broadcast against the steps."""

    steps: Value
    scale: Value
    zero_point: Value | None

    def real(self) -> Value:
        zero = np.int32(0) if self.zero_point is None else self.zero_point
        return trace.elementwise(
            lambda e, z, s: (e.cast(np.int32) - z).cast(np.float32) * s, self.steps, zero, self.scale
        )

    def restore(self, sums: Value, weights: Value, scales: trace.Operand, depth: int = 1) -> Value:
        """The real values of int32 sums of `steps * weights`, taken over the weights' last `depth` axes."""
        if self.zero_point is not None:
            totals = trace.reduce("add", trace.cast(weights, np.int32), range(-depth, 0))
            sums = trace.elementwise(lambda s, zero, total: s - zero * total, sums, self.zero_point, totals)
        return trace.elementwise(lambda s, row, column: s.cast(np.float32) * (row * column), sums, self.scale, scales)


def quantize_rows(x: Value, asymmetric: bool, depth: int = 1, margins: Margins = ()) -> QuantizedRows:
    """A row is the last `depth` axes. The margins are filled with what stands for zero."""
    axes, padded = range(-depth, 0), trace.pad(x, margins) if margins else x
    if not asymmetric:
        largest = _largest_bits(trace.elementwise(abs, x), axes, np.int32)
        reach = trace.elementwise(lambda r: scalar.select(r <= 0, 127, r), largest)
        inverse = trace.elementwise(lambda r: 127 / r, reach)
        steps = trace.elementwise(lambda e, factor: _to_int8(e * factor, -127), padded, inverse)
        return QuantizedRows(steps, trace.elementwise(lambda r: r / 127, reach), None)
    # Only a lowest value below zero matters, and a highest above. As unsigned and as signed, those bits are largest.
    bounds = [_largest_bits(x, axes, dtype) for dtype in (np.uint32, np.int32)]
    scale = trace.elementwise(lambda low, high: _step(low, high).cast(np.float32), *bounds)
    zero, inverse = trace.elementwise(_zero_point, *bounds), trace.elementwise(lambda s: 1 / s, scale)
    steps = trace.elementwise(lambda e, factor, z: _to_int8(z + e * factor, -128), padded, inverse, zero)
    return QuantizedRows(steps, scale, trace.cast(zero, np.int32))


def _largest_bits(x: Value, axes: range, dtype: type[np.integer]) -> Value:
    """Floats of one sign are in order as integers, with NaN beyond them all, and integers are compared faster."""
    largest = trace.reduce("max", trace.elementwise(lambda e: e.bitcast(dtype), x), axes, keep_dims=True)
    return trace.elementwise(lambda bits: bits.bitcast(np.float32), largest)


def _to_int8(x: Expr, lowest: int) -> Expr:
    return scalar.round_away(scalar.clamp(x, lowest, 127)).cast(np.int8)


def _with_zero(low: Expr, high: Expr) -> tuple[Expr, Expr]:
    return scalar.minimum(low, 0).cast(np.float64), scalar.maximum(high, 0).cast(np.float64)


def _step(low: Expr, high: Expr) -> Expr:
    low, high = _with_zero(low, high)
    return scalar.select(scalar.equal(low, high), 1, (high - low) / 255)


def _zero_point(low: Expr, high: Expr) -> Expr:
    """Measured from the end of the range that is nearer to zero, which decides how a tie rounds."""
    below, above = (end / _step(low, high) for end in _with_zero(low, high))
    exact = scalar.select(128 - below < 127 + above, -128 - below, 127 - above)
    return scalar.round_away(scalar.clamp(exact, -128, 127)).cast(np.float32)


def signed_weights(weights: Value) -> Value:
    """Early converters declared dynamic-range weights as uint8, though the bytes are signed."""
    require_dtype(weights, np.int8, np.uint8)
    return trace.elementwise(lambda w: w.bitcast(np.int8), weights)


def channel_scales(weights: Tensor, axis: int = 0) -> Array:
    """The weights' float32 scales: one, of shape (), or one for each index along the axis."""
    quantization = weights.quantization
    if quantization is None or not quantization.scales.size:
        raise ValueError(f"the {weights.dtype} weights have no scale")
    scales = quantization.scales
    fits = scales.size == 1 or (scales.size == weights.shape[axis] and quantization.axis == axis % weights.rank)
    require(fits, f"the weights have {scales.size} scales along axis {quantization.axis}, which is not the output's")
    return scales.reshape(()) if scales.size == 1 else scales


def linear(x: Value, weights: Tensor, start: trace.Operand | None = None, asymmetric: bool = False) -> Value:
    """`start + x @ weights.T` for float32 x of any rank, with float32 or dynamic-range weights of rank 2."""
    require_dtype(x, np.float32)
    require_rank(weights, 2, "weights")
    if weights.dtype == np.float32:
        return trace.contract(x, weights, np.float32(0) if start is None else start)
    rows, kernel = quantize_rows(x, asymmetric), signed_weights(weights)
    product = rows.restore(trace.contract(rows.steps, kernel, np.int32(0)), kernel, channel_scales(weights))
    return product if start is None else trace.elementwise(lambda p, s: p + s, product, start)
