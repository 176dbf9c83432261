"""Transposed convolutions. The outputs that are equal modulo the stride, a phase, are one ordinary convolution."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from litejit import trace
from litejit.format.limits import MAX_PARTS, check_count, check_shape
from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.layers.padding import Margins, require_rank, window_margins
from litejit.ops.layers.weighted import TYPES, Layer, convolution_layer, float_layer


class Phase(NamedTuple):
    """Along one axis: the window of `taps` slides over `inputs` to give `outputs`."""

    outputs: slice
    length: int
    taps: slice
    inputs: range
    """Reaches beyond the input where padding is needed. It is empty if no tap falls on these outputs."""
    dilation: int


def _phases(extent: int, size: int, step: int, dilation: int, cropped: int) -> list[Phase]:
    """Tap k carries input i to output `i * step + k * dilation - cropped`."""
    common, phases = math.gcd(step, dilation), []
    for first in range(min(step, extent)):
        count = len(range(first, extent, step))
        taps = [k for k in reversed(range(size)) if (first + cropped - k * dilation) % step == 0]
        sources = [(first + cropped - k * dilation) // step for k in taps]
        inputs = range(sources[0], sources[-1] + count) if taps else range(0)
        used = slice(taps[0], None, -step // common) if taps else slice(0)
        phases.append(Phase(slice(first, None, step), count, used, inputs, dilation // common))
    return phases


class Spread(NamedTuple):
    """How a transposed convolution spreads its input over its output."""

    shape: Sequence[int]
    phases: Sequence[Sequence[Phase]]
    margins: Margins

    @staticmethod
    def of(
        x: Value, kernel: Sequence[int], shape: Sequence[int], padding: str, steps: Sequence[int], gaps: Sequence[int]
    ) -> "Spread":
        """`kernel` is the weights' shape as [output channels, *window, input channels], and `gaps` their dilations."""
        sizes, crops = kernel[1:-1], window_margins(padding, tuple(shape), kernel[1:-1], steps, gaps)[1:-1]
        axes = list(zip(shape[1:-1], sizes, steps, gaps, crops, strict=True))
        sources = [max((n + sum(crop) - (size - 1) * gap - 1) // step + 1, 0) for n, size, step, gap, crop in axes]
        fits = x.shape == (shape[0], *sources, kernel[-1]) and shape[-1] == kernel[0] and min(shape) >= 0
        require(fits, f"an output of shape {list(shape)} does not fit the weights and an input of {list(x.shape)}")
        check_shape(shape)
        check_count("phases of the strides", math.prod(map(min, shape[1:-1], steps)), MAX_PARTS)
        check_count(
            "pairs of a phase and a tap", sum(min(n, step) * size for n, size, step, *_ in axes), 256 * MAX_PARTS
        )
        phases = [_phases(n, size, step, gap, crop[0]) for n, size, step, gap, crop in axes]
        margins = [
            (max([0, *(-p.inputs.start for p in axis)]), max([0, *(p.inputs.stop - extent for p in axis)]))
            for axis, extent in zip(phases, sources, strict=True)
        ]
        return Spread(shape, phases, [(0, 0), *margins, (0, 0)])

    def apply(self, layer: Layer, output: Tensor) -> Value:
        if 0 in self.shape:
            return trace.constant(np.empty(self.shape, output.dtype))
        parts = [
            (self._convolve(layer, phase), [slice(None), *(axis.outputs for axis in phase)])
            for phase in itertools.product(*self.phases)
        ]
        return trace.assemble(self.shape, parts)

    def _convolve(self, layer: Layer, phase: Sequence[Phase]) -> Value:
        weights = trace.sliced(layer.weights, [slice(None), *(axis.taps for axis in phase)])
        if not all(axis.inputs for axis in phase):
            shape = self.shape[0], *(axis.length for axis in phase), self.shape[-1]
            return layer.finish(trace.broadcast_to(layer.start, shape), weights)
        reach = [
            slice(before + axis.inputs.start, before + axis.inputs.stop)
            for axis, (before, _) in zip(phase, self.margins[1:-1], strict=True)
        ]
        x = trace.sliced(layer.x, [slice(None), *reach])
        windows = trace.windows(x, weights.shape[1:-1], [1] * len(phase), [axis.dilation for axis in phase])
        return layer.contract(windows, weights, depth=len(phase) + 1)


def _output_shape(shape: Tensor, x: Tensor, weights: Tensor, rank: int) -> list[int]:
    require_rank(x, rank, "input")
    require_rank(weights, rank, "weights")
    require_dtype(shape, np.int32)
    require(shape.shape == (rank,), f"the output's shape must be {rank} numbers, not an array of {list(shape.shape)}")
    return [int(extent) for extent in trace.option(shape)]


@operator("TRANSPOSE_CONV", types=TYPES, runs="mixed")
def transpose_conv(
    op: Context,
    output_shape: Tensor,
    weights: Tensor,
    x: Tensor,
    bias: Tensor | None = None,
    *,
    padding: str,
    stride_h: int,
    stride_w: int,
    fused_activation_function: str = "NONE",
    quantized_bias_type: str = "FLOAT32",
) -> Value:
    """The weights are [output channels, height, width, input channels]."""
    shape, activation = _output_shape(output_shape, x, weights, 4), fused_activation_function
    spread = Spread.of(x, weights.shape, shape, padding, (stride_h, stride_w), (1, 1))
    layer = convolution_layer(
        op.output, x, weights, bias, activation, spread.margins, asymmetric=True, bias_type=quantized_bias_type
    )
    return spread.apply(layer, op.output)


@operator("CONV_3D_TRANSPOSE", types="float32", runs="mixed")
def conv_3d_transpose(
    op: Context,
    output_shape: Tensor,
    weights: Tensor,
    x: Tensor,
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
    """The weights are [depth, height, width, output channels, input channels]."""
    shape, kernel = _output_shape(output_shape, x, weights, 5), trace.transpose(weights, (3, 0, 1, 2, 4))
    dilations = dilation_d_factor, dilation_h_factor, dilation_w_factor
    spread = Spread.of(x, kernel.shape, shape, padding, (stride_d, stride_h, stride_w), dilations)
    return spread.apply(float_layer(x, kernel, bias, fused_activation_function, spread.margins), op.output)
