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

    def restore(
        self, sums: Value, weights: Value, scales: trace.Operand, depth: int = 1, start: trace.Operand | None = None
    ) -> Value:
        """`start` plus the real values of int32 sums of `steps * weights` over the weights' last `depth` axes."""
        if self.zero_point is not None:
            totals = trace.reduce("add", trace.cast(weights, np.int32), range(-depth, 0))
            sums = trace.elementwise(lambda s, zero, total: s - zero * total, sums, self.zero_point, totals)

        def real(total: Expr, row: Expr, column: Expr, *base: Expr) -> Expr:
            factors = total.cast(np.float32), row * column
            return scalar.fma(*factors, *base) if base else factors[0] * factors[1]

        return trace.elementwise(real, sums, self.scale, scales, *([] if start is None else [start]))


def quantize_rows(x: Value, asymmetric: bool, depth: int = 1, margins: Margins = ()) -> QuantizedRows:
    """A row is the last `depth` axes. The margins are filled with what stands for zero."""
    padded = trace.pad(x, margins) if margins else x
    if not asymmetric:
        (largest,) = _extremes(trace.elementwise(abs, x), depth, [0])
        reach = trace.elementwise(lambda r: scalar.select(r <= 0, 127, r), largest)
        steps = trace.elementwise(
            lambda e, factor: _to_int8(e * factor), padded, trace.elementwise(lambda r: 127 / r, reach)
        )
        return QuantizedRows(steps, trace.elementwise(lambda r: _finite(r / 127), reach), None)
    bounds = _extremes(x, depth, [-(2**31), 0])
    scale = trace.elementwise(lambda low, high: _finite(_step(low, high).cast(np.float32)), *bounds)
    zero, inverse = trace.elementwise(_zero_point, *bounds), trace.elementwise(lambda s: 1 / s, scale)
    steps = trace.elementwise(lambda e, factor, z: _to_int8(z + e * factor), padded, inverse, zero)
    return QuantizedRows(steps, scale, trace.cast(zero, np.int32))


def _extremes(x: Value, depth: int, signs: list[int]) -> list[Value]:
    """For each sign bit, the furthest element of a row that has it, if there is one. One pass finds them all.

    Positive floats are in order as integers, with NaN beyond them all, and integers are compared faster.
    """
    flips, axis = np.array(signs, np.int32).reshape(-1, *[1] * depth), x.rank - depth
    keys = trace.elementwise(lambda e, flip: e.bitcast(np.int32) ^ flip, trace.expand_dims(x, axis), flips)
    largest = trace.reduce("max", keys, range(-depth, 0), keep_dims=True)
    found = trace.elementwise(lambda bits, flip: (bits ^ flip).bitcast(np.float32), largest, flips)
    shape = x.shape[:axis] + (1,) * depth
    return [trace.reshape(trace.slice_axis(found, axis, n, n + 1), shape) for n in range(len(signs))]


def _finite(scale: Expr) -> Expr:
    """NaN in place of infinity. The steps of such a row mean nothing."""
    return scale + (scale - scale)


def _to_int8(x: Expr) -> Expr:
    """Rounds a small number with ties away from zero.

    Setting the last bit moves only a tie, outward. Adding a large number then leaves the integer in the low bits.
    """
    large = np.float32(1.5 * 2**23)
    whole = ((x.bitcast(np.int32) | 1).bitcast(np.float32) + large).bitcast(np.int32) - int(large.view(np.int32))
    return scalar.clamp(whole, -128, 127).cast(np.int8)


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
    sums = trace.contract(rows.steps, kernel, np.int32(0))
    return rows.restore(sums, kernel, channel_scales(weights), start=start)
