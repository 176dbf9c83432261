"""The TensorBuffer class."""

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from litejit.graph.scalar import Array

_TYPES = {"bool", "int8", "uint8", "int32", "int64", "float16", "float32", "bfloat16", "float8_e4m3fn", "float8_e5m2"}


class TensorBuffer:
    """Memory for an input or output of a CompiledModel. As in LiteRT, reads and writes copy bytes and never cast."""

    def __init__(self, array: Array, is_borrowed: bool = False) -> None:
        self._array: Array | None = array
        self._is_borrowed = is_borrowed

    @classmethod
    def create_from_host_memory(cls, data_array: Array) -> Self:
        """A flat buffer that shares the array's memory."""
        if not _checked(data_array).flags.c_contiguous:
            raise ValueError("data_array must be C-contiguous for a buffer to share its memory.")
        return cls(data_array.reshape(-1), is_borrowed=True)

    @property
    def array(self) -> Array:
        if self._array is None:
            raise RuntimeError("The TensorBuffer has been destroyed.")
        return self._array

    def write(self, data_array: Array) -> None:
        content = _checked(data_array).ravel().view(np.uint8)
        self._first_bytes(content.size)[:] = content

    def read(self, num_elements: int, output_dtype: DTypeLike) -> Array:
        """A flat copy of the first elements."""
        result = _checked(np.empty(num_elements, output_dtype))
        result.view(np.uint8)[:] = self._first_bytes(result.nbytes)
        return result

    def get_tensor_details(self) -> dict[str, Any]:
        return {"dtype": self.array.dtype.name, "shape": list(self.array.shape)}

    def destroy(self) -> None:
        self._array = None

    def receive(self, result: Array) -> None:
        """Takes a model's output, and its shape too unless the memory is the caller's."""
        held = self.array
        if held.dtype != result.dtype or (self._is_borrowed and held.size < result.size):
            raise RuntimeError(f"A buffer of {held.size} {held.dtype} cannot take {result.size} {result.dtype}.")
        if self._is_borrowed:
            held[: result.size] = result.ravel()
        else:
            self._array = result

    def _first_bytes(self, count: int) -> Array:
        if count > self.array.nbytes:
            raise RuntimeError(f"{count} bytes are more than the buffer's {self.array.nbytes}.")
        return self.array.reshape(-1).view(np.uint8)[:count]


def _checked(array: Array) -> Array:
    if not isinstance(array, np.ndarray):
        raise ValueError(f"data_array must be a NumPy array, not {type(array).__name__}.")
    if array.dtype.name not in _TYPES or not array.dtype.isnative:
        raise ValueError(f"Unsupported dtype: {array.dtype}")
    return array
