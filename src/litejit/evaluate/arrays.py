"""Allocates the arrays that generated code touches."""

import math
import os

import numpy as np

from litejit.graph.layout import Shape
from litejit.graph.nodes import Type
from litejit.graph.scalar import Array, DType

OVERREAD = 256
"""Bytes past the end of any array that generated code may read, though it never uses them."""


def guard_mode() -> str:
    """The value of LITEJIT_GUARD_PAGES, which is empty if that test mode is off."""
    mode = os.environ.get("LITEJIT_GUARD_PAGES", "")
    return "" if mode == "0" else mode


def padded_zeros(type_: Type) -> Array:
    """A new array that starts on a cache line and is followed by OVERREAD readable bytes."""
    try:
        return _allocate(*type_)
    except (MemoryError, OSError) as error:  # Guarded memory comes from mmap.
        raise RuntimeError(f"Out of memory for an array of {type_.dtype} {list(type_.shape)}.") from error


def _allocate(shape: Shape, dtype: DType) -> Array:
    if dtype.hasobject:
        return np.full(shape, None, dtype)
    size = math.prod(shape) * dtype.itemsize
    if mode := guard_mode():
        from litejit.evaluate.guards import guarded_memory

        return np.ndarray(shape, dtype, *guarded_memory(size, OVERREAD, 64, at_start=mode == "start"))
    memory = np.zeros(size + 64 + OVERREAD, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % 64)
