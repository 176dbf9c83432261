"""Inputs for element-wise operators, and one model for many of them, which is quicker to compile."""

import numpy as np

from support.builder import Graph, build_model
from support.tensors import Input, Output

SPECIAL = np.float32([np.nan, -np.inf, -3e38, -100, -1.5, 0, 1.5, 100, 3e38, np.inf])


def side_by_side(operators):
    """A model with an output for each (name, inputs, output) or (name, inputs, output, options)."""
    graph = Graph()
    outputs = [graph.op(name, inputs, output, **dict(*options)) for name, inputs, output, *options in operators]
    return build_model(graph.returns(*outputs))


def every_value(dtype):
    return np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1).astype(dtype)


def quantization(rng, dtype, span):
    """A scale with which the type covers roughly this span, and a zero point, which is 0 for int16."""
    scale = span * rng.uniform(0.5, 1.5) / 256 ** np.dtype(dtype).itemsize
    return scale, 0 if dtype == np.int16 else int(rng.choice(every_value(dtype)[64:192]))


def quantized_input(rng, values, span):
    return Input(values, *quantization(rng, values.dtype, span))


def quantized_output(rng, dtype, span):
    return Output(dtype, *quantization(rng, dtype, span))
