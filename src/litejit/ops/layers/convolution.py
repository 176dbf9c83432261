"""Convolutions of [batch, *space, channels]."""

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor, operator
from litejit.ops.layers.padding import require_rank, window_margins
from litejit.ops.layers.weighted import TYPES, Layer, convolution_layer, float_layer


@operator("CONV_2D", types=TYPES)
def conv_2d(
    op: Context,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    padding: str,
    stride_h: int,
    stride_w: int,
    dilation_h_factor: int = 1,
    dilation_w_factor: int = 1,
    fused_activation_function: str = "NONE",
    quantized_bias_type: str = "FLOAT32",
) -> Value:
    """The weights are [output channels, height, width, input channels of one group]."""
    require_rank(x, 4, "input")
    require_rank(weights, 4, "weights")
    channels, group_depth = x.shape[3], weights.shape[3]
    groups = max(channels // max(group_depth, 1), 1)
    fits = groups * group_depth == channels and weights.shape[0] % groups == 0
    require(fits, f"weights of shape {list(weights.shape)} do not fit {channels} input channels")
    window = weights.shape[1:3], (stride_h, stride_w), (dilation_h_factor, dilation_w_factor)
    margins = window_margins(padding, x.shape, *window)
    scales_differ = weights.quantization is not None and len(set(weights.quantization.scales.tolist())) > 1
    layer = convolution_layer(
        op.output,
        x,
        weights,
        bias,
        fused_activation_function,
        margins,
        asymmetric=scales_differ or groups > 1,
        bias_type=quantized_bias_type,
    )
    windows = trace.windows(layer.x, *window)
    if groups == 1:
        return layer.contract(windows, layer.weights, depth=3)
    return _per_channel(layer, windows) if groups == channels == weights.shape[0] else _grouped(layer, windows, groups)


def _grouped(layer: Layer, windows: Value, groups: int) -> Value:
    channels, *taps = layer.weights.shape
    split = trace.transpose(trace.reshape(windows, (*windows.shape[:5], groups, taps[-1])), (0, 1, 2, 5, 3, 4, 6))
    weights = trace.reshape(layer.weights, (groups, channels // groups, *taps))
    start = trace.reshape(layer.start, weights.shape[:2]) if layer.start.shape else layer.start
    sums = trace.contract(split, weights, start, 3, layer.x_zero, layer.weight_zero)
    return layer.finish(trace.reshape(sums, (*windows.shape[:3], channels)), layer.weights)


def _per_channel(layer: Layer, windows: Value) -> Value:
    weights = trace.reshape(layer.weights, (windows.shape[5], *windows.shape[3:5]))
    planes = trace.transpose(windows, (0, 1, 2, 5, 3, 4))
    return layer.finish(trace.depthwise(planes, weights, layer.start, layer.x_zero, layer.weight_zero), weights)


@operator("DEPTHWISE_CONV_2D", types=TYPES)
def depthwise_conv_2d(
    op: Context,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    padding: str,
    stride_h: int,
    stride_w: int,
    dilation_h_factor: int = 1,
    dilation_w_factor: int = 1,
    fused_activation_function: str = "NONE",
) -> Value:
    """The weights are [1, height, width, output channels]. The depth multiplier follows from the shapes."""
    require_rank(x, 4, "input")
    require_rank(weights, 4, "weights")
    channels, outputs = x.shape[3], weights.shape[3]
    multiplier = outputs // max(channels, 1)
    fits = weights.shape[0] == 1 and channels * multiplier == outputs
    require(fits, f"weights of shape {list(weights.shape)} do not fit {channels} input channels")
    window = weights.shape[1:3], (stride_h, stride_w), (dilation_h_factor, dilation_w_factor)
    margins = window_margins(padding, x.shape, *window)

    def repeated(x: Value) -> Value:
        if 1 in (channels, multiplier):
            return x
        return trace.reshape(
            trace.broadcast_to(trace.expand_dims(x, 4), (*x.shape, multiplier)), (*x.shape[:3], outputs)
        )

    activation = fused_activation_function
    layer = convolution_layer(
        op.output, x, weights, bias, activation, margins, asymmetric=True, channel_axis=3, view=repeated
    )
    windows = trace.windows(layer.x, *window)
    if channels == 1:
        return layer.contract(windows, trace.reshape(layer.weights, (outputs, *window[0], 1)), depth=3)
    return _per_channel(layer, windows)


@operator("CONV_3D", types="float32")
def conv_3d(
    op: Context,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    padding: str,
    stride_d: int,
    stride_h: int,
    stride_w: int,
    dilation_d_factor: int = 1,
    dilation_h_factor: int = 1,
    dilation_w_factor: int = 1,
    fused_activation_function: str = "NONE",
) -> Value:
    """The weights are [depth, height, width, input channels, output channels]."""
    require_rank(x, 5, "input")
    require_rank(weights, 5, "weights")
    dilations = dilation_d_factor, dilation_h_factor, dilation_w_factor
    window = weights.shape[:3], (stride_d, stride_h, stride_w), dilations
    margins = window_margins(padding, x.shape, *window)
    layer = float_layer(x, trace.transpose(weights, (4, 0, 1, 2, 3)), bias, fused_activation_function, margins)
    return layer.contract(trace.windows(layer.x, *window), layer.weights, depth=4)
