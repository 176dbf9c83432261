"""Copies tensors out for callers."""

import functools
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from litejit.graph.scalar import Array

RECYCLED_BYTES = range(1 << 17, 1 << 25)
"""malloc may return a block of such a size to the system when it is freed. Each page of the next then faults."""


def copy_out(array: Array) -> Any:
    """A copy, which for a number of rank 0 is a NumPy scalar."""
    return array.copy() if array.ndim or array.dtype.hasobject else array[()]


def reader_of(array: Array) -> Callable[[], Any]:
    """The quickest function that does `copy_out` again and again."""
    if array.nbytes in RECYCLED_BYTES and not array.dtype.hasobject:
        return functools.partial(_recycled_copy, array, deque(maxlen=2))
    return array.copy if array.ndim else functools.partial(copy_out, array)


def _recycled_copy(array: Array, spare: deque[bytearray]) -> Array:
    """Views of the copy keep it alive, so its memory becomes spare only when the caller has dropped them all."""
    try:
        memory = spare.pop()
    except IndexError:
        memory = bytearray(array.nbytes)
    copy = np.ndarray(array.shape, array.dtype, memory)
    copy[...] = array
    weakref.finalize(copy, spare.append, memory).atexit = False
    return copy
