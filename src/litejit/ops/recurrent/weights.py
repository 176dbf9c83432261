"""Checks weights, and joins those of several gates so that one product serves them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from litejit import trace
from litejit.format import Quantization
from litejit.graph.nodes import Value, require
from litejit.ops.core import Tensor
from litejit.ops.layers.dynamic_range import channel_scales, signed_weights

REAL_WEIGHT_TYPES = np.float32, np.int8, np.uint8
"""What the weights for a float input may be."""


def checked(tensor: Tensor | None, name: str, shape: Sequence[int | None], *dtypes: DTypeLike) -> Tensor:
    """The tensor, which must be present, of one of the types, and of the shape, where None is any extent."""
    if tensor is None:
        raise ValueError(f"the input for the {name} is absent")
    fits = tensor.rank == len(shape) and all(n in (None, own) for n, own in zip(shape, tensor.shape, strict=True))
    wanted = ", ".join("any" if n is None else str(n) for n in shape)
    require(fits, f"the {name} must have shape [{wanted}], not {list(tensor.shape)}")
    names = [np.dtype(dtype).name for dtype in dtypes]
    require(tensor.dtype.name in names, f"the {name} must be {' or '.join(names)}, not {tensor.dtype}")
    return tensor


def joined(matrices: Sequence[Tensor]) -> Tensor:
    """The rows of all the matrices. Quantised rows keep their scales."""
    first, rows = matrices[0], trace.concatenate(matrices, 0)
    if rows.dtype == np.float32:
        return Tensor(first.index, first.info, rows)
    scales = np.concatenate([np.broadcast_to(channel_scales(matrix), matrix.shape[:1]) for matrix in matrices])
    quantization = Quantization(scales, np.zeros(scales.shape, np.int64))
    return Tensor(first.index, replace(first.info, quantization=quantization), rows)


def split(sums: Value, count: int) -> list[Value]:
    """The equal parts of a product with joined weights."""
    size = sums.shape[-1] // count
    return [trace.slice_axis(sums, -1, part * size, (part + 1) * size) for part in range(count)]


def dequantized(weights: Tensor) -> Value:
    """The real values of float or dynamic-range weights."""
    if weights.dtype == np.float32:
        return weights
    scales = channel_scales(weights).reshape(-1, *[1] * (weights.rank - 1))
    return trace.elementwise(lambda w, scale: w.cast(np.float32) * scale, signed_weights(weights), scales)
