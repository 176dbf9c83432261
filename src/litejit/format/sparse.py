"""Sparse tensors: a tree with a level for each axis and block axis, whose leaves are the stored values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from litejit.format.model import Sparsity


def _levels(sparsity: Sparsity, shape: tuple[int, ...]) -> list[tuple[int, int, int]]:
    """For each level: the axis it moves along, how many steps it has, and the length of a step."""
    order, block_map, rank = sparsity.traversal_order, sparsity.block_map, len(shape)
    if sorted(order) != list(range(rank + len(block_map))) or len(sparsity.dimensions) != len(order):
        raise ValueError(f"its sparse traversal order {list(order)} does not fit its shape and blocks")
    if len(set(block_map) & set(range(rank))) != len(block_map):
        raise ValueError(f"its sparse block map {list(block_map)} does not name distinct axes")
    blocks = {axis: sparsity.dimensions[order.index(rank + index)].dense_size for index, axis in enumerate(block_map)}
    if any(size < 1 or shape[axis] % size for axis, size in blocks.items()):
        raise ValueError(f"its sparse blocks do not divide its shape {list(shape)}")
    levels = [(axis, size // blocks.get(axis, 1), blocks.get(axis, 1)) for axis, size in enumerate(shape)]
    levels += [(axis, size, 1) for axis, size in blocks.items()]
    return [levels[index] for index in order]


def count_stored(sparsity: Sparsity, shape: tuple[int, ...]) -> int:
    """How many values a sparse tensor stores. Raises ValueError unless each has a place in `shape`."""
    count = 1
    for (_, steps, _), level in zip(_levels(sparsity, shape), sparsity.dimensions, strict=True):
        if level.segments is None or level.indices is None:
            if level.dense_size != steps:
                raise ValueError(f"a dense level of its sparse data has size {level.dense_size}, not {steps}")
            count *= steps
            continue
        segments, indices = level.segments, level.indices
        is_ordered = len(segments) == count + 1 and segments[0] == 0 and (segments[:-1] <= segments[1:]).all()
        if not is_ordered or segments[-1] != len(indices):
            raise ValueError("its sparse segments do not fit its indices")
        if ((indices < 0) | (indices >= steps)).any():
            raise ValueError("a sparse index is out of range")
        count = len(indices)
    return count


def densify(values: NDArray[Any], sparsity: Sparsity, shape: tuple[int, ...]) -> NDArray[Any]:
    """Puts the stored values in their places, and zero elsewhere."""
    dense = np.zeros(shape, values.dtype)
    if not values.size:
        return dense
    places = np.zeros(1, np.int64)
    for (axis, steps, step), level in zip(_levels(sparsity, shape), sparsity.dimensions, strict=True):
        stride = np.int64(step * dense.strides[axis] // dense.itemsize)
        if level.segments is None or level.indices is None:
            places = np.add.outer(places, np.arange(steps) * stride).ravel()
        else:
            places = np.repeat(places, np.diff(level.segments)) + level.indices * stride
    dense.reshape(-1)[places] = values
    return dense
