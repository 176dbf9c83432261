"""The step of an LSTM layer, and its arithmetic on real numbers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr
from litejit.ops.arithmetic.activations import logistic
from litejit.ops.core import Context, Tensor
from litejit.ops.core.quantization import activate_real
from litejit.ops.layers.dynamic_range import linear
from litejit.ops.recurrent.lstm_layer import Gate, Layer
from litejit.ops.recurrent.sequence import Pass
from litejit.ops.recurrent.weights import dequantized, joined, split

NORM_EPSILON = 1e-8


class Options(NamedTuple):
    activation: str
    cell_clip: float
    projection_clip: float
    asymmetric: bool


def clipped(x: Expr, limit: float) -> Expr:
    """A limit of 0 is none."""
    return scalar.clamp(x, -limit, limit) if limit else x


class Cell(ABC):
    """What each step does, whatever its arithmetic. A gate's sums are its values before its activation."""

    def __init__(self, op: Context, way: Pass, layer: Layer, options: Options) -> None:
        clips = options.cell_clip, options.projection_clip
        require(all(clip >= 0 for clip in clips), f"the cell and projection clips {clips} must not be negative")
        self.op, self.way, self.layer, self.options = op, way, layer, options
        self.weights = joined([gate.weights for gate in layer.gates])
        self.bias = None if layer.gates[0].norm else trace.concatenate([gate.bias for gate in layer.gates], 0)

    def run(self) -> Value:
        states = (self.layer.hidden, self.layer.outputs), (self.layer.cell, self.layer.cells)
        return self.way.run(self.op, self._step, self.weigh_inputs(), states)

    def _step(self, from_inputs: Value, hidden: Value, cell: Value) -> Sequence[Value]:
        *updating, output = zip(self.layer.gates, self.add_recurrence(from_inputs, hidden), strict=True)
        *input_sums, forget_sums, cell_sums = (self._complete(*pair, cell) for pair in updating)
        cell = trace.elementwise(self.next_cell, cell, forget_sums, cell_sums, *input_sums)
        hidden = trace.elementwise(self.next_hidden, cell, self._complete(*output, cell))
        return self.project(hidden, self.layer.projection) if self.layer.projection else hidden, cell

    def _complete(self, gate: Gate, sums: Value, cell: Value) -> Value:
        sums = self.add_peephole(gate, gate.peephole, sums, cell) if gate.peephole else sums
        return self.normalize(gate, gate.norm, sums) if gate.norm else sums

    @abstractmethod
    def weigh_inputs(self) -> Value:
        """What the inputs add to the sums of all gates, at all steps."""

    @abstractmethod
    def add_recurrence(self, from_inputs: Value, hidden: Value) -> Sequence[Value]:
        """The sums of each gate."""

    @abstractmethod
    def add_peephole(self, gate: Gate, weights: Tensor, sums: Value, cell: Value) -> Value: ...

    @abstractmethod
    def normalize(self, gate: Gate, coefficients: Tensor, sums: Value) -> Value: ...

    @abstractmethod
    def next_cell(self, cell: Expr, forget_sum: Expr, cell_sum: Expr, input_sum: Expr | None = None) -> Expr: ...

    @abstractmethod
    def next_hidden(self, cell: Expr, output_sum: Expr) -> Expr: ...

    @abstractmethod
    def project(self, hidden: Value, weights: Tensor) -> Value: ...


class RealCell(Cell):
    """Float states, with float or dynamic-range weights."""

    def __init__(self, op: Context, way: Pass, layer: Layer, options: Options) -> None:
        super().__init__(op, way, layer, options)
        recurrent = [gate.recurrent for gate in layer.gates]
        self.recurrent = joined(recurrent) if all(weights.rank == 2 for weights in recurrent) else None

    def _weigh(self, x: Value, weights: Tensor, start: Value | None) -> Value:
        if weights.rank == 1 and start:
            return _add_product(start, x, weights)
        return linear(x, weights, start, self.options.asymmetric)

    def weigh_inputs(self) -> Value:
        sums = self._weigh(self.way.x, self.weights, self.bias)
        if self.way.auxiliary is None:
            return sums
        weights = joined([gate.auxiliary for gate in self.layer.gates if gate.auxiliary])
        return self._weigh(self.way.auxiliary, weights, sums)

    def add_recurrence(self, from_inputs: Value, hidden: Value) -> Sequence[Value]:
        gates = self.layer.gates
        if self.recurrent:
            return split(self._weigh(hidden, self.recurrent, from_inputs), len(gates))
        starts = split(from_inputs, len(gates))
        return [self._weigh(hidden, gate.recurrent, start) for gate, start in zip(gates, starts, strict=True)]

    def add_peephole(self, gate: Gate, weights: Tensor, sums: Value, cell: Value) -> Value:
        return _add_product(sums, cell, dequantized(weights))

    def normalize(self, gate: Gate, coefficients: Tensor, sums: Value) -> Value:
        def total(x: Value) -> Value:
            return trace.reduce("add", x, [-1], keep_dims=True)

        count = self.layer.cells
        deviations = trace.elementwise(lambda x, whole: x - whole / count, sums, total(sums))
        squares = total(trace.elementwise(lambda d: d * d, deviations))
        factor = trace.elementwise(lambda whole: 1 / scalar.sqrt(whole / count + NORM_EPSILON), squares)
        return _add_product(gate.bias, trace.elementwise(lambda d, f: d * f, deviations, factor), coefficients)

    def next_cell(self, cell: Expr, forget_sum: Expr, cell_sum: Expr, input_sum: Expr | None = None) -> Expr:
        kept = logistic(forget_sum)
        admitted = 1 - kept if input_sum is None else logistic(input_sum)
        candidate = activate_real(cell_sum, self.options.activation)
        return clipped(kept * cell + admitted * candidate, self.options.cell_clip)

    def next_hidden(self, cell: Expr, output_sum: Expr) -> Expr:
        return logistic(output_sum) * activate_real(cell, self.options.activation)

    def project(self, hidden: Value, weights: Tensor) -> Value:
        sums = self._weigh(hidden, weights, self.layer.projection_bias)
        return trace.elementwise(lambda s: clipped(s, self.options.projection_clip), sums)


def _add_product(start: Value, a: Value, b: Value) -> Value:
    return trace.elementwise(lambda s, x, y: s + x * y, start, a, b)
