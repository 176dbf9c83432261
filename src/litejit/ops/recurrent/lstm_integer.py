"""The int8 LSTM whose gates sum in int16 (8x8->16)."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array, Expr
from litejit.ops.core import Context, Tensor, fixed_point
from litejit.ops.core.quantization import Multiplier, multiply, saturate
from litejit.ops.layers.dynamic_range import channel_scales
from litejit.ops.recurrent.activations import look_up
from litejit.ops.recurrent.lstm_cell import Cell, Options, clipped
from litejit.ops.recurrent.lstm_layer import GATES, Gate, Layer
from litejit.ops.recurrent.sequence import Pass
from litejit.ops.recurrent.weights import joined, split

SUM_INTEGER_BITS = 3
"""Those of the int16 that enters a gate's activation."""
SUM_SCALE = 2.0 ** (SUM_INTEGER_BITS - 15)
NORM_UNIT = 2**10
"""What stands for 1 in a normalised value."""


def integer_bits_of(cell: Tensor) -> int:
    """Those of an int16 state, whose scale must be a power of two."""
    bits = 15 + np.log2(cell.scale)
    fits = abs(bits - np.round(bits)) < 1e-3 and -14 <= np.round(bits) <= 12
    require(fits, f"the cell state's scale must be a power of two from 2**-29 to 2**-3, not {cell.scale}")
    return int(np.round(bits))


def scaled(x: Value, real_multiplier: ArrayLike) -> Value:
    return trace.elementwise(multiply, x, *Multiplier.of(real_multiplier))


def weigh(x: Value, like: Tensor, weights: Tensor, bias: Value | None, scale: ArrayLike) -> Value:
    """`x @ weights.T + bias` in int32 steps of the scale, for an x that is quantised as `like` is."""
    sums = trace.contract(x, weights, bias or np.int32(0), x_zero=like.zero_point)
    return scaled(sums, channel_scales(weights) * like.scale / np.asarray(scale, np.float32))


def add_saturating(a: Value, b: Value) -> Value:
    return trace.elementwise(lambda x, y: saturate(x.cast(np.int32) + y, np.int16), a, b)


def product(a: Expr, b: Expr, shift: int = 0) -> Expr:
    """The int32 product of two int16s, divided by 2**shift."""
    whole = a.cast(np.int32) * b.cast(np.int32)
    return fixed_point.rounding_shift_right(whole, shift) if shift else whole


def _in_steps(clip: float, x: Tensor) -> int:
    return int(np.minimum(np.float32(clip) / x.scale, np.iinfo(x.dtype.name).max)) if clip else 0


