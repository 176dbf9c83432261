"""Makes the arrays that callers get."""

import ctypes
import functools
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from litejit.evaluate.arrays import OVERREAD
from litejit.graph.scalar import Array

RECYCLED_BYTES = range(1 << 17, 1 << 25)
"""malloc may return a block of such a size to the system when it is freed. Each page of the next then faults."""


class Recycler:
    """Makes arrays of one type that generated code may use, in the memory of those that callers have dropped."""

    def __init__(self, like: Array) -> None:
        self._shape, self._dtype, self._size = like.shape, like.dtype, like.nbytes
        self._given: deque[tuple[bytearray, int, weakref.ref[Array]]] = deque(maxlen=2)

    def take(self) -> tuple[Array, int]:
        """An array of any contents, and its address. Its views keep it alive, and so its memory in use."""
        try:
            memory, start, user = oldest = self._given.popleft()
            is_spare = user() is None
            if not (is_spare or self._given):
                self._given.append(oldest)
        except IndexError:
            is_spare = False
        if not is_spare:
            start = buffer_address(memory := bytearray(self._size + 64 + OVERREAD))
        array = np.ndarray(self._shape, self._dtype, memory, -start % 64)
        self._given.append((memory, start, weakref.ref(array)))
        return array, start + -start % 64

    def copy(self, source: Array) -> Array:
        array, _ = self.take()
        array[...] = source
        return array


def buffer_address(memory: Any) -> int:
    """Several times quicker than `array.ctypes.data`. Raises TypeError unless the memory is contiguous and writable."""
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def copy_out(array: Array) -> Any:
    """A copy, which for a number of rank 0 is a NumPy scalar."""
    return array.copy() if array.ndim or array.dtype.hasobject else array[()]


def reader_of(array: Array) -> Callable[[], Any]:
    """The quickest function that does `copy_out` again and again."""
    if array.nbytes in RECYCLED_BYTES and not array.dtype.hasobject:
        return functools.partial(Recycler(array).copy, array)
    return array.copy if array.ndim else functools.partial(copy_out, array)
