"""Evaluates the primitives that have no effects."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from litejit.evaluate.formulas import evaluate_formula
from litejit.graph.bounds import type_bounds
from litejit.graph.layout import Layout, Shape
from litejit.graph.nodes import Primitive, Type
from litejit.graph.primitives import Assemble, Combiner, Contract, Depthwise, Gather, Host, Map, Reduce, Scatter, View
from litejit.graph.scalar import Array, DType

_COMBINERS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def evaluate_pure(primitive: Primitive, inputs: Sequence[Array], results: Sequence[Type]) -> list[Array]:
    if isinstance(primitive, Host):
        arrays = primitive.function(*inputs)
        return [np.asarray(x, dtype).reshape(shape) for x, (shape, dtype) in zip(arrays, results, strict=True)]
    ((shape, dtype),) = results
    if math.prod(shape) == 0:
        return [np.empty(shape, dtype)]
    result = np.asarray(_compute(primitive, inputs, shape, dtype), dtype)
    return [result if result.shape == shape else np.broadcast_to(result, shape)]


def _compute(primitive: Primitive, inputs: Sequence[Array], shape: Shape, dtype: DType) -> Any:
    match primitive:
        case Map(formula):
            return evaluate_formula(formula, inputs)
        case View(layout):
            return strided(inputs[0].ravel(), layout)
        case Assemble(_, places):
            result = np.empty(math.prod(shape), dtype)
            if len(inputs) > len(places):
                result[:] = inputs[-1].reshape(1)
            for part, place in zip(inputs, places, strict=False):
                strided(result, place)[...] = part
            return result.reshape(shape)
        case Gather(layout):
            return inputs[0].ravel()[_positions(layout) + inputs[1]]
        case Scatter(layout, combiner):
            result = inputs[0].flatten()
            if layout.size:
                apply_at = _COMBINERS[combiner].at if combiner else np.put
                apply_at(result, (_positions(layout) + inputs[1]).ravel(), inputs[2].ravel())
            return result.reshape(shape)
        case Reduce(combiner, depth):
            axes = tuple(range(-depth, 0))
            return _COMBINERS[combiner].reduce(inputs[0], axes, dtype, initial=identity_of(combiner, dtype))
        case Contract():
            sums = _contract(primitive, *inputs).reshape(shape).astype(dtype, copy=False)
            return np.add(sums, inputs[2], out=sums)
        case Depthwise():
            return _depthwise(primitive, *inputs)
    raise TypeError(f"{type(primitive).__name__} has effects")


def strided(flat: Array, layout: Layout) -> Array:
    """A view of a contiguous one-dimensional array."""
    strides = [stride * flat.itemsize for stride in layout.strides]
    if flat.dtype.hasobject:
        return as_strided(flat[layout.offset :], layout.shape, strides)
    start = layout.offset * flat.itemsize if layout.size else 0
    return np.ndarray(layout.shape, flat.dtype, flat.view(np.uint8).data, start, strides)


def identity_of(combiner: Combiner, dtype: DType) -> Any:
    """The result of reducing nothing."""
    if combiner in ("add", "mul"):
        return dtype.type(combiner == "mul")
    if dtype.kind in "iu":
        return dtype.type(np.iinfo(dtype).max if combiner == "min" else np.iinfo(dtype).min)
    return dtype.type(combiner == "min" if dtype.kind == "b" else np.inf if combiner == "min" else -np.inf)


def _positions(layout: Layout) -> Array:
    grids = np.indices(layout.shape, sparse=True)
    return np.asarray(sum((grid * stride for grid, stride in zip(grids, layout.strides, strict=True)), layout.offset))


def _depthwise(depthwise: Depthwise, windows: Array, weights: Array, start: Array) -> Array:
    taps = weights.astype(start.dtype) - depthwise.weight_zero
    sums, products = (np.empty(windows.shape[:4], start.dtype) for _ in range(2))
    sums[...] = start - depthwise.x_zero * taps.sum((1, 2), start.dtype) if depthwise.x_zero else start
    for i, j in np.ndindex(taps.shape[1:]):
        np.copyto(products, windows[..., i, j], casting="unsafe")
        products *= np.tile(taps[:, i, j], (windows.shape[2], 1))  # NumPy then loops over a whole row.
        sums += products
    return sums


def _contract(contract: Contract, x: Array, weights: Array, start: Array) -> Array:
    """Small integers are multiplied as floats that hold each sum exactly, which is much quicker."""
    outer, depth = x.shape[: -contract.depth], math.prod(x.shape[-contract.depth :])
    integers, working = start.dtype.kind in "iu", start.dtype
    if integers:
        largest = max(depth, 1) * _reach(x, contract.x_zero) * _reach(weights, contract.weight_zero)
        working = np.dtype(np.float32 if largest <= 2**24 else np.float64 if largest <= 2**53 else working)
    batch, channels = weights.shape[: -contract.depth - 1], weights.shape[-contract.depth - 1]
    rows, columns = (array.astype(working, order="C", copy=integers) for array in (x, weights))
    if integers:
        rows -= contract.x_zero
        columns -= contract.weight_zero
    # Trailing outer axes that share their weights are the rows of one matrix product.
    batch = (1,) * (len(outer) - len(batch)) + batch
    split = max((axis + 1 for axis, extent in enumerate(batch) if extent != 1), default=0)
    rows = rows.reshape(*outer[:split], math.prod(outer[split:]), depth)
    product: Array = rows @ columns.reshape(*batch[:split], channels, depth).swapaxes(-1, -2)
    return product.astype(np.int64) if integers and working != np.float32 else product


def _reach(x: Array, zero: int) -> int:
    """How far an integer of x's type can lie from a zero point, or from 0."""
    low, high = type_bounds(x.dtype)
    return int(max(abs(low - zero), abs(high - zero), abs(zero)))
