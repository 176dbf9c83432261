"""SVDF: each filter remembers its latest products with the input, and a unit weighs the memories of `rank` filters."""

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor, operator
from litejit.ops.core.quantization import Multiplier, activate_real, requantize, saturate
from litejit.ops.layers.dynamic_range import linear
from litejit.ops.recurrent.weights import REAL_WEIGHT_TYPES, checked, dequantized


@operator("SVDF", types="float32, dynamic-range, int8")
def svdf(
    op: Context,
    x: Tensor,
    feature_weights: Tensor,
    time_weights: Tensor,
    bias: Tensor | None,
    state: Tensor,
    *,
    rank: int = 0,
    fused_activation_function: str = "NONE",
    asymmetric_quantize_inputs: bool = False,
) -> Value:
    batch, depth = checked(x, "input", (None, None), np.float32, np.int8).shape
    is_real = x.dtype == np.float32
    weight_types = REAL_WEIGHT_TYPES if is_real else (np.int8,)
    filters = checked(feature_weights, "feature weights", (None, depth), *weight_types).shape[0]
    memory = checked(
        time_weights, "time weights", (filters, None), feature_weights.dtype if is_real else np.int16
    ).shape[1]
    require(rank > 0 and filters % rank == 0, f"rank {rank} does not divide {filters} filters")
    require(memory > 0, "the time weights are empty")
    checked(state, "state", (batch, filters * memory), np.float32 if is_real else np.int16)
    units, sum_type = filters // rank, np.dtype(np.float32 if is_real else np.int32)
    start = checked(bias, "bias", (units,), sum_type) if bias else trace.constant(0, sum_type)

    def weigh_memories(features: Value, weights: Value, start: Value) -> Value:
        older = trace.slice_axis(trace.reshape(state, (batch, filters, memory)), -1, 1, None)
        memories = trace.concatenate([older, trace.expand_dims(features, -1)], -1)
        op.assign(state, memories)
        products = trace.elementwise(lambda m, w: m.cast(start.dtype) * w.cast(start.dtype), memories, weights)
        sums = trace.reduce("add", trace.reshape(products, (batch, units, rank * memory)), [-1])
        return trace.elementwise(lambda s, b: s + b, sums, start)

    if is_real:
        features = linear(x, feature_weights, asymmetric=asymmetric_quantize_inputs)
        sums = weigh_memories(features, dequantized(time_weights), start)
        return trace.elementwise(lambda s: activate_real(s, fused_activation_function), sums)
    # As in LiteRT, RELU is demanded but left to the output's range, and the int32 sums wrap.
    require(fused_activation_function == "RELU", f"int8 needs the activation RELU, not {fused_activation_function}")
    to_state = Multiplier.of(x.scale * feature_weights.scale / state.scale)
    features = trace.contract(x, feature_weights, np.int32(0), x_zero=x.zero_point)
    features = trace.elementwise(lambda s: saturate(to_state.apply(s), np.int16), features)
    sums = weigh_memories(features, time_weights, start)
    return requantize(sums, state.scale * time_weights.scale / op.output.scale, op.output)
