"""Allocates the arrays that generated code touches."""

import math

import numpy as np

from litejit.graph.nodes import Type
from litejit.graph.scalar import Array

OVERREAD = 256
"""Bytes past the end of any array that generated code may read, though it never uses them."""


def padded_zeros(type_: Type) -> Array:
    """A new array that starts on a cache line and is followed by OVERREAD readable bytes."""
    shape, dtype = type_
    if dtype.hasobject:
        return np.full(shape, None, dtype)
    memory = np.zeros(math.prod(shape) * dtype.itemsize + 64 + OVERREAD, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % 64)
