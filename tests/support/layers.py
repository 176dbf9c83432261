"""Random operands for layers with weights, in each kind of number."""

from typing import NamedTuple

import numpy as np

from support.data import random_array
from support.tensors import Const, Input, Output


class Kind(NamedTuple):
    x: type
    weights: str
    bias: type
    per_channel: bool = False

    @property
    def options(self):
        """LiteRT must be told of an int32 bias for 16-bit inputs."""
        return {"quantized_bias_type": self.bias} if self.x is np.int16 else {}


KINDS = {
    "float32": Kind(np.float32, "FLOAT32", np.float32),
    "int8": Kind(np.int8, "INT8", np.int32),
    "int8 per channel": Kind(np.int8, "INT8", np.int32, True),
    "uint8": Kind(np.uint8, "UINT8", np.int32),
    "16x8": Kind(np.int16, "INT8", np.int64, True),
    "16x8 with int32 bias": Kind(np.int16, "INT8", np.int32, True),
    "16x16": Kind(np.int16, "INT16", np.int64),
    "int8 with int4": Kind(np.int8, "INT4", np.int32, True),
    "int8 with int2": Kind(np.int8, "INT2", np.int32, True),
    "dynamic": Kind(np.float32, "INT8", np.float32),
    "dynamic per channel": Kind(np.float32, "INT8", np.float32, True),
    "dynamic with int4": Kind(np.float32, "INT4", np.float32, True),
    "dynamic with int2": Kind(np.float32, "INT2", np.float32, True),
}
_BITS = {"INT2": 2, "INT4": 4, "INT8": 8, "UINT8": 8, "INT16": 16}


def layer_operands(rng, kind, x_shape, weights_shape, channel_axis=0, weights_as=Const):
    """The input, weights, bias and output. All real values lie in about ±1, and the output's in ±2.5 deviations."""
    kind, channels = KINDS[kind], weights_shape[channel_axis]
    if kind.weights == "FLOAT32":
        weights = weights_as(random_array(rng, weights_shape))
    else:
        half, zero = 2 ** (_BITS[kind.weights] - 1), 120 * (kind.weights == "UINT8")
        dtype = {"UINT8": np.uint8, "INT16": np.int16}.get(kind.weights, np.int8)
        values = random_array(rng, weights_shape, dtype, *([] if zero else [-half + (half > 8), half - 1]))
        scale = np.float32(rng.uniform(0.5, 1, channels if kind.per_channel else None) / half)
        weights = weights_as(values, scale, zero, axis=channel_axis, type=kind.weights)
    if kind.x is np.float32:
        return Input(random_array(rng, x_shape, low=-0.6)), weights, Const(random_array(rng, channels)), np.float32
    x_zero, output_zero = {np.int8: (-7, 11), np.uint8: (131, 100), np.int16: (0, 0)}[kind.x]
    x_scale = np.float32(rng.uniform(1.8, 2) / 256 ** np.dtype(kind.x).itemsize)
    bias = Const((rng.uniform(-0.3, 0.3, channels) / (x_scale * scale)).astype(kind.bias), x_scale * scale)
    depth = np.prod(weights_shape) / channels
    output = Output(kind.x, x_scale * 0.7 * np.sqrt(depth), output_zero)
    return Input(random_array(rng, x_shape, kind.x), x_scale, x_zero), weights, bias, output


def zeros(*shape):
    return np.zeros(shape, np.float32)