class IntegerCell(Cell):
    """The intermediates give the scales of the four gates' sums before a layer norm, then of the hidden state."""

    logistic: Callable[[Expr, int], Expr] = staticmethod(fixed_point.logistic)
    tanh: Callable[[Expr, int], Expr] = staticmethod(fixed_point.tanh)

    def __init__(self, op: Context, way: Pass, layer: Layer, options: Options) -> None:
        super().__init__(op, way, layer, options)
        self.recurrent = joined([gate.recurrent for gate in layer.gates])
        self.cell_bits = integer_bits_of(layer.cell)

    def per_row(self, of_gate: Callable[[Gate], ArrayLike]) -> Array:
        """A number of each gate, for each row of the joined weights."""
        return np.repeat(np.array([of_gate(gate) for gate in self.layer.gates]), self.layer.cells)

    def _sum_scale(self, gate: Gate) -> np.float32:
        return self.op.intermediates[GATES.index(gate.name)].scale if gate.norm else np.float32(SUM_SCALE)

    def weigh_inputs(self) -> Value:
        sums = weigh(self.way.x, self.way.x, self.weights, self.bias, self.per_row(self._sum_scale))
        return trace.elementwise(lambda s: saturate(s, np.int16), sums)

    def add_recurrence(self, from_inputs: Value, hidden: Value) -> Sequence[Value]:
        sums = weigh(hidden, self.layer.hidden, self.recurrent, None, self.per_row(self._sum_scale))
        return split(add_saturating(from_inputs, sums), len(self.layer.gates))

    def add_peephole(self, gate: Gate, weights: Tensor, sums: Value, cell: Value) -> Value:
        multiplier = np.float32(2.0 ** (self.cell_bits - 15)) * weights.scale / self._sum_scale(gate)
        return add_saturating(sums, scaled(trace.elementwise(product, cell, self._spread(weights)), multiplier))

    def _spread(self, peephole: Value) -> Value:
        """The weight that LiteRT gives each cell. It takes a row of cells to be as long as the projected output.

        So it repeats the first weights along the start of the batch's cells, and gives the rest none.
        """
        cells, outputs = self.layer.cells, self.layer.outputs
        if outputs >= cells:
            return peephole
        rows = 1 if self.way.time_axis == 1 else self.way.batch
        repeated = trace.reshape(trace.broadcast_to(trace.slice_axis(peephole, 0, 0, outputs), (rows, outputs)), [-1])
        return trace.reshape(trace.pad(repeated, [(0, rows * (cells - outputs))]), (rows, cells))

    def normalize(self, gate: Gate, coefficients: Tensor, sums: Value) -> Value:
        count, wide = self.layer.cells, trace.cast(sums, np.int64)
        total, squares = (
            trace.reduce("add", x, [-1], keep_dims=True) for x in (wide, trace.elementwise(lambda x: x * x, wide))
        )
        mean = trace.elementwise(lambda t: t * NORM_UNIT / count, total)
        in_place_of_zero = max(1, int(10000 * coefficients.scale))
        to_sum = Multiplier.of(float(coefficients.scale) / SUM_SCALE)

        def variance(squares: Expr, mean: Expr) -> Expr:
            exact = ((squares * (NORM_UNIT**2 // count) - mean * mean) / NORM_UNIT**2).cast(np.int32)
            return scalar.select(exact < 1, in_place_of_zero, exact)

        def normalized(x: Expr, mean: Expr, significand: Expr, shift: Expr, coefficient: Expr, bias: Expr) -> Expr:
            standard = scalar.rescale(x.cast(np.int32) * NORM_UNIT - mean.cast(np.int32), significand, shift)
            weighted = standard.cast(np.int64) * coefficient.cast(np.int64) + bias.cast(np.int64)
            return saturate(to_sum.apply(fixed_point.rounding_shift_right(weighted, 10).cast(np.int32)), np.int16)

        spread = trace.elementwise(variance, squares, mean)
        significand = trace.elementwise(lambda v: fixed_point.inverse_sqrt_multiplier(v)[0], spread)
        shift = trace.elementwise(lambda v: fixed_point.inverse_sqrt_multiplier(v)[1], spread)
        return trace.elementwise(normalized, sums, mean, significand, shift, coefficients, gate.bias)

    def next_cell(self, cell: Expr, forget_sum: Expr, cell_sum: Expr, input_sum: Expr | None = None) -> Expr:
        kept = look_up(self.logistic, forget_sum, SUM_INTEGER_BITS)
        admitted = 32767 - kept if input_sum is None else look_up(self.logistic, input_sum, SUM_INTEGER_BITS)
        candidate = look_up(self.tanh, cell_sum, SUM_INTEGER_BITS)
        total = product(kept, cell, 15) + product(admitted, candidate, 15 + self.cell_bits)
        return clipped(saturate(total, np.int16), _in_steps(self.options.cell_clip, self.layer.cell))

    def gated_cell(self, cell: Expr, output_sum: Expr, shift: int) -> Expr:
        """The hidden state with 30 - shift fraction bits."""
        gate = look_up(self.logistic, output_sum, SUM_INTEGER_BITS)
        if self.cell_bits < 0:  # LiteRT has no tanh for so fine a scale.
            cell = fixed_point.rounding_shift_right(cell.cast(np.int32), -self.cell_bits)
        return product(gate, look_up(self.tanh, cell, max(self.cell_bits, 0)), shift)

    def next_hidden(self, cell: Expr, output_sum: Expr) -> Expr:
        hidden = self.op.intermediates[-1]
        steps = Multiplier.of(np.float32(2.0**-30) / hidden.scale).apply(self.gated_cell(cell, output_sum, 0))
        # LiteRT negates the zero point of a state that it goes on to project.
        return saturate(steps - hidden.zero_point if self.layer.projection else steps + hidden.zero_point, np.int8)

    def project(self, hidden: Value, weights: Tensor) -> Value:
        source = self.op.intermediates[-1]
        sums = trace.contract(hidden, weights, self.layer.projection_bias or np.int32(0), x_zero=-source.zero_point)
        return self.store_projection(sums, weights, source.scale)

    def store_projection(self, sums: Value, weights: Tensor, source_scale: np.float32) -> Value:
        """As in LiteRT, the clip bounds the stored values, whatever their zero point."""
        state, limit = self.layer.hidden, _in_steps(self.options.projection_clip, self.op.output)
        steps = scaled(sums, channel_scales(weights) * source_scale / state.scale)
        return trace.elementwise(lambda s: clipped(saturate(s + state.zero_point, np.int8), limit), steps)
