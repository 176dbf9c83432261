"""The LSTM operators: where their tensors lie among the inputs, and which arithmetic they use."""

from collections.abc import Mapping, Sequence

import numpy as np

from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.recurrent.lstm_basic import basic_lstm
from litejit.ops.recurrent.lstm_cell import Options, RealCell
from litejit.ops.recurrent.lstm_integer import IntegerCell
from litejit.ops.recurrent.lstm_layer import NO_TENSORS, Tensors, read_layer
from litejit.ops.recurrent.lstm_narrow import NarrowCell
from litejit.ops.recurrent.sequence import Pass, both_ways, merged


@operator("LSTM", types="float32, dynamic-range, int8; BASIC: float32, uint8")
def lstm(op: Context, x: Tensor, *inputs: Tensor | None, kernel_type: str = "FULL") -> Value | Sequence[Value]:
    if kernel_type == "BASIC":
        return basic_lstm(op, x, inputs)
    return _one_way(op, Pass.one_step(x), inputs, {5: IntegerCell, 12: NarrowCell})


@operator("UNIDIRECTIONAL_SEQUENCE_LSTM", types="float32, dynamic-range, int8")
def unidirectional_sequence_lstm(op: Context, x: Tensor, *inputs: Tensor | None, time_major: bool = False) -> Value:
    return _one_way(op, Pass.forward(x, time_major), inputs, {5: IntegerCell})


@operator("BIDIRECTIONAL_SEQUENCE_LSTM", types="float32, dynamic-range")
def bidirectional_sequence_lstm(
    op: Context, x: Tensor, *inputs: Tensor | None, time_major: bool = False, merge_outputs: bool = False
) -> Sequence[Value]:
    require(len(inputs) == 47, f"it takes 48 inputs, not {len(inputs) + 1}")
    require_dtype(x, np.float32)
    forward, backward = both_ways(x, inputs[38], any(inputs[39:]), time_major)
    layers = (
        (forward, read_layer(forward, inputs[:17], inputs[34:36], auxiliary=inputs[39:43])),
        (backward, read_layer(backward, inputs[17:34], inputs[36:38], auxiliary=inputs[43:])),
    )
    return merged([RealCell(op, way, layer, _options(op)).run() for way, layer in layers], merge_outputs)


def _one_way(op: Context, way: Pass, inputs: Tensors, integer_cells: Mapping[int, type[IntegerCell]]) -> Value:
    """The count of intermediates chooses among the integer cells."""
    require(len(inputs) in (19, 23), f"it takes 20 or 24 inputs, not {len(inputs) + 1}")
    layer, count = read_layer(way, inputs[:17], inputs[17:19], inputs[19:] or NO_TENSORS), len(op.intermediates)
    if way.x.dtype == np.float32:
        return RealCell(op, way, layer, _options(op)).run()
    require(count in integer_cells, f"int8 needs {' or '.join(map(str, integer_cells))} intermediates, not {count}")
    return integer_cells[count](op, way, layer, _options(op)).run()


def _options(op: Context) -> Options:
    """Those that all three operators have."""
    given = op.operator.options
    return Options(
        given.get("fused_activation_function", "NONE"),
        given.get("cell_clip", 0),
        given.get("proj_clip", 0),
        given.get("asymmetric_quantize_inputs", False),
    )
