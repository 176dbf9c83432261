"""The int8 LSTM that narrows each product to int8 before a gate sums it (8x8->8)."""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr
from litejit.ops.core import Context, Tensor
from litejit.ops.core.quantization import saturate
from litejit.ops.recurrent.lstm_cell import NORM_EPSILON, Options
from litejit.ops.recurrent.lstm_integer import NORM_UNIT, SUM_SCALE, IntegerCell, add_saturating, scaled, weigh
from litejit.ops.recurrent.lstm_layer import GATES, Gate, Layer
from litejit.ops.recurrent.sequence import Pass, scan
from litejit.ops.recurrent.weights import split

SUM, FROM_INPUT, FROM_HIDDEN = range(3)
"""The order of a gate's intermediates."""


def _real(x: Expr, integer_bits: int) -> Expr:
    return x.cast(np.float64) * 2.0 ** (integer_bits - 15)


def _logistic(x: Expr, integer_bits: int) -> Expr:
    return (1 / (1 + scalar.exp(-_real(x, integer_bits)).cast(np.float32)) * 2**15).cast(np.int16)


def _tanh(x: Expr, integer_bits: int) -> Expr:
    return (scalar.tanh(_real(x, integer_bits)).cast(np.float32) * 2**15).cast(np.int16)


class NarrowCell(IntegerCell):
    """Its activations and layer norms are computed in float32. As in LiteRT, it has no input gate and no peepholes."""

    logistic, tanh = staticmethod(_logistic), staticmethod(_tanh)

    def __init__(self, op: Context, way: Pass, layer: Layer, options: Options) -> None:
        require(layer.projection and layer.gates[0].norm, "with 12 intermediates it needs a projection and layer norms")
        gates = [gate._replace(peephole=None) for gate in layer.gates if gate.name != "input"]
        options = options if options.cell_clip < 1 else options._replace(cell_clip=0)
        super().__init__(op, way, layer._replace(gates=gates), options)
        require(self.cell_bits == 0, f"the cell state's scale must be 2**-15, not {layer.cell.scale}")

    def _intermediate(self, gate: Gate, part: int) -> Tensor:
        return self.op.intermediates[3 * GATES.index(gate.name) + part]

    def _contribution(self, x: Value, like: Tensor, weights: Tensor, part: int) -> Value:
        """A product, cut to the range of its int8 intermediate, in steps of the gates' sums."""
        scales = self.per_row(lambda gate: self._intermediate(gate, part).scale)
        zero_points = self.per_row(lambda gate: np.int32(self._intermediate(gate, part).zero_point))
        steps = weigh(x, like, weights, None, scales)
        steps = trace.elementwise(lambda s, zero: scalar.clamp(s + zero, -128, 127) - zero, steps, zero_points)
        to_sums = scales / self.per_row(lambda gate: self._intermediate(gate, SUM).scale)
        # In LiteRT the hidden state does not reach the output gate: its multiplier there rounds every product to 0.
        return scaled(steps, to_sums * self.per_row(lambda gate: (gate.name, part) != ("output", FROM_HIDDEN)))

    def weigh_inputs(self) -> Value:
        return self._contribution(self.way.x, self.way.x, self.weights, FROM_INPUT)

    def add_recurrence(self, from_inputs: Value, hidden: Value) -> Sequence[Value]:
        from_hidden = self._contribution(hidden, self.layer.hidden, self.recurrent, FROM_HIDDEN)
        return split(add_saturating(from_inputs, from_hidden), len(self.layer.gates))

    def normalize(self, gate: Gate, coefficients: Tensor, sums: Value) -> Value:
        def factor(mean: Expr, mean_square: Expr) -> Expr:
            variance = mean_square - mean * mean
            return 1 / scalar.sqrt(scalar.select(scalar.equal(variance, 0), NORM_EPSILON, variance))

        def normalized(x: Expr, mean: Expr, factor: Expr, coefficient: Expr, bias: Expr) -> Expr:
            weighted = (x - mean) * factor * coefficient.cast(np.float32) * coefficients.scale
            real = weighted + bias.cast(np.float32) * (coefficients.scale / NORM_UNIT)
            return scalar.round_away(real / SUM_SCALE).cast(np.int16)

        x = trace.cast(sums, np.float32)
        mean, mean_square = _mean_in_order(x), _mean_in_order(trace.elementwise(lambda e: e * e, x))
        factors = trace.elementwise(factor, mean, mean_square)
        return trace.elementwise(normalized, x, mean, factors, coefficients, gate.bias)

    def next_hidden(self, cell: Expr, output_sum: Expr) -> Expr:
        return saturate(self.gated_cell(cell, output_sum, 15), np.int16)

    def project(self, hidden: Value, weights: Tensor) -> Value:
        sums = trace.contract(hidden, weights, trace.cast(self.layer.projection_bias or np.int32(0), np.int64))
        return self.store_projection(sums, weights, np.float32(2**-15))


def _mean_in_order(rows: Value) -> Value:
    """Sums from left to right, since the rounding shows in the integers that follow."""
    zeros = trace.constant(np.zeros(rows.shape[0], np.float32))
    _, (totals,) = scan(lambda *terms: [trace.elementwise(lambda x, total: total + x, *terms)], rows, [zeros], axis=1)
    return trace.elementwise(lambda total: total / rows.shape[1], trace.expand_dims(totals, 1))
