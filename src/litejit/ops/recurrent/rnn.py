"""The plain recurrent layer: state = activation(x @ weights.T + state @ recurrent.T + bias)."""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor, operator
from litejit.ops.core.quantization import activate_real
from litejit.ops.layers.dynamic_range import linear
from litejit.ops.recurrent.sequence import Pass, both_ways, merged
from litejit.ops.recurrent.weights import REAL_WEIGHT_TYPES, checked

TYPES = "float32, dynamic-range"


@operator("RNN", types=TYPES)
def rnn(
    op: Context,
    x: Tensor,
    *layer: Tensor,
    fused_activation_function: str = "NONE",
    asymmetric_quantize_inputs: bool = False,
) -> Value:
    return _run(op, Pass.one_step(x), layer, fused_activation_function, asymmetric_quantize_inputs)


@operator("UNIDIRECTIONAL_SEQUENCE_RNN", types=TYPES)
def unidirectional_sequence_rnn(
    op: Context,
    x: Tensor,
    *layer: Tensor,
    time_major: bool = False,
    fused_activation_function: str = "NONE",
    asymmetric_quantize_inputs: bool = False,
) -> Value:
    return _run(op, Pass.forward(x, time_major), layer, fused_activation_function, asymmetric_quantize_inputs)


@operator("BIDIRECTIONAL_SEQUENCE_RNN", types=TYPES)
def bidirectional_sequence_rnn(
    op: Context,
    x: Tensor,
    *inputs: Tensor | None,
    time_major: bool = False,
    merge_outputs: bool = False,
    fused_activation_function: str = "NONE",
    asymmetric_quantize_inputs: bool = False,
) -> Sequence[Value]:
    require(len(inputs) == 11, f"it takes 12 inputs, not {len(inputs) + 1}")
    layers, (second, *auxiliary) = (inputs[:4], inputs[4:8]), inputs[8:]
    outputs = [
        _run(op, way, layer, fused_activation_function, asymmetric_quantize_inputs, weights)
        for way, layer, weights in zip(both_ways(x, second, any(auxiliary), time_major), layers, auxiliary, strict=True)
    ]
    return merged(outputs, merge_outputs)


def _run(
    op: Context,
    way: Pass,
    layer: Sequence[Tensor | None],
    activation: str,
    asymmetric: bool,
    auxiliary: Tensor | None = None,
) -> Value:
    """A layer is its weights, recurrent weights, bias and state."""
    require(len(layer) == 4, f"it takes 5 inputs, not {len(layer) + 1}")
    weights = checked(layer[0], "weights", (None, way.x.shape[-1]), *REAL_WEIGHT_TYPES)
    units = weights.shape[0]
    recurrent = checked(layer[1], "recurrent weights", (units, units), weights.dtype)
    bias = checked(layer[2], "bias", (units,), np.float32)
    state = checked(layer[3], "state", (way.batch, units), np.float32)
    from_inputs = linear(way.x, weights, bias, asymmetric)
    if way.auxiliary:
        auxiliary = checked(auxiliary, "auxiliary weights", (units, way.auxiliary.shape[-1]), weights.dtype)
        from_inputs = linear(way.auxiliary, auxiliary, from_inputs, asymmetric)

    def step(start: Value, hidden: Value) -> Sequence[Value]:
        return [trace.elementwise(lambda s: activate_real(s, activation), linear(hidden, recurrent, start, asymmetric))]

    return way.run(op, step, from_inputs, [(state, units)])
