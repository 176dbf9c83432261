"""LSTM's BASIC kernel: one step with one matrix, whose states are inputs and outputs."""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr
from litejit.ops.arithmetic.activations import logistic
from litejit.ops.core import Context, Tensor, fixed_point
from litejit.ops.core.fixed_point import convert, high_multiply
from litejit.ops.core.quantization import Multiplier, saturate
from litejit.ops.recurrent.activations import look_up
from litejit.ops.recurrent.lstm_integer import SUM_INTEGER_BITS, SUM_SCALE, integer_bits_of
from litejit.ops.recurrent.weights import checked, split

CELL_INTEGER_BITS = 4
ZERO_POINT = 128
"""That of a uint8 input and hidden state, whatever they declare."""


def basic_lstm(op: Context, x: Tensor, inputs: Sequence[Tensor | None]) -> Sequence[Value]:
    """The hidden state, the cell state, the joined input and hidden state, and the gates' sums."""
    require((len(inputs), len(op.outputs)) == (4, 4), "the BASIC kernel takes 5 inputs and gives 4 outputs")
    batch, depth = checked(x, "input", (None, None), np.float32, np.uint8).shape
    is_real = x.dtype == np.float32
    hidden = checked(inputs[0], "hidden state", (batch, None), x.dtype)
    cells = hidden.shape[1]
    weights = checked(inputs[1], "weights", (4 * cells, depth + cells), x.dtype)
    bias = checked(inputs[2], "bias", (4 * cells,), np.float32 if is_real else np.int32)
    cell = checked(inputs[3], "cell state", (batch, cells), np.float32 if is_real else np.int16)
    both = trace.concatenate([x, hidden], 1)
    if is_real:
        sums = trace.contract(both, weights, bias)
    else:
        declared = op.nth_output(1)
        require(
            integer_bits_of(declared) == CELL_INTEGER_BITS, f"the cell's scale must be 2**-11, not {declared.scale}"
        )
        to_sums = Multiplier.of(bias.scale / SUM_SCALE)
        sums = trace.contract(both, weights, bias, x_zero=ZERO_POINT, weight_zero=weights.zero_point)
        sums = trace.elementwise(lambda s: saturate(to_sums.apply(s), np.int16), sums)
    *updating, output_sums = split(sums, 4)
    next_cell = trace.elementwise(_real_cell if is_real else _integer_cell, cell, *updating)
    next_hidden = trace.elementwise(_real_hidden if is_real else _integer_hidden, next_cell, output_sums)
    for state, value in (hidden, next_hidden), (cell, next_cell):
        if state.info.is_variable:
            op.assign(state, value)
    return next_hidden, next_cell, both, sums


def _real_cell(cell: Expr, input_sum: Expr, cell_sum: Expr, forget_sum: Expr) -> Expr:
    return logistic(input_sum) * scalar.tanh(cell_sum) + logistic(forget_sum) * cell


def _real_hidden(cell: Expr, output_sum: Expr) -> Expr:
    return logistic(output_sum) * scalar.tanh(cell)


def _gated(gate_sum: Expr, x: Expr) -> Expr:
    return high_multiply(look_up(fixed_point.logistic, gate_sum, SUM_INTEGER_BITS), x)


def _integer_cell(cell: Expr, input_sum: Expr, cell_sum: Expr, forget_sum: Expr) -> Expr:
    admitted = _gated(input_sum, look_up(fixed_point.tanh, cell_sum, SUM_INTEGER_BITS))
    return fixed_point.saturating_add(convert(admitted, 0, CELL_INTEGER_BITS), _gated(forget_sum, cell))


def _integer_hidden(cell: Expr, output_sum: Expr) -> Expr:
    squashed = look_up(fixed_point.tanh, convert(cell, CELL_INTEGER_BITS, SUM_INTEGER_BITS), SUM_INTEGER_BITS)
    return saturate(fixed_point.rounding_shift_right(_gated(output_sum, squashed), 8) + ZERO_POINT, np.uint8)
