"""Flex convolutions and pools. Unlike the builtins, they may have channels first and explicit padding."""

from collections.abc import Sequence
from typing import Any

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor
from litejit.ops.flex.attributes import flex_operator, read_attributes
from litejit.ops.flex.builtins import call_builtin
from litejit.ops.layers.padding import require_rank

_TYPES = "float32, float16, bfloat16"
_WINDOW_OPTIONS = {
    "strides": ("stride_d", "stride_h", "stride_w"),
    "dilations": ("dilation_d_factor", "dilation_h_factor", "dilation_w_factor"),
    "ksize": ("filter_depth", "filter_height", "filter_width"),
}


@flex_operator("Conv2D", types=_TYPES)
def conv_2d(op: Context, x: Tensor, weights: Tensor) -> Value:
    return _windowed(op, "CONV_2D", x, trace.transpose(weights, [3, 0, 1, 2]))


@flex_operator("Conv3D", types=_TYPES)
def conv_3d(op: Context, x: Tensor, weights: Tensor) -> Value:
    return _windowed(op, "CONV_3D", x, weights)


@flex_operator("DepthwiseConv2dNative", types=_TYPES)
def depthwise_conv_2d(op: Context, x: Tensor, weights: Tensor) -> Value:
    return _windowed(op, "DEPTHWISE_CONV_2D", x, trace.reshape(weights, [1, *weights.shape[:2], -1]))


@flex_operator("MaxPool", "MaxPool3D", types=_TYPES)
def max_pool(op: Context, x: Tensor) -> Value:
    return _windowed(op, "MAX_POOL_2D", x, fill=float("-inf"))


@flex_operator("AvgPool", "AvgPool3D", types=_TYPES)
def average_pool(op: Context, x: Tensor) -> Value:
    return _windowed(op, "AVERAGE_POOL_2D", x)


@flex_operator("DepthToSpace")
def depth_to_space(op: Context, x: Tensor) -> Value:
    return _windowed(op, "DEPTH_TO_SPACE", x)


@flex_operator("SpaceToDepth")
def space_to_depth(op: Context, x: Tensor) -> Value:
    return _windowed(op, "SPACE_TO_DEPTH", x)


def _windowed(op: Context, name: str, x: Value, *weights: Value, fill: float = 0) -> Value:
    """Calls a builtin with channels last."""
    options = dict(read_attributes(op.operator.custom_options))
    layout = options.get("data_format", "NHWC")
    require(layout in ("NHWC", "NDHWC", "NCHW", "NCDHW"), f"the data format {layout} is not supported")
    order = [0, *range(2, x.rank), 1] if layout.startswith("NC") else list(range(x.rank))

    def by_axis(attribute: str, values: Sequence[Any]) -> list[Any]:
        require(len(values) == x.rank, f"{attribute} {list(values)} do not fit rank {x.rank}")
        return [values[axis] for axis in order]

    x = trace.transpose(x, order)
    for attribute in _WINDOW_OPTIONS.keys() & options.keys():
        batch, *space, channels = by_axis(attribute, options[attribute])
        require(batch == channels == 1, f"{attribute} {list(options[attribute])} must be 1 for batch and channels")
        options.update(zip(reversed(_WINDOW_OPTIONS[attribute]), reversed(space), strict=False))
    if options.get("padding") == "EXPLICIT":
        amounts = options.get("explicit_paddings", ())
        x = trace.pad(x, by_axis("paddings", list(zip(amounts[::2], amounts[1::2], strict=True))), fill)
        options["padding"] = "VALID"
    is_3d_pool = op.operator.name.endswith("Pool3D")
    (result,) = _pool_3d(op, name, x, options) if is_3d_pool else call_builtin(op, name, [x, *weights], **options)
    return trace.transpose(result, [order.index(axis) for axis in range(x.rank)])


def _pool_3d(op: Context, name: str, x: Value, options: dict[str, Any]) -> Sequence[Value]:
    """Pools each plane, and then along the depth."""
    require_rank(x, 5, "input")
    require({"ksize", "strides"} <= options.keys(), "the option ksize or strides is missing")
    batch, depth, *plane = x.shape
    (planes,) = call_builtin(op, name, [trace.reshape(x, [batch * depth, *plane])], **options)
    _, height, width, channels = planes.shape
    options |= {"filter_height": options["filter_depth"], "stride_h": options["stride_d"]}
    options |= {"filter_width": 1, "stride_w": 1}
    (result,) = call_builtin(op, name, [trace.reshape(planes, [batch, depth, height * width, channels])], **options)
    return [trace.reshape(result, [*result.shape[:2], height, width, channels])]
